"""Matches shell globs with `fnmatch`, and the wildcards of templates in time that is linear in the text.

A template captures its fields, so its regex would try every way to share the text among them. With `regex`
too, that runs past any time limit on a long file name. Here one pass from the end finds the places from which
each part can still match. A pass from the start then gives each wildcard the longest text that leads to such
a place, as a regex would.
"""

import fnmatch
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

# A name that is used twice must capture the same text twice, and only trying can find that text.
TRIES_PER_CHARACTER = 20
MAX_TRIES = 5_000
# For some shell globs, `fnmatch` takes time that grows with the square of the length.
MAX_GLOB_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class Wildcard:
    """Any run of characters that does not hold `stop`. With a name, it is captured."""

    stop: str = ""
    name: str = ""
    at_least: int = 0  # 0 or 1 characters.


@dataclass(frozen=True, slots=True)
class AnyBut:
    """One character other than `stop`."""

    stop: str


Part = str | Wildcard | AnyBut


class _Text:
    """A text, with sets of places in it as integers: bit N is the place N characters before the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._starts: dict[str | AnyBut, int] = {}

    def starts_of(self, part: str | AnyBut) -> int:
        if part not in self._starts:
            bits = bytearray(b"0" * (len(self.text) + 1))
            for place in self._find(part):
                bits[place] = ord("1")
            self._starts[part] = int(bits, 2)
        return self._starts[part]

    def _find(self, part: str | AnyBut) -> Iterator[int]:
        if isinstance(part, AnyBut):
            yield from (place for place, character in enumerate(self.text) if character != part.stop)
            return
        place = -1
        while (place := self.text.find(part, place + 1)) >= 0:
            yield place

    def before(self, part: Part, ends: int) -> int:
        """The places from which the part reaches one of `ends`."""
        if not isinstance(part, Wildcard):
            return (ends << _width(part)) & self.starts_of(part)
        allowed = (1 << len(self.text) + 1) - 2
        if part.stop:
            allowed &= ~self.starts_of(part.stop)
        last = (ends << 1) & allowed
        # The carry of the addition runs from each last character back to the nearest stop.
        starts = (((last + allowed) ^ allowed) | last) & allowed
        return starts if part.at_least else starts | ends

    def has(self, places: int, place: int) -> bool:
        return bool(places >> (len(self.text) - place) & 1)

    def ends_of(self, wildcard: Wildcard, start: int, ends: int) -> Iterator[int]:
        """Those of `ends` that the wildcard reaches from `start`, the furthest first."""
        stop = self.text.find(wildcard.stop, start) if wildcard.stop else -1
        end = len(self.text) if stop < 0 else stop
        while nearer := ends >> (len(self.text) - end):
            end -= (nearer & -nearer).bit_length() - 1
            if end < start + wildcard.at_least:
                return
            yield end
            end -= 1


def _width(part: str | AnyBut) -> int:
    return len(part) if isinstance(part, str) else 1


def match_parts(parts: Sequence[Part], text: str, *, after: str = "") -> dict[str, str] | None:
    """What the named wildcards capture, if the parts match the whole text.

    With `after`, the match may also begin after any such character; the earliest beginning wins.
    """
    for part in parts:
        if isinstance(part, str) and part not in text:
            return None
    subject = _Text(text)
    reachable = [1]
    for part in reversed(parts):
        reachable.append(subject.before(part, reachable[-1]))
        if not reachable[-1]:
            return None
    reachable.reverse()
    starts = [0, *(found.end() for found in re.finditer(re.escape(after), text))] if after else [0]
    return _captures(parts, subject, reachable, iter(starts))


def _captures(
    parts: Sequence[Part], subject: _Text, reachable: Sequence[int], starts: Iterator[int]
) -> dict[str, str] | None:
    """Each named wildcard's text. It backtracks only where a repeated name does not match again."""
    first_use: dict[str, int] = {}
    for index, part in enumerate(parts):
        if isinstance(part, Wildcard) and part.name:
            first_use.setdefault(part.name, index)
    places = [0] * (len(parts) + 1)  # Where each part begins.

    def captured(name: str) -> str:
        return subject.text[places[first_use[name]] : places[first_use[name] + 1]]

    def ends_of(index: int) -> Iterator[int]:
        part, start, ends = parts[index], places[index], reachable[index + 1]
        if not isinstance(part, Wildcard):
            yield start + _width(part)
        elif first_use.get(part.name, index) == index:
            yield from subject.ends_of(part, start, ends)
        elif subject.text.startswith(again := captured(part.name), start):
            yield from (end for end in [start + len(again)] if subject.has(ends, end))

    choices: list[Iterator[int]] = [(start for start in starts if subject.has(reachable[0], start))]
    for _ in range(len(places) + min(TRIES_PER_CHARACTER * len(subject.text), MAX_TRIES)):
        index = len(choices) - 1
        place = next(choices[index], None)
        if place is None:
            choices.pop()
            if not choices:
                break
            continue
        places[index] = place
        if index == len(parts):
            return {name: captured(name) for name in first_use}
        choices.append(ends_of(index))
    return None


def matches_glob(name: str, glob: str) -> bool:
    """Whether a shell glob (`*`, `?`, `[a-z]`, `[!a-z]`) matches the whole name. `*` also matches `/`."""
    if not ("*" in glob or "?" in glob or "[" in glob):
        return name == glob
    return glob == "*" or _compiled(glob)(name) is not None


@lru_cache(maxsize=4096)
def _compiled(glob: str) -> Callable[[str], object]:
    import regex  # Only a command that matches a glob pays for the import.

    # `re` takes milliseconds to compile each wide range of characters. To `regex`, `[:` opens a POSIX class.
    return regex.compile(fnmatch.translate(glob).replace("[:", r"[\:"), cache_pattern=False).match
