"""Text that a spreadsheet would run as a formula when it opens a CSV file."""

import re

_STARTS_A_FORMULA = re.compile(r"""[\s\ufeff"]*+[=+\-@＝＋－＠]""")
# A spreadsheet runs nothing in these: -3, +1.5e3, -10%, a lone dash, and the end of `(1, -1)`.
_HARMLESS = re.compile(r"""[\s"]*+[+-]++(?:[\d.]++(?:[eE][+-]?\d++)?%?)?[\s")\]}]*+""", re.ASCII)
# Depending on its language, a spreadsheet starts a new cell at these, whatever the file's own delimiter.
_CELL_BREAK = re.compile(r"[,;\t\r\n]")


def is_formula(text: str) -> bool:
    """Whether a spreadsheet could run this cell as a formula. Quoting the cell would not prevent that."""
    cells = _CELL_BREAK.split(text)
    return any(_STARTS_A_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) for cell in cells)
