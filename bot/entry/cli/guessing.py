"""How local files are read and compared when no entry of a config names their baseline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bot.core.config.feeds import Feed, feed_for_file, metrics_of
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.setup.entries import Contents, entry_for_files
from bot.core.setup.headers import has_two_row_header
from bot.core.setup.sheets import FILE, Sheet, joined, read_sheet
from bot.core.tables.formats import TRITON, as_csv
from bot.core.tables.reader import Layout, read_table, titles_of
from bot.core.tables.records import is_json
from bot.core.verdicts.baselines import metrics_in
from bot.entry.cli import checkout


def guess_feed(
    config: Config, path: str, baseline: bytes | None, actuals: Sequence[Path], *, one_run: bool
) -> tuple[Feed, Contents | None]:
    """Chooses how to read the files: by an entry of the config or the preset, or else by inference.

    For an inferred entry it also returns what was guessed.
    `one_run` says that the actuals are parts of one run, and not a series of runs.
    """
    feed = _feed_of_an_entry(config, path, baseline)
    fits = _has_a_metric(feed, path, baseline) if baseline is not None else _can_read(feed, actuals[-1])
    # Learnt tolerances need `auto`. An entry without it would ignore them, so it does not count as fitting.
    learns = not one_run or _has_tolerances(feed, path, baseline)
    if learns and not any(metric.settings.has_auto for metric in feed.metrics):
        fits = False
    # Any file fits an entry that expects no header, so such a fit is not trusted.
    if fits and not feed.benchmark.columns:
        return feed, None
    expected = read_sheet(path, baseline) if baseline else None
    actual = _actual_sheet(actuals, expected, one_run=one_run)
    inferred = actual and (actual.tool or not fits) and entry_for_files(actual, expected, path)
    return (feed_for_file(inferred[0], path, {}), inferred[1]) if inferred else (feed, None)


def _actual_sheet(actuals: Sequence[Path], baseline: Sheet | None, *, one_run: bool) -> Sheet | None:
    """The last actual, read as a sheet.

    Triton writes one file for each plot, all with the same rows. Those are joined, keyed by file name.
    """
    last = actuals[-1]
    data = checkout.read(last)
    # Triton's files are recognised by `.000000`, which a spreadsheet drops. So also check the baseline.
    is_of_triton = baseline is not None and {*TRITON.key, TRITON.value} <= set(baseline.columns)
    sheet = read_sheet(str(last), data)
    named = TRITON if is_of_triton and not (sheet and set(TRITON.key) <= set(sheet.columns)) else None
    sheet = read_sheet(str(last), data, named) if named else sheet
    if sheet is None:
        as_csv(str(last), data, None)  # Raises a clear error if it is damaged JSON.
        if not is_json(str(last), data) and has_two_row_header(data):
            raise BadInput(str(last), "its header has two rows; join them into one, as in `latency_mean`")
        return None
    is_several = one_run and sheet.tool is TRITON and len({actual.name for actual in actuals}) > 1
    if FILE in sheet.titles or not (FILE in baseline.titles if baseline else is_several):
        return sheet
    sheets = (read_sheet(str(actual), checkout.read(actual), named) for actual in actuals)
    return joined([each for each in sheets if each and each.columns == sheet.columns], sheet.path)


def _can_read(feed: Feed, actual: Path) -> bool:
    try:
        data = as_csv(str(actual), checkout.read(actual), feed.benchmark.format)
        titles = titles_of(str(actual), data, Layout(feed.benchmark.key, feed.benchmark.actual_columns))
    except BadInput:
        return False
    return not {metric.source for metric in feed.metrics}.isdisjoint(map(str.casefold, titles))


def _has_a_metric(feed: Feed, path: str, baseline: bytes) -> bool:
    try:
        columns = [title.casefold() for title in titles_of(path, baseline, feed.layout)]
    except BadInput:
        return False
    return any(metric.column in columns for metric in metrics_in(feed, columns))


def _has_tolerances(feed: Feed, path: str, baseline: bytes | None) -> bool:
    try:
        titles = set(titles_of(path, baseline or b"", feed.layout))
    except BadInput:
        return False
    return any(f"{title}_tolerance" in titles for title in titles)


def _feed_of_an_entry(config: Config, path: str, data: bytes | None) -> Feed:
    """The entry with the baseline's file name, or one with every known metric that the baseline has."""
    entries = [*config.benchmarks, *checkout.preset_config().benchmarks]
    feeds = [replace(feed_for_file(b, path, {}), platform="", fallback=None) for b in entries if b.baseline]
    name = PurePosixPath(path).name
    namesake = next((f for f in feeds if PurePosixPath(f.benchmark.baseline or "").name == name), None)
    if namesake and not namesake.benchmark.columns:
        return namesake
    # Prefer a match by header to a match by a name as common as `expected_results.csv`.
    # A preset's entry with a key of its own is for its one file, and its tolerance would not suit others.
    special = [entry for entry in checkout.preset_config().benchmarks if entry.key != ("name",)]
    general = (feed for feed in feeds if not feed.benchmark.columns and feed.benchmark not in special)
    for feed in general if data is not None else ():
        try:
            columns = read_table(path, data or b"", feed.layout).columns
        except BadInput:
            continue
        if any(metric.column in columns for metric in metrics_in(feed, columns)):
            metrics = dict(feed.benchmark.metrics)
            for other in (other for other in entries if other.key[0] == feed.benchmark.key[0]):
                metrics = metrics | {
                    title: metric
                    for title, metric in other.metrics.items()
                    if other.baseline and title.casefold() in columns and title not in metrics
                }
            metrics = {title: metric for title, metric in metrics.items() if title.casefold() in columns}
            entry = feed.benchmark.model_copy(update={"metrics": metrics})
            return replace(feed, benchmark=entry, metrics=metrics_of(entry, {}))
    return namesake or feeds[0]  # If nothing fits, reading with this entry raises a useful error.
