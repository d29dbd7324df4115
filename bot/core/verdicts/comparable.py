"""Whether a result can be compared with its baseline: the same device, and a unit that converts."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from bot.core.ci.reading import lacks_units
from bot.core.ci.results import Cause, Result, Why
from bot.core.config.feeds import Feed, Metric
from bot.core.tables.numbers import parse_number
from bot.core.tables.quantities import own_unit_mark
from bot.core.tables.reader import Cells, Key, Row
from bot.core.tables.units import convert, is_unit_column
from bot.core.verdicts.baselines import Baseline

_MOST_DEVICES = 3
_WHOLE_AS_FLOAT = re.compile(r"\A(-?\d++)\.0++\Z")


def respelt(baseline: Baseline, result: Result) -> Result:
    """The result with the baseline's spelling of whole numbers in keys: pandas turns 1024 into 1024.0."""
    own = {row.key for row in result.actual.rows}
    unknown = [key for key in own if key not in baseline.rows]
    unseen = {_whole(key): key for key in baseline.rows if key not in own} if unknown else {}
    spelling = {key: unseen[_whole(key)] for key in unknown if unseen and _whole(key) in unseen}
    if not spelling:
        return result
    rows = tuple(Row(spelling.get(key, key), cells) for key, cells in result.actual.rows)
    return replace(result, actual=replace(result.actual, rows=rows))


def _whole(key: Key) -> Key:
    return tuple(_WHOLE_AS_FLOAT.sub(r"\1", cell) if ".0" in cell else cell for cell in key)


def why_incomparable(baseline: Baseline, result: Result) -> Cause | None:
    """The reason why none of this result's rows can be judged, if there is one."""
    return _other_device(baseline, result) or _units_not_kept(baseline, result)


def _other_device(baseline: Baseline, result: Result) -> Cause | None:
    if not result.feed.benchmark.hardware:
        return None
    column = result.feed.benchmark.hardware.casefold()
    known = {row[column] for row in baseline.rows.values() if row.get(column)}
    found, wanted = set(), set()
    for key, cells in result.actual.rows:
        own = baseline.cell(key, column)
        allowed = {own} if own else known
        if allowed and cells.get(column) not in allowed:
            found.add(cells.get(column) or "no device")
            wanted |= {own} if own else set()
    if not found:
        return None
    return Cause(Why.OTHER_DEVICE, f"{_listed(found)}, where the baseline has {_listed(wanted or known)}")


def _listed(devices: Iterable[str]) -> str:
    return " and ".join(sorted(devices)[:_MOST_DEVICES])


def _units_not_kept(baseline: Baseline, result: Result) -> Cause | None:
    """A result that was stored without its unit columns might be in any unit."""
    feed, rows = result.feed, result.actual.rows
    if not lacks_units(feed, result.actual):
        return None
    # A unit that is part of the key cannot differ between two rows of one name.
    kept = {*rows[0].cells, *map(str.casefold, feed.benchmark.key)}
    needed = (column for metric in feed.metrics for column in _candidates(feed, metric, baseline.columns))
    lost = next((column for column in needed if column not in kept), None)
    return Cause(Why.UNITS_NOT_KEPT, lost) if lost else None


def _candidates(feed: Feed, metric: Metric, columns: Iterable[str]) -> list[str]:
    """The columns that may hold this metric's unit."""
    named = metric.settings.unit_column
    if named is not None or not metric.settings.is_measurement:
        return [named.casefold()] if named else []
    found = list(filter(is_unit_column, columns))
    if not found:
        return []
    taken = {name for each in feed.metrics for name in (each.source, each.column)}
    taken |= {(each.unit_column or "").casefold() for each in feed.benchmark.metrics.values()}
    return [column for column in found if column not in taken]


def unit_column(feed: Feed, metric: Metric, columns: Iterable[str]) -> str | None:
    """Which of a file's columns holds this metric's unit: the one that it names, or else the default."""
    candidates = _candidates(feed, metric, columns)
    if not candidates or metric.settings.unit_column:
        return next(iter(candidates), None)
    if sum(each.is_measurement for each in feed.benchmark.metrics.values()) > 1:
        return None
    if len(candidates) == 1:
        return candidates[0]
    return next((column for column in (f"{metric.source}_unit", "unit") if column in candidates), None)


def in_unit_of(feed: Feed, metric: Metric, value: str, row: Cells, other: Cells) -> str | None:
    """A row's number in the other row's unit, or None if the unit has changed and cannot be converted.

    Where only one of the files has a unit column, no change can be seen, so the number is used as it is.
    """
    unit, wanted = unit_of(feed, metric, row), unit_of(feed, metric, other)
    if wanted and unit is not None:
        return convert(value, unit, wanted)
    if own_unit_mark(metric.source) in row and not other.get(f"{metric.source}_unit"):
        return None  # `0.5 s` cannot be compared with a bare 96.
    # The config does not say whose unit such a column holds, so it may be this metric's.
    shared = row.keys() & other.keys() & {*_candidates(feed, metric, other)}
    has_changed = any(_is_unit(other[column]) and row[column] != other[column] for column in shared)
    return None if has_changed else value


def _is_unit(cell: str) -> bool:
    # A column of numbers, such as `cost_per_unit`, only looks like a column of units.
    return bool(cell) and parse_number(cell) is None


def unit_of(feed: Feed, metric: Metric, row: Cells) -> str | None:
    """The row's unit for this metric. Empty if it should have one and has not; None if none applies."""
    column = unit_column(feed, metric, row)
    if column is None:
        return None
    unit = row.get(column, "")
    return unit if _is_unit(unit) or not unit else None


def describing_columns(feed: Feed, metric: Metric, actual: Cells) -> list[str]:
    """The columns that a new baseline needs beside this metric's: those of its unit and its device."""
    hardware = feed.benchmark.hardware
    return [*_candidates(feed, metric, actual), *([hardware.casefold()] if hardware else [])]


def describing_cells(feed: Feed, metric: Metric, actual: Cells, columns: Collection[str]) -> Cells:
    """What a new row says about its value, in a baseline with these columns: its unit and its device."""
    copied = [*describing_columns(feed, metric, actual), *map(str.casefold, feed.benchmark.where)]
    cells = {column: actual[column] for column in copied if column in actual}
    if (unit := unit_of(feed, metric, actual)) and (column := unit_column(feed, metric, columns)):
        cells[column] = unit
    return {column: cell for column, cell in cells.items() if column in columns}


def new_row_texts(feed: Feed, actual: Cells) -> Iterator[str]:
    """Every text besides the key that a new row, or a new file's header, may copy from a result."""
    yield from (actual.get(column.casefold(), "") for column in feed.benchmark.where)
    for metric in feed.metrics:
        yield metric.title
        if metric.settings.good:
            yield actual.get(metric.source, "")
        for column in describing_columns(feed, metric, actual):
            yield from (column, actual.get(column, ""))
