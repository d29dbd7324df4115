"""Keeps a table's values in sight on a comment's width."""

import re
from collections.abc import Iterable, Sequence

from bot.report import screen

# A comment is about 800 pixels wide. That holds this many letters, and a cell's padding takes four.
_TABLE_LETTERS = 108
_PADDING = 4
_ROWS_MEASURED = 100
_NOT_SHOWN = re.compile(r"\]\([^)]*\)|[\[*]")


def narrow_table(columns: Sequence[str], rows: Sequence[Sequence[str]], spare: str = "") -> screen.Section:
    """A table whose column "Where" stands under the one before it, if the table would be too wide.

    If that is not enough, the column `spare`, which tells nothing new, is left out.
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
    """The letters that a column needs: its longest word, and no cell of more than three lines."""
    texts = [_NOT_SHOWN.sub("", part) for cell in cells for part in cell.split("<br>")]
    words = (word for text in texts for word in re.split(r"[ \N{ZERO WIDTH SPACE}]", text))
    return _PADDING + max(*map(len, words), *(len(text) // 3 for text in texts))
