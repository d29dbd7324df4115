"""Narrows tables so that their values fit the width of a GitHub comment."""

import re
from collections.abc import Iterable, Sequence

from bot.report.text import screen

# A comment is about 800 pixels wide. That holds this many letters, and a cell's padding takes four.
_TABLE_LETTERS = 108
_PADDING = 4
_ROWS_MEASURED = 100
_NOT_SHOWN = re.compile(r"\]\([^)]*\)|[\[*]")


def narrow_table(columns: Sequence[str], rows: Sequence[Sequence[str]], spare: str = "") -> screen.Section:
    """Builds a table. If it would be too wide, each "Where" cell moves into the cell on its left.

    If that is not enough, the column `spare`, which only repeats another, is left out.
    """
    table = [list(row) for row in (columns, *rows)]
    if _is_too_wide(table):
        index = columns.index("Where")
        del table[0][index]
        for row in table[1:]:
            row[index - 1] += f"<br>{row.pop(index)}"
    if spare and _is_too_wide(table):
        index = table[0].index(spare)
        for row in table:
            del row[index]
    return screen.table(table[0], table[1:], len(rows))


def _is_too_wide(rows: Sequence[Sequence[str]]) -> bool:
    return sum(map(_least_width, zip(*rows[:_ROWS_MEASURED], strict=True))) > _TABLE_LETTERS


def _least_width(cells: Iterable[str]) -> int:
    """A column's minimum width: its longest word must fit, and no cell may wrap to over three lines."""
    texts = [_NOT_SHOWN.sub("", part) for cell in cells for part in cell.split("<br>")]
    words = (word for text in texts for word in re.split(r"[ \N{ZERO WIDTH SPACE}]", text))
    return _PADDING + max(*map(len, words), *(len(text) // 3 for text in texts))
