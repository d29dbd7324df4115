"""What a result file says beside its numbers: that a row failed, or that it is from another commit."""

import re
from collections.abc import Sequence

from bot.core.config.feeds import Feed
from bot.core.errors import BadInput
from bot.core.tables.histories import COMMIT
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Cells, Key, Row, model_name

_ERROR = re.compile(r"(error|exception)([_ .]?(message|msg))?")
_NO_ERROR = frozenset({"none", "null", "nan", "inf", "na", "n/a", "false", "no", "ok", "success"})
_LONGEST_ERROR = 80


def is_sign(column: str) -> bool:
    """Whether a column, in folded case, may hold a row's error or its commit."""
    return bool(_ERROR.fullmatch(column) or COMMIT.fullmatch(column))


def has_bad_status(feed: Feed, cells: Cells) -> bool:
    """Whether one of the row's compared statuses is not a good one."""
    statuses = ((cells.get(metric.source), metric.settings.good) for metric in feed.metrics)
    return any(cell.casefold() not in map(str.casefold, good) for cell, good in statuses if cell and good)


def heeding_signs(feed: Feed, path: str, rows: tuple[Row, ...], signs: Sequence[str]) -> tuple[Row, ...]:
    """The rows without these columns. A failed row's measurements become its error: a crash is no gain."""
    for column in filter(COMMIT.fullmatch, signs):
        _refuse_several_commits(path, rows, column)
    errors = list(filter(_ERROR.fullmatch, signs))
    measured = [metric.source for metric in feed.metrics if metric.settings.is_measurement]
    heeded = []
    for key, cells in rows:
        kept = {column: cell for column, cell in cells.items() if column not in signs}
        error = next(filter(_is_error, (cells.get(column, "") for column in errors)), None)
        # A bad status already says that the row failed, and the baseline may expect that.
        if error and not has_bad_status(feed, cells):
            numbers = (column for column in measured if parse_number(cells.get(column, "")) is not None)
            kept |= dict.fromkeys(numbers, f"error: {error[:_LONGEST_ERROR]}")
        heeded.append(Row(key, kept))
    return tuple(heeded)


def _is_error(cell: str) -> bool:
    # A column of this name may also hold a margin of error, which starts with a digit or a sign.
    return cell[:1].isalpha() and cell.casefold() not in _NO_ERROR


def _refuse_several_commits(path: str, rows: Sequence[Row], column: str) -> None:
    """In a file that each run appends to, the old rows would outvote the newest."""
    commits: dict[Key, str] = {}
    for key, cells in rows:
        if (commit := cells.get(column)) and commits.setdefault(key, commit) != commit:
            cause = f"has '{model_name(key)}' with several values of '{column}', and those are no repeats"
            raise BadInput(path, f"{cause}; give each run a fresh file")
