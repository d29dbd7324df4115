"""Statistics on one cell's values, oldest first: has it settled, does it go back and forth, has it moved?"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

# A flake that shows in 5% of runs has less than a 5% chance of not showing in 59 runs.
CLEAN_RUNS = 59
# A value that holds for at most this many runs is a blip.
BLIP_RUNS = 2
# A pattern is taken as real when chance would give it less often than this.
SIGNIFICANCE = 1e-4
# The usual value must show in this many more runs than any other. A flake that shows in 40% of runs
# has less than a 1% chance of that.
LEAD = 12


class Trend(Enum):
    SETTLED = auto()
    FLAPPING = auto()
    TOO_EARLY = auto()


class Streak(NamedTuple):
    """Runs in a row with one value."""

    value: Hashable
    start: int
    runs: int

    @property
    def places(self) -> range:
        return range(self.start, self.start + self.runs)


def newest_streak(values: Sequence[Hashable]) -> int:
    """For how many runs the newest value has held."""
    return next((count for count, value in enumerate(reversed(values)) if value != values[-1]), len(values))


def streaks_of(values: Sequence[Hashable]) -> list[Streak]:
    """Each value in turn, with how long it held."""
    groups = ((value, list(places)) for value, places in groupby(range(len(values)), values.__getitem__))
    return [Streak(value, places[0], len(places)) for value, places in groups]


def start_of_flapping(values: Sequence[Hashable]) -> int:
    """The index where going back and forth begins. It skips early values that never came back."""
    streaks = streaks_of(values)
    repeats = Counter(streak.value for streak in streaks)
    return next(s.start for s in streaks if repeats[s.value] > 1 or (s.start and s.runs <= BLIP_RUNS))


def goes_back_and_forth(values: Sequence[Hashable]) -> bool:
    """Whether the cell returns to earlier values more often than one revert and re-land would explain."""
    streaks = streaks_of(values)
    returns = len(streaks) - len({streak.value for streak in streaks})
    ended = streaks[:-1]
    blips = sum(streak.runs <= BLIP_RUNS for streak in ended)
    if returns == 2:
        # In a short history, where no value has held yet.
        return blips == len(ended) >= 3
    return returns >= 4 or (returns == 3 and blips >= 2)


def trend_of(values: Sequence[Hashable], agree: int) -> Trend:
    """Whether the newest value has lasted, the cell goes back and forth, or it is too early to say.

    A value has lasted after `agree` runs in a row. It needs twice as many if it showed briefly before, and up
    to CLEAN_RUNS if the cell goes back and forth.
    """
    newest, streak = values[-1], newest_streak(values)
    if not goes_back_and_forth(values):
        # A value that was a blip before may be a flake that shows for the second time.
        was_blip = any(each.value == newest and each.runs <= BLIP_RUNS for each in streaks_of(values)[1:-1])
        return Trend.SETTLED if streak >= (2 * agree if was_blip else agree) else Trend.TOO_EARLY
    # Runs from before the value first showed say nothing about how often it shows now.
    since = values[values.index(newest) : -streak]
    rate = (since.count(newest) + 1) / (len(since) + 2)
    needed = min(CLEAN_RUNS, math.ceil(math.log(SIGNIFICANCE) / math.log(rate))) if since else agree
    return Trend.SETTLED if streak >= max(agree, needed) else Trend.FLAPPING


def usual_value(values: Sequence[Hashable]) -> Hashable | None:
    """Counting back from the newest run, the first value to get LEAD runs ahead of every other."""
    tally: Counter[Hashable] = Counter()
    for value in reversed(values):
        tally[value] += 1
        runner_up = max((runs for other, runs in tally.items() if other != value), default=0)
        if tally[value] - runner_up >= LEAD:
            return value
    return None


def new_usual_value(values: Sequence[Hashable], old: Hashable, agree: int) -> tuple[Hashable, int] | None:
    """If a flaky cell has clearly left `old`: its usual value now, and the index where it probably moved."""
    usual = usual_value(values)
    if usual in (None, old) or usual not in values[-agree:]:
        return None
    start = _where_it_became_rarer([value == old for value in values])
    if start is None:
        if len(values) < CLEAN_RUNS or old in values[-CLEAN_RUNS:]:
            return None
        start = 0
    since = values[start:]
    # A new flake also makes `old` rarer, but leaves it at least half of the runs.
    is_minority = _chance_of_at_most(since.count(old), len(since)) < SIGNIFICANCE
    # Some flakes come in long streaks, which chance does not explain either.
    longest = max((each.runs for each in streaks_of(values[:start]) if each.value == usual), default=0)
    lasts = since.count(usual) >= max(agree, 2 * longest)
    return (usual, start) if lasts and is_minority and usual_value(since) == usual else None


def _chance_of_at_most(heads: int, tosses: int) -> float:
    """The chance of at most this many heads with a fair coin."""
    return sum(math.comb(tosses, count) for count in range(heads + 1)) / (1 << tosses)


def _where_it_became_rarer(shown: Sequence[bool]) -> int | None:
    """The index from which something shows less often than chance explains, by Fisher's exact test."""
    length, total = len(shown), sum(shown)

    def chance(start: int, earlier: int) -> float:
        later = range(total - earlier + 1)
        ways = sum(math.comb(length - start, runs) * math.comb(start, total - runs) for runs in later)
        return ways / math.comb(length, total)

    starts = [start for start, is_shown in enumerate(shown, 1) if is_shown]
    chances = [(chance(start, earlier), start) for earlier, start in enumerate(starts, 1)]
    least, start = min(chances, default=(1.0, 0))
    return start if least < SIGNIFICANCE else None
