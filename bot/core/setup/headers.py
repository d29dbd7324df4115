"""Recognises a CSV header of two rows, from which no key or metric can be guessed."""

import re
from itertools import islice, zip_longest

from bot.core.tables.formats import NAME_COLUMNS
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import BOM, DELIMITERS, is_unit_cell

_ROWS_READ = 10


def has_two_row_header(data: bytes) -> bool:
    """Whether the first two rows share the columns' names, as after merged cells or a pandas MultiIndex.

    A title above a whole header, and a row of units under one, are not such headers.
    """
    rows = _first_rows(data)
    has_numbers = [any(parse_number(cell) is not None for cell in row) for row in rows]
    if any(has_numbers[:2]) or not any(has_numbers[2:]) or len(rows[0]) != len(rows[1]):
        return False
    columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)]
    upper, lower = [column[0] for column in columns], [column[1] for column in columns]
    if not upper[0]:
        return True
    if not lower[0]:
        return not (all(upper) and all(map(is_unit_cell, lower)))
    return lower[0] in NAME_COLUMNS and len(set(lower)) < len(lower)


def _first_rows(data: bytes) -> list[list[str]]:
    """The cells of the first lines that are neither comments nor titles of one cell."""
    lines = data[:8192].decode(errors="replace").removeprefix(BOM).casefold().splitlines()
    rows = ([cell.strip(' "') for cell in re.split(f"[{DELIMITERS}]", line)] for line in lines)
    filled = (row for row in rows if sum(map(bool, row)) > 1 and not row[0].startswith("#"))
    return list(islice(filled, _ROWS_READ))
