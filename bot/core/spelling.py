"""Suggestions for mistyped names."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that is most like the word, ignoring case. None if none is similar enough."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold()[:200], by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None
