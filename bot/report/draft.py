"""What `init` writes and prints."""

import json
import re
from collections.abc import Iterable, Iterator

from bot.core.config.project import CONFIG_PATH
from bot.core.setup.inference import UNKNOWN, Draft, Entry, Sample
from bot.core.setup.sheets import USUAL_TOLERANCE, Guess
from bot.report.markdown import count, one_line

SCHEMA_FILE = "baseline-bot.schema.json"

NO_REPOSITORY = "the checkout has no GitHub remote, and --repo was not given"
NO_RUN = "no recent run has an artifact with a CSV file of results"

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
    keys = [
        ("only", entry.only, "The other jobs of this name keep their results elsewhere."),
        ("unless", entry.unless, "These jobs passed without uploading results."),
        ("artifact", entry.artifact, "The artifact that such a job uploads. {…} is a group of the regex."),
        ("actual", entry.actual, "The file of results inside it."),
        ("baseline", entry.baseline, f"The committed file of expected results.{created}"),
        ("key", entry.key, "The columns that name a row."),
    ]
    for key, value, remark in keys:
        yield from [f"    # {remark}", f"    {key}: {_value(value)}"] if value else []
    yield "    # A status has `good` values, a count must match, and a measurement has a tolerance."
    yield "    metrics:"
    for name, guess in entry.metrics.items():
        settings = guess.metric.model_dump(exclude_defaults=True)
        text = f"{_scalar(name)}: {{{', '.join(f'{k}: {_value(v)}' for k, v in settings.items())}}}"
        if _is_left_out(guess, entry):
            yield f"      # {text}"
        else:
            yield f"      {text}" + ("" if guess.sure else f"  # {UNKNOWN}: this is a guess")


def _is_left_out(guess: Guess, entry: Entry) -> bool:
    """A baseline's columns are there to be compared. An actual has all sorts."""
    return not (guess.sure or entry.baseline_exists) and any(each.sure for each in entry.metrics.values())


def outcome(draft: Draft, sample: Sample | None, why_no_run: str, repo: str | None) -> Iterator[str]:
    if draft.preset:
        yield f"Wrote {CONFIG_PATH} with the preset '{draft.preset}', whose baselines this checkout has."
    elif sample:
        run = sample.run
        yield f"Wrote {CONFIG_PATH} from this run of '{one_line(run.workflow)}': {run.url}"
    else:
        yield f"Wrote {CONFIG_PATH} from the checkout alone: {one_line(why_no_run, 400)}."
    for entry in draft.entries:
        used = [name for name, guess in entry.metrics.items() if not _is_left_out(guess, entry)]
        state = "" if entry.baseline_exists else " (to be created)"
        yield one_line(f"  {entry.baseline}{state}: {count(len(used), 'metric')}, {', '.join(used)}", 400)
    if left := list(_left_to_do(draft, sample)):
        yield "\nLeft to do:"
        yield from (f"  - {line}" for line in left)
    if not (draft.preset or sample):
        yield "\nOr, once a run can be read with GITHUB_TOKEN, let it do that: baseline-bot init --force"
    yield f"\nNext: baseline-bot doctor --repo {repo or 'OWNER/NAME'}"


def _left_to_do(draft: Draft, sample: Sample | None) -> Iterator[str]:
    if draft.entries and not sample:
        workflows = "check `workflows`" if draft.workflows else "fill in `workflows`"
        yield f"Fill in `job` and `artifact` (marked {UNKNOWN}), check `actual`, and {workflows}."
    guesses = [(name, guess, entry) for entry in draft.entries for name, guess in entry.metrics.items()]
    if unsure := [name for name, g, entry in guesses if not g.sure and not _is_left_out(g, entry)]:
        yield f"Check what counts as better for: {_listed(unsure)}."
    if unused := [name for name, guess, entry in guesses if _is_left_out(guess, entry)]:
        yield f"Uncomment those of these columns that are results: {_listed(unused)}."
    if measured := [name for name, g, entry in guesses if g.metric.tolerance and not _is_left_out(g, entry)]:
        yield f"Fit the tolerance of {USUAL_TOLERANCE} to your machines' noise: {_listed(measured)}."


def _listed(names: Iterable[str]) -> str:
    return one_line(", ".join(dict.fromkeys(names)), 400)
