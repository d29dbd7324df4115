"""Parts of names and cells that are new in every run: dates, times, commits and UUIDs."""

import re

from bot.core.tables.durations import seconds_in
from bot.core.tables.numbers import parse_number

_TIME = r"\d\d[-_:.]?\d\d(?:[-_:.]?\d\d(?:[.,_-]\d{3,9})?)?(?:Z|[+-]\d\d:?\d\d)?"
_DATE = r"20\d\d(?P<gap>[-_./]?)(?:0[1-9]|1[0-2])(?P=gap)(?:0[1-9]|[12]\d|3[01])"
_UUID = r"[\da-f]{8}(?:[-_][\da-f]{4}){3}[-_][\da-f]{12}"
_COMMIT = r"(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[\da-f]{7,64}"
_SINCE_1970 = r"1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?"
STAMP = re.compile(
    rf"(?<![a-z\d])(?:{_UUID}|{_DATE}(?:[T _-]{{0,2}}{_TIME})?|{_SINCE_1970}|{_COMMIT})(?![a-z\d])",
    re.IGNORECASE,
)
# With a date before it or a zone after it. Alone, it may be a duration.
_TIME_OF_DAY = re.compile(r"\w[ ,T_:-]{1,3}\d\d?:\d\d:\d\d(?![\d:])|:\d\d(\.\d+)? ?([AP]M|Z|UTC)")


def is_stamp(cell: str) -> bool:
    """Whether the cell is a date, a time of day, a commit or a UUID. A number or a duration never is."""
    has_form = STAMP.fullmatch(cell) or (_TIME_OF_DAY.search(cell) and not seconds_in(cell))
    return bool(has_form) and parse_number(cell) is None


def is_clock_reading(cell: str) -> bool:
    """Whether the number could be a recent time in seconds since 1970, or in a smaller unit."""
    return bool(re.fullmatch(_SINCE_1970, cell))


def without_stamps(name: str) -> str:
    """A glob for this name in any run."""
    return STAMP.sub("*", name)
