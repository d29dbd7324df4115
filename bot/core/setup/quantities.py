"""What a unit or a name says about a number: which way is better, and what kind of number it is.

A name that is not understood has no direction, which fails a move either way. So the word lists here
only save the user a line of config. A word belongs in them only if it can never mean the opposite.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from bot.core.tables.statements import Direction, Kind
from bot.core.tables.units import in_base_unit


@dataclass(frozen=True)
class Meaning:
    """What is known about a number. Either part may be unknown."""

    better: Direction | None = None
    kind: Kind | None = None

    def or_else(self, other: "Meaning") -> "Meaning":
        """This meaning, with what it leaves open taken from the other."""
        return Meaning(self.better or other.better, self.kind or other.kind)


TIME, RATE = Meaning("lower", "timing"), Meaning("higher", "timing")
FAILURES = Meaning("lower", "count")

_QUANTITIES = {
    TIME: "time runtime walltime latency duration elapsed memory mem cycle",
    RATE: "throughput bandwidth speedup tflop qps rps fps tps mbps gbps mfu utilization utilisation",
    Meaning("higher", "score"): "accuracy acc f1 recall auc bleu",
    Meaning("lower", "score"): "loss perplexity ppl",
    Meaning(None, "score"): "score",
    # These are scores where they are not whole numbers, as in a rate of errors.
    FAILURES: "error err failure break fallback recompile spill warning",
}
_BY_WORD = {
    word + plural: meaning
    for meaning, words in _QUANTITIES.items()
    for word in words.split()
    for plural in ("", "s")
}
# What follows one of these only qualifies the quantity, as in `time_to_first_token`.
_LINKS = frozenset({"per", "to", "of", "in", "at", "on", "for", "vs", "over"})
_PER_TIME = frozenset({"s", "sec", "second", "ms", "us", "μs", "ns", "min", "minute"})
# Words that say which value of a quantity this is, and nothing about the quantity.
STATISTIC = re.compile(r"median|mean|avg|average|min|max|q[123]|p\d+")


def words_of(name: str) -> list[str]:
    """The words of a name, in folded case. A slash is the word `per`."""
    return re.findall(r"[^\W_]+", name.replace("/", " per ").casefold())


@lru_cache(maxsize=1024)
def of_unit(unit: str) -> Meaning:
    """The meaning of a unit, such as `ms`, `us/op` or `req/min`."""
    words = words_of(unit)
    first = words[0] if words else ""
    return _of_rate(words) or (RATE if _BY_WORD.get(first) == RATE else _of_plain_unit(first))


@lru_cache(maxsize=4096)
def of_name(name: str) -> Meaning:
    """The meaning of a column's or a row's name, from the unit in it or else from its last word.

    Only the last word names the quantity: `accuracy_drop` is no accuracy, and `memory_saved` no memory.
    """
    if rate := _of_rate(words_of(name)):
        return rate
    if re.fullmatch(r"[\d.]+%", name):
        return Meaning(kind="timing")  # A percentile, as load testers name them.
    words = _without_statistics(name)
    # In `eval/loss` the slash only ends a prefix, but in `points/gb` it divides.
    ending = _without_statistics(name.rpartition("/")[2])
    parts = [words] if all(map(is_unit, ending)) else [words, ending]
    found = {meaning for meaning in map(_of_words, parts) if meaning.better}
    kind = next((_BY_WORD[word].kind for word in reversed(words) if word in _BY_WORD), None)
    return found.pop() if len(found) == 1 else Meaning(None, kind or _of_words(words).kind)


def is_unit(word: str) -> bool:
    """Whether a word of a name is part of a unit."""
    return word == "per" or _of_plain_unit(word).better is not None


def _without_statistics(name: str) -> list[str]:
    return [word for word in words_of(name) if not (STATISTIC.fullmatch(word) or word.isdecimal())]


def _of_words(words: Sequence[str]) -> Meaning:
    last = words[-1] if words else ""
    # Other single letters are too often something else, and `flops` may be a model's cost.
    has_unit = last == "s" or (len(last) > 1 and not last.endswith("flops"))
    unit = _of_plain_unit(last) if has_unit and "per" not in words[-2:] else Meaning()
    # Only of failures and their like is a count or a rate always better when it is lower.
    counts_failures = last in ("count", "rate") and len(words) > 1 and _BY_WORD.get(words[-2]) == FAILURES
    rest = words[:-1] if unit.better or counts_failures else words
    end = next((place for place, word in enumerate(rest) if place and word in _LINKS), len(rest))
    head = rest[end - 1] if rest else ""
    named = _BY_WORD.get(head) or (_of_plain_unit(head) if "per" in rest[end : end + 1] else Meaning())
    if not unit.better:
        return named
    # `tokens_s` and `images_sec` are rates, and `throughput_mb` is no size.
    may_be_a_rate = last in ("s", "sec", "second") and rest and not named.better
    return Meaning(None, "timing") if may_be_a_rate or named.better not in (None, unit.better) else unit


def _of_rate(words: Sequence[str]) -> Meaning | None:
    """The meaning of something per second or minute. None if the words hold no such rate."""
    for place in range(1, len(words) - 1):
        if words[place] == "per" and words[place + 1] in _PER_TIME:
            counted = words[place - 1]
            if _BY_WORD.get(counted) == FAILURES:
                return FAILURES
            is_bad = _BY_WORD.get(counted, RATE).better == "lower" or in_base_unit(1, counted)[0] == "time"
            return Meaning(None, "timing") if is_bad else RATE
    return None


def _of_plain_unit(word: str) -> Meaning:
    measures, _ = in_base_unit(1, word)
    if measures in ("time", "bytes", "cycles"):
        return TIME
    return RATE if measures in ("flop/time", "hertz") else Meaning()
