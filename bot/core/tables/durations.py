"""Durations as programs print them, such as `1m5.123s`, `1h 2m` and `0:01:05`."""

import re
from decimal import Decimal

from bot.core.tables.numbers import plain

_SECONDS = {
    name: Decimal(size)
    for size, names in {
        "86400": "d day days",
        "3600": "h hr hrs hour hours",
        "60": "m min mins minute minutes",
        "1": "s sec secs second seconds",
        "1e-3": "ms",
        "1e-6": "us µs μs",
    }.items()
    for name in names.split()
}
_PART = re.compile(rf"(\d{{1,9}}(?:\.\d{{1,9}})?) ?({'|'.join(_SECONDS)})(?![a-z]),? ?")
_PARTS = re.compile(rf"(?:{_PART.pattern}){{1,6}}")
# Python, pandas and Slurm put days first. Two fields are minutes and seconds, as GNU time prints them.
_COLONS = re.compile(r"(?:(?:(\d{1,5})(?: days?,? |-))?(\d{1,5}):)?(\d{1,5}):([0-5]\d(?:\.\d{1,9})?)")
_CLOCK_NAME = re.compile(
    r"(.*[_ .])?(at|date(time)?|timestamp)|when|now|ts"
    r"|(start|end|begin|finish|stop|creat|updat)(ed)?[_ ]?(time|at)?",
    re.IGNORECASE,
)


def seconds_in(cell: str) -> str | None:
    """The duration in seconds, or None if the cell is no duration."""
    text = cell[2:].lower() if cell.startswith("PT") else cell  # ISO 8601
    if fields := _COLONS.fullmatch(text):
        parts = list(zip(fields.groups("0"), "dhms", strict=True))
    else:
        parts = _PART.findall(text) if _PARTS.fullmatch(text) else []
    return plain(Decimal(sum(Decimal(number) * _SECONDS[unit] for number, unit in parts))) if parts else None


def is_time_of_day(name: str, cell: str) -> bool:
    """`14:03:22` may be a duration, so it is a time of day only under a name such as `started`."""
    return ":" in cell and bool(_CLOCK_NAME.fullmatch(name))
