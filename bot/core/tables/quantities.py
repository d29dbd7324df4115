"""Cells that hold a number with its unit, such as `96.25 ms`."""

import re
from collections.abc import Iterator, Sequence

from bot.core.tables.durations import is_time_of_day, seconds_in
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Cells
from bot.core.tables.units import convert

_TIME_OR_RATE = r"[mnuµμ]?s(?:ec)?|seconds|[a-z]{1,12}/(?:[mnu]?s|sec|min|op|it)|[gt]flops|[kmg]?hz|[fqr]ps"
_SIZE = r"[kmgt]i?b|bytes"
_NO_SCALE = r"[%xwj]?"
_NUMBER = r"([+-]?(?:\d{1,3}(?:,\d{3}){1,9}\.\d{1,20}|[\d.]{1,40}(?:e[+-]?\d{1,3})?))\s?"
_SPREAD = r"(?:±|\+/-)\s?[\d.]{1,40}\s?"
_RESULT = re.compile(rf"{_NUMBER}({_TIME_OR_RATE}|%)", re.IGNORECASE)
_QUANTITY = re.compile(rf"{_NUMBER}(?:{_SPREAD})?({_TIME_OR_RATE}|{_SIZE}|{_NO_SCALE})", re.IGNORECASE)
_INPUTS = frozenset({"size", "limit", "timeout"})
# People choose inputs such as `10s`. A measurement has a fraction, or seconds after its minutes.
_PRECISE = re.compile(r"[.:]|[a-z] ?\d+ ?s", re.IGNORECASE)
_MAY_BE_NO_TIME = re.compile(r"[\d.]+ ?[md]")  # A model of `125m`, or a convolution in `2d`.
_UNIT_IN_NAME = re.compile(r"[_ (\[]([mnuµμ]?s|sec|seconds|[kmgt]i?b|bytes|%)[)\]]?\Z", re.IGNORECASE)


def is_quantity(cell: str) -> bool:
    """Whether the cell is a time, a rate or a share with its unit."""
    return bool(_RESULT.fullmatch(cell) or seconds_in(cell))


def _quantity(cell: str) -> tuple[str, str] | None:
    """The number and the unit of a cell that holds more than a number. A spread, `± 0.1`, is dropped."""
    found = _QUANTITY.fullmatch(cell)
    if not found:
        return (seconds, "s") if (seconds := seconds_in(cell)) else None
    if found[1] == cell:
        return None
    number = found[1].replace(",", "")
    return None if parse_number(number) is None else (number, found[2])


def own_unit_mark(column: str) -> str:
    """A cell of each row whose unit for this column was in the value's own cell, and nowhere else."""
    return f"#unit in {column}#"


def split_quantity(cells: Cells, column: str, unit_column: str | None = None) -> Cells:
    """The cells to set so that this column holds a bare number. None are set if it holds no quantity.

    The number is converted to the unit that the row or the column's name gives. Else its unit gets a cell.
    """
    found = _quantity(cells.get(column, ""))
    if not found:
        return {}
    number, unit = found
    if not unit:
        return {column: number}
    own = f"{column}_unit"
    if stated := cells.get(unit_column or own) or cells.get("unit"):
        return {column: convert(number, unit, stated) or cells[column]}
    in_name = _UNIT_IN_NAME.search(column)
    if in_name and (converted := convert(number, unit, in_name[1])):
        return {column: converted}
    return {column: number, unit_column or own: unit, own_unit_mark(column): ""}


def bare_count(cells: Cells, column: str) -> Cells:
    """As `split_quantity`, for an exact number. It keeps no unit, so it may only have one with no scale."""
    number, unit = _quantity(cells.get(column, "")) or ("", "")
    return {column: number} if number and re.fullmatch(_NO_SCALE, unit, re.IGNORECASE) else {}


def with_bare_numbers(records: Sequence[Cells]) -> list[Cells]:
    """The records with the quantities split that look like results, for when no config names those."""
    columns = set(_result_columns(records))
    marks = set(map(own_unit_mark, columns))
    changes = (
        [split_quantity(record, column) for column in record if column in columns] for record in records
    )
    return [
        record | {name: cell for each in own for name, cell in each.items() if name not in marks}
        for record, own in zip(records, changes, strict=True)
    ]


def _result_columns(records: Sequence[Cells]) -> Iterator[str]:
    """The columns of quantities, but for inputs: `4 KB` or `10s` may tell rows apart that agree so far."""
    titles = list(dict.fromkeys(column for record in records for column in record))
    measured = {
        column
        for record in records
        for column, cell in record.items()
        if _quantity(cell) and not (is_time_of_day(column, cell) or _MAY_BE_NO_TIME.fullmatch(cell))
    }
    groups: Sequence[object] = [None] * len(records)
    for column in titles if measured else ():
        cells = [record.get(column, "") for record in records]
        numbers: dict[object, int] = {}
        finer = [numbers.setdefault(pair, len(numbers)) for pair in zip(groups, cells, strict=True)]
        is_name = column == titles[0] and not any(seconds_in(c) and not _RESULT.fullmatch(c) for c in cells)
        if column in measured and not is_name:
            may_be_input = column.casefold() in _INPUTS or len(numbers) > len(set(groups))
            if not may_be_input or any(_PRECISE.search(cell) and is_quantity(cell) for cell in cells):
                yield column
        groups = finer
