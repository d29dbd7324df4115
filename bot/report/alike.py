"""What the texts share when they say once what is alike."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import TypeVar

from bot.report.markdown import code

# Up to this many findings, or loosenings, keep a row each.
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
    """As `grouped`, for lines that name every item. A page ends between lines, so none may be very long."""
    most = _NAMES_IN_A_LINE
    return [
        group[start : start + most] for group in grouped(items, key) for start in range(0, len(group), most)
    ]


def examples(names: Iterable[str]) -> str:
    """The first few names, and `…` if there are more."""
    first = list(islice(names, _EXAMPLES + 1))
    return ", ".join(map(code, first[:_EXAMPLES])) + ", …" * (len(first) > _EXAMPLES)
