"""Helpers for texts that group similar items into one line."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import TypeVar

from bot.report.text.markdown import code

# Up to this many findings or loosenings get a row each. More are summarised.
MOST_ROWS = 20
_EXAMPLES = 3
_NAMES_IN_A_LINE = 50

Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items with equal keys, in the order in which each key first appears."""
    groups: dict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def in_lines(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Like `grouped`, but splits large groups. Each is one line, and a page ends only between lines."""
    most = _NAMES_IN_A_LINE
    return [
        group[start : start + most] for group in grouped(items, key) for start in range(0, len(group), most)
    ]


def examples(names: Iterable[str]) -> str:
    """The first few names, and `…` if there are more."""
    first = list(islice(names, _EXAMPLES + 1))
    return ", ".join(map(code, first[:_EXAMPLES])) + ", …" * (len(first) > _EXAMPLES)
