"""How local files are read and compared when no entry of a config names their baseline."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bot.core.config.benchmarks import Benchmark
from bot.core.config.feeds import Feed, feed_for_file
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.setup.entries import Contents, contents_of, refuse_merged_rows, refuse_other_key
from bot.core.setup.file_sets import file_template, joined, share_rows
from bot.core.setup.keys import FILE
from bot.core.setup.sheets import Sheet, parse_sheet, read_sheet, stacked, usable
from bot.core.tables.formats import TRITON, Content, Parsed, is_blank
from bot.core.tables.reader import titles_of
from bot.core.tables.records import csv_records, is_json
from bot.core.verdicts.baselines import metrics_in
from bot.entry.cli import checkout


def guess_feed(
    config: Config, path: str, baseline: bytes | None, actuals: Mapping[Path, Content], *, one_run: bool
) -> tuple[Feed, Contents | None]:
    """Chooses how to read the files: by an entry for a baseline of this name, or else as `init` would.

    For an inferred entry it also returns what was guessed.
    `one_run` says that the actuals are parts of one run, and not a series of runs.
    """
    known = [*config.benchmarks, *checkout.preset_config().benchmarks]
    last = list(actuals)[-1]
    if namesake := _namesake(known, path, baseline, (str(last), actuals[last])):
        return namesake, None
    expected = None if baseline is None else parse_sheet(path, baseline)
    expected = usable(expected) if expected and expected.rows else None
    actual = _actual_sheet(actuals, expected, one_run=one_run)
    contents = contents_of(actual, expected, known)
    if expected:
        refuse_other_key(actual, expected, contents)
        refuse_merged_rows(actual, expected, contents)
    template = file_template(last.name) if FILE in contents.key and "{" in actual.path else "*"
    return feed_for_file(contents.as_entry(template, path), path, {}), contents


def _namesake(
    known: Sequence[Benchmark], path: str, baseline: bytes | None, actual: tuple[str, Content]
) -> Feed | None:
    """The entry for a baseline of this file name, wherever the file is, if the file fits the entry."""
    name = PurePosixPath(path).name
    entry = next((each for each in known if PurePosixPath(each.baseline or "").name == name), None)
    if entry is None:
        return None
    feed = replace(feed_for_file(entry, path, {}), platform="", fallback=None)
    if entry.columns:
        # Any file fits an entry that expects no header. A header says more than a common name.
        has_header = read_sheet(*((path, baseline) if baseline else actual))
        return None if has_header else feed
    if baseline is None:
        return feed
    with suppress(BadInput):
        columns = [title.casefold() for title in titles_of(path, baseline, feed.layout)]
        return feed if any(metric.column in columns for metric in metrics_in(feed, columns)) else None
    return None


def _actual_sheet(actuals: Mapping[Path, Content], baseline: Sheet | None, *, one_run: bool) -> Sheet:
    """The actuals as one sheet. Files for different cases with the same rows are keyed by their names."""
    files = list(actuals.items())[0 if one_run else -1 :]
    sheets = [sheet for actual, data in files if (sheet := _read(str(actual), data, baseline))]
    if baseline and not sheets:
        return baseline  # Reading the files by the baseline's columns will say what is wrong with them.
    by_file = FILE in baseline.titles if baseline else share_rows(sheets) or _are_plots(sheets)
    if by_file and FILE not in sheets[0].titles:
        return joined(sheets, file_template(sheets[-1].path))
    return stacked(sheets)


def _are_plots(sheets: Sequence[Sheet]) -> bool:
    return sheets[0].tool is TRITON and len({Path(sheet.path).name for sheet in sheets}) > 1


def _read(name: str, data: Content, baseline: Sheet | None) -> Sheet | None:
    """One actual. Beside a baseline it may be empty or hold no result, which is then a gap."""
    if baseline is None:
        return usable(parse_sheet(name, data))
    if is_blank(data):
        return None
    sheet = parse_sheet(name, data)
    # Triton's files are recognised by `.000000`, which a spreadsheet drops. So also check the baseline.
    if {*TRITON.key, TRITON.value} <= set(baseline.columns) and not set(TRITON.key) <= set(sheet.columns):
        sheet = parse_sheet(name, data, TRITON)
    elif (
        sheet.tool
        and sheet.key[0] not in baseline.titles
        and isinstance(data, bytes)
        and not is_json(name, data)
    ):
        # The baseline is a plain table, so the file only looks like a tool's, as with sizes written `1024.0`.
        sheet = parse_sheet(name, Parsed(None, csv_records(name, data, baseline.key[0])))
    return sheet if sheet.rows else None
