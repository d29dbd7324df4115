"""Units of measurement: which columns hold them, and how a value is converted between two."""

from decimal import Decimal
from functools import lru_cache

from bot.core.tables.numbers import plain

Scale = tuple[str, Decimal]  # What is measured, and the unit's size.

_SECONDS = {
    "1e-12": "ps",
    "1e-9": "ns nsec nanosecond nanoseconds",
    "1e-6": "us μs usec microsecond microseconds",
    "1e-3": "ms msec millisecond milliseconds",
    "1": "s sec secs second seconds",
    "60": "min minute minutes",
    "3600": "h hour hours",
}
_PREFIXES = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_COUNTED = {
    "bytes": "b byte bytes",
    "bits": "bit bits",
    "flop": "flop",
    "flop/time": "flops",
    "ops": "op ops",
    "items": "item items",
    "tokens": "tok token tokens",
    "cycles": "cycle cycles",
    "hertz": "hz",
}
_SCALES: dict[str, Scale] = {
    **{
        prefix + name: (kind, Decimal(1000**power))
        for kind, names in _COUNTED.items()
        for name in names.split()
        for prefix, power in _PREFIXES.items()
    },
    **{f"{prefix}ib": ("bytes", Decimal(1024**power)) for prefix, power in _PREFIXES.items() if prefix},
    **{name: ("time", Decimal(size)) for size, names in _SECONDS.items() for name in names.split()},
    # Only here does case matter: Gb is not GB.
    **{f"{prefix.upper()}b": ("bits", Decimal(1000**power)) for prefix, power in _PREFIXES.items() if prefix},
}


def is_unit_column(column: str) -> bool:
    """Whether a column's name, in folded case, says that it holds units."""
    return column == "unit" or column.endswith("_unit")


def convert(value: str, unit: str, wanted: str) -> str | None:
    """The number in the wanted unit, or None if the two units are not known to measure the same thing."""
    (kind, size), (wanted_kind, wanted_size) = _scale(unit), _scale(wanted)
    if kind != wanted_kind:
        return None
    return value if size == wanted_size else plain(Decimal(value) * size / wanted_size)


def in_base_unit(value: float, unit: str) -> tuple[str, float]:
    """What the unit measures, and the value on that kind's one scale, such as seconds."""
    kind, size = _scale(unit)
    return kind, value * float(size)


@lru_cache(maxsize=256)
def _scale(unit: str) -> Scale:
    above, is_rate, below = unit.partition("/")
    kind, size = _simple_scale(above)
    if not is_rate:
        return kind, size
    per_kind, per_size = _simple_scale(below)
    return f"{kind}/{per_kind}", size / per_size


def _simple_scale(unit: str) -> Scale:
    """An unknown unit is a kind of its own, so it converts only to itself."""
    name = unit.strip()
    return _SCALES.get(name) or _SCALES.get(name.casefold()) or (f"'{name.casefold()}'", Decimal(1))
