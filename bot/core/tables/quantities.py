"""Cells that hold a number with its unit, such as `96.25 ms`."""

import re
from collections.abc import Sequence

from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Cells
from bot.core.tables.units import convert

_TIME_OR_RATE = r"[mnuµμ]?s(?:ec)?|seconds|[a-z]{1,12}/(?:[mnu]?s|sec|min|op)|[gt]flops|%"
_NUMBER = r"([+-]?[\d.]{1,40}(?:e[+-]?\d{1,3})?)\s?"
_RESULT = re.compile(rf"{_NUMBER}({_TIME_OR_RATE})", re.IGNORECASE)
_QUANTITY = re.compile(rf"{_NUMBER}({_TIME_OR_RATE}|[kmgt]i?b|bytes)", re.IGNORECASE)
_UNIT_IN_NAME = re.compile(r"[_ (\[]([mnuµμ]?s|sec|seconds|[kmgt]i?b|bytes|%)[)\]]?\Z", re.IGNORECASE)


def is_quantity(cell: str) -> bool:
    """Whether the cell is a time, a rate or a share with its unit."""
    return bool(_RESULT.fullmatch(cell))


def own_unit_mark(column: str) -> str:
    """A cell of each row whose unit for this column was in the value's own cell, and nowhere else."""
    return f"#unit in {column}#"


def split_quantity(cells: Cells, column: str, unit_column: str | None = None) -> Cells:
    """The cells to set so that this column holds a bare number. None are set if it holds no quantity.

    The number is converted to the unit that the row or the column's name gives. Else its unit gets a cell.
    """
    found = _QUANTITY.fullmatch(cells.get(column, ""))
    if not found or parse_number(found[1]) is None:
        return {}
    number, unit = found.groups()
    own = f"{column}_unit"
    if stated := cells.get(unit_column or own) or cells.get("unit"):
        return {column: convert(number, unit, stated) or found[0]}
    in_name = _UNIT_IN_NAME.search(column)
    if in_name and (converted := convert(number, unit, in_name[1])):
        return {column: converted}
    return {column: number, unit_column or own: unit, own_unit_mark(column): ""}


def with_bare_numbers(records: Sequence[Cells]) -> list[Cells]:
    """The records with the quantities split that look like results, for when no config names those.

    `4 KB` and `10s` are more often a row's size, so it takes a time, a rate or a share with a fraction.
    """
    columns = {
        column
        for record in records
        for column, cell in list(record.items())[1:]
        if "." in cell and is_quantity(cell)
    }
    marks = set(map(own_unit_mark, columns))
    changes = (
        [split_quantity(record, column) for column in record if column in columns] for record in records
    )
    return [
        record | {name: cell for each in own for name, cell in each.items() if name not in marks}
        for record, own in zip(records, changes, strict=True)
    ]
