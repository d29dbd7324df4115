"""How a job's files become its rows for one baseline."""

from collections.abc import Callable, Mapping, Sequence

from bot.core.ci.results import Actual, Cause, Why
from bot.core.ci.row_signs import heeding_signs, is_sign
from bot.core.config.feeds import Feed
from bot.core.config.templates import match_end
from bot.core.config.where import selects
from bot.core.errors import BadInput
from bot.core.tables.formats import FORMATS, Content, Parsed, is_blank, read_records
from bot.core.tables.quantities import bare_count, split_quantity
from bot.core.tables.reader import Layout, Row, read_table, titles_of
from bot.core.tables.records import fields_in, is_json, rows_of, size_of
from bot.core.tables.units import is_unit_column

# A cell of every row that was read with its unit columns. Release 0.1.0 stored rows without them.
UNITS_KEPT = "#units"

# Is told a file's number of rows and its size before rows are made of it, and may raise BadInput.
Spend = Callable[[int, int], None]


def match_actual(feed: Feed, path: str, values: Mapping[str, str]) -> dict[str, str] | None:
    """Matches a file against the feed's `actual`. Returns the fields in its name, or None if no match."""
    # Archives made on macOS hold a `._NAME` beside each file.
    if any(match_end(glob, path, values) is not None for glob in (*feed.benchmark.ignore, "._*")):
        return None
    matches = (match_end(glob, path, values) for glob in feed.benchmark.actual)
    return next((match for match in matches if match is not None), None)


def columns_read(feed: Feed) -> frozenset[str]:
    """The actual's columns that the config names. Unit columns are kept too, under whatever name."""
    entry = feed.benchmark
    named = [entry.hardware, *entry.where, *(metric.settings.unit_column for metric in feed.metrics)]
    return frozenset(
        {metric.source for metric in feed.metrics}
        | {(entry.measured or "").casefold()}
        | {column.casefold() for column in named if column}
    )


def lacks_units(feed: Feed, actual: Actual) -> bool:
    """Whether these rows were stored without the unit columns that their file may have had."""
    return _may_have_units(feed) and bool(actual.rows) and UNITS_KEPT not in actual.rows[0].cells


def _may_have_units(feed: Feed) -> bool:
    return any(metric.settings.is_measurement for metric in feed.metrics)


def read_rows(feed: Feed, path: str, data: Content, named: Mapping[str, str]) -> tuple[Row, ...]:
    """The rows of one actual that `where` keeps. `named` holds keys from the file's name."""
    return _kept_rows(feed, path, _all_rows(feed, path, data, named, None))


def _kept_rows(feed: Feed, path: str, rows: tuple[Row, ...]) -> tuple[Row, ...]:
    where = feed.benchmark.where
    if rows and (absent := [column for column in where if column.casefold() not in rows[0].cells]):
        raise BadInput(path, f"has no column '{absent[0]}', which `where` names")
    rows = tuple(row for row in rows if selects(where, row.cells)) if where else rows
    signs = [c for c in rows[0].cells if is_sign(c) and c not in columns_read(feed)] if rows else []
    return heeding_signs(feed, path, rows, signs) if signs else rows


def _all_rows(
    feed: Feed, path: str, data: Content, named: Mapping[str, str], spend: Spend | None
) -> tuple[Row, ...]:
    key = feed.benchmark.key
    in_file = tuple(column for column in key if column not in named)
    if is_blank(data):
        return ()
    if not in_file:
        raise BadInput(path, "its name supplies every key column; leave one to the file's own rows")
    found, wanted = _file_rows(feed, path, data, Layout(in_file, feed.benchmark.actual_columns), spend)
    constants = {column.casefold(): cell for column, cell in named.items() if column.casefold() in wanted}
    constants |= {UNITS_KEPT: ""} if _may_have_units(feed) else {}
    measurements = [
        (metric.source, (metric.settings.unit_column or "").casefold())
        for metric in feed.metrics
        if metric.settings.is_measurement
    ]
    counts = [m.source for m in feed.metrics if m.settings.better and not m.settings.is_measurement]
    rows = []
    for row in found:
        parts = {**named, **dict(zip(in_file, row.key, strict=True))}
        cells = {column: value for column, value in row.cells.items() if column in wanted}
        for column, unit_column in measurements:
            cells |= split_quantity(cells, column, unit_column)
        for column in counts:
            cells |= bare_count(cells, column)
        rows.append(Row(tuple(parts[column] for column in key), cells | constants))
    return tuple(rows)


def _file_rows(
    feed: Feed, path: str, data: Content, layout: Layout, spend: Spend | None
) -> tuple[Sequence[Row], frozenset[str]]:
    """The file's rows, and which of their columns to keep. A CSV file with no `format` is a plain table."""

    def wanted(titles: Sequence[str]) -> frozenset[str]:
        beside = (column for column in map(str.casefold, titles) if is_unit_column(column) or is_sign(column))
        return columns_read(feed).union(beside if _may_have_units(feed) else ())

    if isinstance(data, Parsed) or feed.benchmark.format or is_json(path, data):
        _, records = read_records(path, data, FORMATS.get(feed.benchmark.format or ""), layout.key)
        if spend:
            spend(len(records), size_of(records))
        keep = wanted(fields_in(records))
        return rows_of(path, records, layout.key, keep), keep
    if spend:
        spend(data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n"), len(data))
    keep = wanted(titles_of(path, data, layout) if _may_have_units(feed) else ())
    return read_table(path, data, layout, keep).rows, keep


def read_actual(
    feed: Feed, files: Mapping[str, bytes], values: Mapping[str, str], spend: Spend | None = None
) -> Actual | None:
    """The feed's rows among an artifact's files, or None if none of the files is the feed's."""
    matching = {path: named for path in files if (named := match_actual(feed, path, values)) is not None}
    rows: list[Row] = []
    for path, named in matching.items():
        try:
            found = _all_rows(feed, path, files[path], named, spend)
            rows += _kept_rows(feed, path, found)
        except BadInput as error:
            return Actual(cause=Cause(Why.UNREADABLE, str(error)))
        if not found:
            return Actual(cause=Cause(Why.EMPTY, path))
    if not matching:
        return None
    return Actual(tuple(rows)) if rows else Actual(cause=Cause(Why.FILTERED_OUT, min(matching)))
