"""Shortens a long name to the parts that tell it apart from the others."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

LONG = 48
WANTED = 40
_WORD = re.compile(r"[\w.]+")
_CUT = " … "  # With spaces, so that a table can wrap the name there.
_SHORTEST_CUT = 5
# Of a very long word, this much is kept on each side of the place that tells it apart.
_REACH = 16


def shorten(name: str, names: Sequence[str]) -> str:
    """Replaces the longest parts that the name does not need to be unique with `…`.

    `names` must be sorted, and must contain the name.
    """
    if len(name) <= LONG:
        return name
    cuts, length = [], len(name)
    stretches = _stretches(name, [0, *_branches(name, names)])
    for start, end in sorted(stretches, key=lambda stretch: stretch[0] - stretch[1]):
        if length > WANTED and end - start >= _SHORTEST_CUT:
            cuts.append((start, end))
            length -= end - start - len(_CUT)
    for start, end in sorted(cuts, reverse=True):
        name = f"{name[:start]}{_CUT}{name[end:]}"
    return name.strip()


def _branches(name: str, names: Sequence[str]) -> Iterator[int]:
    """The positions at which the name first differs from other names."""
    low, high, place = 0, len(names), 0
    while high - low > 1:
        first, last = names[low], names[high - 1]
        place = next((at for at in range(place, len(first)) if first[at] != last[at]), len(first))
        yield place
        if place >= len(name):
            return
        prefix = name[: place + 1]
        low = bisect_left(names, prefix, low, high)
        high = bisect_right(names, prefix, low, high, key=lambda other: other[: len(prefix)])


def _stretches(name: str, places: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The spans that may be cut: everything but the words at these positions."""
    words = [match.span() for match in _WORD.finditer(name)]
    starts = [start for start, _ in words]
    kept = []
    for place in places:
        index = bisect_right(starts, place) - 1
        if index < 0 or words[index][1] < place:
            kept.append((place, place + 1))
            continue
        start, end = words[index]
        # A number means little without the word before it, as in `M=4096`.
        if index and name[start].isdigit():
            start = words[index - 1][0]
        is_too_long = end - start > LONG
        kept.append((max(start, place - _REACH), min(end, place + _REACH)) if is_too_long else (start, end))
    position = 0
    for start, end in [*sorted(kept), (len(name), len(name))]:
        if start > position:
            yield position, start
        position = max(position, end)
