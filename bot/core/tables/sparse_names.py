"""Readable names for rows whose key is mostly empty: `fa2:splits=1:causal=True` for `fa2::::1::True`."""

import re
from collections.abc import Iterable, Sequence

from bot.core.tables.reader import Key, model_name


def readable_name(key: Key, columns: Sequence[str]) -> str:
    """The row's name. If several of its cells are empty, it leaves them out and names the others."""
    if key[1:].count("") < 2 or not any(key[1:]):
        return model_name(key)
    named = (f"{column}={cell}" for column, cell in zip(columns[1:], key[1:], strict=True) if cell)
    return f"{key[0]}:{':'.join(named)}"


def full_name(name: str, keys: Iterable[Sequence[str]]) -> str:
    """The full name of the row with this readable name, given each entry's key columns. Other names stay."""
    for columns in keys:
        titles = "|".join(map(re.escape, columns[1:]))
        first, *parts = re.split(f":({titles})=", name)
        cells = dict(zip(parts[::2], parts[1::2], strict=True))
        key = (first, *(cells.get(column, "") for column in columns[1:]))
        if cells and readable_name(key, columns) == name:
            return model_name(key)
    return name
