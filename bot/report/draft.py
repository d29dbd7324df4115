"""What `init` writes and prints."""

import json
import re
from collections.abc import Iterable, Iterator

from bot.core.config.project import CONFIG_PATH
from bot.core.setup.entries import sure_metrics
from bot.core.setup.inference import UNKNOWN, Draft, Entry, SampleRun
from bot.core.tables.formats import NAME_COLUMNS
from bot.report.markdown import count, one_line

SCHEMA_FILE = "baseline-bot.schema.json"

NO_REPOSITORY = "the checkout has no GitHub remote, and --repo was not given"
NO_RUN = "no recent run has an artifact with a CSV or JSON file of results"

_GUESS = "  # a guess"
_NOT_TEXT = ("true", "false", "null")


def _scalar(text: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w./-]*|\d+%", text, re.ASCII) and text.lower() not in _NOT_TEXT:
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else json.dumps(text)


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_scalar(key)}: {_value(item)}' for key, item in value.items())}}}"
    return _scalar(str(value))


def config_text(draft: Draft, *, has_schema: bool) -> str:
    lines = [f"# yaml-language-server: $schema={SCHEMA_FILE}"] if has_schema else []
    lines += [
        "# baseline-bot reads this file from the default branch. `baseline-bot doctor` tries it on a run.",
        "# `baseline-bot schema` describes every key, for you or for your editor.",
        "version: 1",
    ]
    if draft.preset:
        lines += ["# The preset names the workflows, jobs and baselines. Keys added here override its own."]
        return "\n".join([*lines, f"preset: {draft.preset}", ""])
    lines += ["# The workflows that run benchmarks, by their `name:`."]
    lines += [f"workflows: {_value(list(draft.workflows or [UNKNOWN]))}", "benchmarks:"]
    return "\n".join([*lines, *(line for entry in draft.entries for line in _entry_lines(entry)), ""])


def _entry_lines(entry: Entry) -> Iterator[str]:
    example = f", such as: {one_line(entry.example)}" if entry.example else "."
    yield f"  # A regex for the jobs' names{example}"
    yield f"  - job: {_scalar(entry.job)}"
    created = "" if entry.baseline_exists else " `update-expected` or the sweep creates it."
    contents = entry.contents
    has_file = "{file}" in entry.actual
    files = "The files of results. {file} is a key column." if has_file else "The file of results inside it."
    keys = [
        ("only", entry.only, "The other jobs of this name keep their results elsewhere."),
        ("unless", entry.unless, "These jobs passed without uploading results."),
        ("artifact", entry.artifact, "The artifact that such a job uploads. {…} is a group of the regex."),
        ("actual", entry.actual, files),
        ("ignore", entry.ignore, "These files match `actual`, but are not these results."),
        ("format", contents.format, "The tool that writes the results."),
        ("baseline", entry.baseline, f"The committed file of expected results.{created}"),
        ("key", contents.key, "The columns that name a row."),
        ("group", contents.group, "Rows that agree in these columns share code, and are judged together."),
        ("hardware", contents.hardware, "Results from another device than the baseline's are not compared."),
    ]
    # A known tool's columns are known. Any other file's are inferred from their names and cells.
    is_plain = ",".join(contents.key).casefold() in NAME_COLUMNS
    guessed = [] if contents.format else ["group", "hardware", *([] if is_plain else ["key"])]
    for key, value, remark in keys:
        if value:
            yield f"    # {remark}"
            yield f"    {key}: {_value(value)}" + (_GUESS if key in guessed else "")
    yield "    # A status has `good` values, a count must match, and a measurement has a tolerance."
    yield "    metrics:"
    for name, guess in contents.metrics.items():
        text = f"{_scalar(name)}: {_value(guess.metric.model_dump(exclude_defaults=True))}"
        if name not in _compared(entry):
            yield f"      # {text}"
        elif not guess.sure:
            yield f"      {text}  # {UNKNOWN}: this is a guess"
        else:
            yield f"      {text}" + (_GUESS if guessed and guess.metric.tolerance else "")


def _compared(entry: Entry) -> list[str]:
    """The metrics to turn on: all columns of an existing baseline, or else only the sure guesses."""
    return list(entry.contents.metrics if entry.baseline_exists else sure_metrics(entry.contents))


def outcome(draft: Draft, sample: SampleRun | None, why_no_run: str, repo: str | None) -> Iterator[str]:
    if draft.preset:
        yield f"Wrote {CONFIG_PATH} with the preset '{draft.preset}', whose baselines this checkout has."
    elif sample:
        run = sample.run
        yield f"Wrote {CONFIG_PATH} from this run of '{one_line(run.workflow)}': {run.url}"
    else:
        yield f"Wrote {CONFIG_PATH} from the checkout alone: {one_line(why_no_run, 400)}."
    for entry in draft.entries:
        used = _compared(entry)
        state = "" if entry.baseline_exists else " (to be created)"
        yield one_line(f"  {entry.baseline}{state}: {count(len(used), 'metric')}, {', '.join(used)}", 400)
    if left := list(_left_to_do(draft, sample)):
        yield "\nLeft to do:"
        yield from (f"  - {line}" for line in left)
    if not (draft.preset or sample):
        yield "\nOr, once GITHUB_TOKEN can read a run, have this filled in: baseline-bot init --force"
    yield f"\nNext: baseline-bot doctor --repo {repo or 'OWNER/NAME'}"


def _left_to_do(draft: Draft, sample: SampleRun | None) -> Iterator[str]:
    if draft.entries and not sample:
        workflows = "check `workflows`" if draft.workflows else "fill in `workflows`"
        yield f"Fill in `job` and `artifact` (marked {UNKNOWN}), check `actual`, and {workflows}."
    used = [(name, entry.contents.metrics[name]) for entry in draft.entries for name in _compared(entry)]
    if keys := [name for e in draft.entries if not e.contents.format for name in e.contents.key[1:]]:
        yield f"Check that these columns name a row, and are not results: {_listed(keys)}."
    if unsure := [name for name, guess in used if not guess.sure]:
        yield f"Check what counts as better for: {_listed(unsure)}."
    if unused := [name for e in draft.entries for name in e.contents.metrics if name not in _compared(e)]:
        yield f"Uncomment those of these columns that are results: {_listed(unused)}."
    if learnt := [name for name, guess in used if guess.metric.has_auto]:
        yield f"After five runs, the sweep or `calibrate` sets the tolerances of: {_listed(learnt)}."


def _listed(names: Iterable[str]) -> str:
    return one_line(", ".join(dict.fromkeys(names)), 400)
