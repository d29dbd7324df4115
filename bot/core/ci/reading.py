"""How a job's files become its rows for one baseline."""

from collections.abc import Mapping

from bot.core.ci.results import Actual, Cause, Why
from bot.core.config.feeds import Feed
from bot.core.config.templates import match_end
from bot.core.config.where import selects
from bot.core.errors import BadInput
from bot.core.tables.reader import Layout, Row, read_table, titles_of
from bot.core.tables.units import is_unit_column

# A cell of every row that was read with its unit columns. Release 0.1.0 stored rows without them.
UNITS_KEPT = "#units"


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


def read_rows(feed: Feed, path: str, data: bytes, named: Mapping[str, str]) -> tuple[Row, ...]:
    """The rows of one actual that `where` keeps. `named` holds keys from the file's name."""
    return _kept_rows(feed, path, _all_rows(feed, path, data, named))


def _kept_rows(feed: Feed, path: str, rows: tuple[Row, ...]) -> tuple[Row, ...]:
    where = feed.benchmark.where
    if rows and (absent := [column for column in where if column.casefold() not in rows[0].cells]):
        raise BadInput(path, f"has no column '{absent[0]}', which `where` names")
    return tuple(row for row in rows if selects(where, row.cells)) if where else rows


def _all_rows(feed: Feed, path: str, data: bytes, named: Mapping[str, str]) -> tuple[Row, ...]:
    key = feed.benchmark.key
    in_file = tuple(column for column in key if column not in named)
    if not in_file:
        raise BadInput(path, "its name supplies every key column; leave one to the file's own rows")
    layout, wanted = Layout(in_file, feed.benchmark.actual_columns), columns_read(feed)
    constants = {column.casefold(): cell for column, cell in named.items() if column.casefold() in wanted}
    if _may_have_units(feed):
        wanted |= set(filter(is_unit_column, map(str.casefold, titles_of(path, data, layout))))
        constants[UNITS_KEPT] = ""
    table = read_table(path, data, layout, wanted)
    rows = []
    for row in table.rows:
        parts = {**named, **dict(zip(in_file, row.key, strict=True))}
        cells = {column: value for column, value in row.cells.items() if column in wanted}
        rows.append(Row(tuple(parts[column] for column in key), cells | constants))
    return tuple(rows)


def read_actual(feed: Feed, files: Mapping[str, bytes], values: Mapping[str, str]) -> Actual | None:
    """The feed's rows among an artifact's files, or None if none of the files is the feed's."""
    matching = {path: named for path in files if (named := match_actual(feed, path, values)) is not None}
    rows: list[Row] = []
    for path, named in matching.items():
        try:
            found = _all_rows(feed, path, files[path], named) if files[path].strip() else ()
            rows += _kept_rows(feed, path, found)
        except BadInput as error:
            return Actual(cause=Cause(Why.UNREADABLE, str(error)))
        if not found:
            return Actual(cause=Cause(Why.EMPTY, path))
    if not matching:
        return None
    return Actual(tuple(rows)) if rows else Actual(cause=Cause(Why.FILTERED_OUT, min(matching)))
