"""A config's regular expressions: Python's syntax, searched under a time limit."""

import re
import threading
from contextlib import suppress
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]  # The only way to see a pattern without compiling it.
from time import thread_time
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from cachetools import LRUCache, cached

from bot.core.errors import BadInput

if TYPE_CHECKING:
    import regex

Match: TypeAlias = "regex.Match[str]"

TIME_LIMIT = 1.0
# Nearly every search ends within this time. A slower one is tried again with the GIL released.
QUICK_SECONDS = 0.005
# The time limit does not cover compiling a pattern, so these two limit its size.
MAX_SIZE = 50_000
MAX_SHORTEST_MATCH = 500

_REPEATS = (_parser.MAX_REPEAT, _parser.MIN_REPEAT, _parser.POSSESSIVE_REPEAT)
# Plain text to `re`, but syntax to `regex`: the `{` of `a{e}`, and the `:` of `[[:alpha:]]`.
_EXTENSIONS = re.compile(r"(?s)(\\N\{[^}]*\}|\\.)|(\{(?!\d*+,?+\d*+\})|(?<=\[):)")


class SlowRegex(BadInput):
    """A search ran past the time limit."""


class Shape(NamedTuple):
    groups: tuple[str, ...]  # The named ones.
    size: int  # With each repeat written out, as the engine stores it.


@lru_cache(maxsize=256)
def shape_of(pattern: str) -> Shape:
    """The pattern's groups and size. Raises ValueError if it is invalid or too large to run."""
    try:
        parsed = _parser.parse(pattern)
        size, shortest = max(len(pattern), _size(parsed)), parsed.getwidth()[0]
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
    if size > MAX_SIZE:
        raise ValueError(f"is above the limit of {MAX_SIZE:,} characters, with its repeats written out")
    if shortest > MAX_SHORTEST_MATCH:
        raise ValueError(f"matches no text within the limit of {MAX_SHORTEST_MATCH} characters")
    return Shape(tuple(parsed.state.groupdict), size)


def _size(node: object) -> int:
    match node:
        case _parser.SubPattern(data=items):
            return sum(map(_size, items))
        case (kind, (int(least), _, body)) if any(kind is repeat for repeat in _REPEATS):
            return 1 + (least + 1) * _size(body)
        case [*items]:
            return max(1, sum(map(_size, items)))
    return 0


class _Compiled(NamedTuple):
    pattern: "regex.Pattern[str]"
    size: int


@cached(LRUCache(4 * MAX_SIZE, getsizeof=lambda compiled: compiled.size), lock=threading.Lock())
def _compile(pattern: str) -> _Compiled:
    import regex  # Only a command that searches pays for the import.

    plain = _EXTENSIONS.sub(lambda found: found[1] or f"\\{found[2]}", pattern)
    return _Compiled(regex.compile(plain, cache_pattern=False), shape_of(pattern).size + 20)


class Searcher:
    """Runs searches that share one time limit: those of one job's name, or of one log."""

    def __init__(self, file: str, seconds: float = TIME_LIMIT) -> None:
        self._file, self._limit, self._left = file, seconds, seconds

    def search(self, key: str, pattern: str, text: str) -> "Match | None":
        """The first match in the text. Past the limit it raises SlowRegex, which names the config's `key`."""
        compiled = _compile(pattern).pattern
        for seconds, lets_others_run in ((QUICK_SECONDS, False), (self._limit, True)):
            if self._left <= 0:
                break
            started = thread_time()
            try:
                with suppress(TimeoutError):
                    return compiled.search(text, timeout=min(seconds, self._left), concurrent=lets_others_run)
            finally:
                self._left -= thread_time() - started
        raise SlowRegex(
            self._file,
            f"{key}: the regex ran past the time limit of {self._limit:g} s on '{text[:100]}'. "
            "Look for a repeat inside a repeat, such as (\\w+ ?)+",
        )
