"""What `init` writes and prints."""

from collections.abc import Iterable, Iterator, Sequence

from bot.core.config.project import CONFIG_PATH
from bot.core.setup.drafts import UNKNOWN, Draft, Entry, SampleRun
from bot.core.setup.metrics import Guess
from bot.core.tables.formats import NAME_COLUMNS
from bot.report.setup.workflows import FILES, FOLDER
from bot.report.text.markdown import count, one_line
from bot.report.text.yaml_text import inline, scalar

SCHEMA_FILE = "baseline-bot.schema.json"

NO_REPOSITORY = "the checkout has no GitHub remote, and --repo was not given"
NO_RUN = "no recent run has an artifact with a CSV or JSON file of results"

_MOST_LISTED = 10
_GUESS = "  # a guess"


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
    lines += [f"workflows: {inline(list(draft.workflows or [UNKNOWN]))}", "benchmarks:"]
    return "\n".join([*lines, *(line for entry in draft.entries for line in _entry_lines(entry)), ""])


def _entry_lines(entry: Entry) -> Iterator[str]:
    example = f", such as: {one_line(entry.example)}" if entry.example else "."
    yield f"  # A regex for the jobs' names{example}"
    yield f"  - job: {scalar(entry.job)}"
    created = "" if entry.baseline_exists else " `update-expected` or the sweep creates it."
    contents = entry.contents
    has_file = "{file}" in entry.actual
    files = "The files of results. {file} is a key column." if has_file else "The file of results inside it."
    groups = " {…} is a group of the regex." if "{" in entry.artifact else ""
    keys = [
        ("only", entry.only, "The other jobs of this name keep their results elsewhere."),
        ("unless", entry.unless, "These jobs passed without uploading results."),
        ("artifact", entry.artifact, f"The artifact that such a job uploads.{groups}"),
        ("actual", entry.actual, files),
        ("ignore", entry.ignore, "These files match `actual`, but are not these results."),
        ("format", contents.format, "The tool that writes the results."),
        ("baseline", entry.baseline, f"The committed file of expected results.{created}"),
        ("key", contents.key, "The columns that name a row."),
        ("where", contents.where, "These rows are clocks or spreads, and not results."),
        ("measured", contents.measured, "Where this column is 0, nothing was measured."),
        ("group", contents.group, "Rows that agree in these columns share code, and are judged together."),
        ("hardware", contents.hardware, "Results from another device than the baseline's are not compared."),
    ]
    # A known tool's columns are known. Any other file's are inferred from their names and cells.
    is_plain = ",".join(contents.key).casefold() in NAME_COLUMNS
    guessed = [] if contents.format else ["group", "hardware", *([] if is_plain else ["key"])]
    for key, value, remark in keys:
        if value:
            yield f"    # {remark}"
            yield f"    {key}: {inline(value)}" + (_GUESS if key in guessed else "")
    yield "    # A status has `good` values, a count must match, and a measurement has a tolerance."
    yield "    metrics:"
    for name, guess in contents.metrics.items():
        yield from _metric_lines(name, guess)


def _metric_lines(name: str, guess: Guess) -> Iterator[str]:
    settings = guess.metric.model_dump(exclude_defaults=True)
    remark = _GUESS if guess.metric.tolerance and not guess.stated else ""
    if not guess.sure:
        remark = f"  # {UNKNOWN}: {'check `good`' if guess.metric.good else 'higher or lower?'}"
    if not (overrides := settings.pop("overrides", ())):
        yield f"      {scalar(name)}: {inline(settings)}{remark}"
        return
    yield f"      {scalar(name)}:{remark}"
    if guess.sure and guess.metric.better == "unknown":
        yield "        # For a row that `overrides` does not list, a move either way fails."
    yield from (f"        {setting}: {inline(value)}" for setting, value in settings.items())
    yield "        overrides:"
    yield from (f"          - {inline(override)}" for override in overrides)


def outcome(draft: Draft, sample: SampleRun | None, why_no_run: str) -> Iterator[str]:
    """What the config was made from, and what it compares. `sample` is the run, if it had results."""
    if draft.preset:
        yield f"Wrote {CONFIG_PATH} with the preset '{draft.preset}', whose baselines this checkout has."
    elif sample:
        run = sample.run
        yield f"Wrote {CONFIG_PATH} from this run of '{one_line(run.workflow)}': {run.url}"
    else:
        yield f"Wrote {CONFIG_PATH} from the checkout alone: {one_line(why_no_run, 400)}."
    for entry in draft.entries:
        used = entry.contents.metrics
        state = "" if entry.baseline_exists else " (to be created)"
        yield one_line(f"  {entry.baseline}{state}: {count(len(used), 'metric')}, {', '.join(used)}", 400)
        if unused := entry.contents.unused:
            yield f"    Not compared: {_listed(unused)}. To compare a column, add it to `metrics`."
    if draft.left_out:
        yield f"  Not compared, since they look like logs or settings: {_listed(draft.left_out)}."


def workflows_written(watched: Sequence[str]) -> str:
    return f"Wrote {', '.join(FILES)} in {FOLDER}. They watch: {_listed(watched)}."


def workflows_kept(watched: Sequence[str]) -> str:
    return f"Kept {FOLDER}/{FILES[0]} as it is. It must watch: {_listed(watched)}."


def next_steps(draft: Draft, repo: str | None, *, from_run: bool, lacks_action: bool) -> Iterator[str]:
    left = list(_left_to_do(draft, from_run=from_run))
    if lacks_action:
        left.append(f"In {FOLDER}, name your copy of baseline-bot on the lines marked EDIT.")
    if left:
        yield "\nLeft to do:"
        yield from (f"  - {line}" for line in left)
    if not (draft.preset or from_run):
        yield "\nOr, once GITHUB_TOKEN can read a run, have this filled in: baseline-bot init --force"
    yield f"\nNext: baseline-bot doctor --repo {repo or 'OWNER/NAME'}"


def _left_to_do(draft: Draft, *, from_run: bool) -> Iterator[str]:
    if draft.entries and not from_run:
        workflows = "check `workflows`" if draft.workflows else "fill in `workflows`"
        yield f"Fill in `job` and `artifact` (marked {UNKNOWN}), check `actual`, and {workflows}."
    used = [pair for entry in draft.entries for pair in entry.contents.metrics.items()]
    if keys := [name for e in draft.entries if not e.contents.format for name in e.contents.key[1:]]:
        yield f"Check that these columns name a row, and are not results: {_listed(keys)}."
    unsure = [(name, guess.metric) for name, guess in used if not guess.sure]
    if by_row := [name for name, metric in unsure if metric.overrides]:
        yield f"Some rows have no direction for: {_listed(by_row)}. `doctor` names them, and what to add."
    if undirected := [name for name, metric in unsure if metric.better and not metric.overrides]:
        yield (
            f"Change `better: unknown` to `higher` or `lower` for: {_listed(undirected)}. "
            "Give a timing `tolerance: auto`, and delete the line of a column that is no result."
        )
    if statuses := [name for name, metric in unsure if metric.good]:
        yield f"Check which statuses are good for: {_listed(statuses)}."
    if learnt := [name for name, guess in used if guess.metric.has_auto]:
        yield f"After five runs, the sweep or `calibrate` sets the tolerances of: {_listed(learnt)}."


def nothing_found(why_no_run: str) -> str:
    return f"Wrote nothing: the checkout has no file of results, and {one_line(why_no_run, 400)}."


def what_was_seen(sample: SampleRun) -> Iterator[str]:
    """What a run without readable results uploaded, and why its CSV and JSON files are not results."""
    run = sample.run
    uploaded = count(len(sample.uploads), "artifact")
    yield f"\nThis run of '{one_line(run.workflow)}' uploaded {uploaded}: {run.url}"
    for upload in sample.uploads[:_MOST_LISTED]:
        held = _listed(upload.files.names[:_MOST_LISTED]) or "not read"
        yield f"  {one_line(upload.name)}: {held}"
        yield from (f"    {one_line(str(error), 400)}" for error in upload.files.errors[:_MOST_LISTED])


UPLOAD_ADVICE = """
Have the benchmark write its results as CSV or JSON, with a name and a number in each row:

  name,latency_ms
  my_benchmark,1.5

Add this step after it. In a matrix, add the matrix's values to the artifact's name.
The attempt in the name keeps a repeat from replacing the first measurement.

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: benchmark-results-${{ github.run_attempt }}
          path: results.csv

Then run `baseline-bot init` again, once that workflow has finished a run."""


def _listed(names: Iterable[str]) -> str:
    return one_line(", ".join(dict.fromkeys(names)), 400)
