"""What a cell's values on trunk amount to: a step that lasts, a flake, or nothing yet."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from enum import Enum, auto
from itertools import groupby

# A flake that strikes one run in twenty survives 59 clean runs less than one time in twenty.
CLEAN_RUNS = 59
# A value that holds for no more runs than this, between two others, is a blip.
BLIP_RUNS = 2
# A flapping cell has settled, or moved, when chance would give its record less often than this.
LUCK = 1e-4
# A flake that strikes two runs in five gets this far ahead of the true value less than once in 100 tries.
LEAD = 12

OUTAGE_SHARE = 0.3
OUTAGE_MODELS = 3


class Trend(Enum):
    SETTLED = auto()
    FLAPPING = auto()
    TOO_EARLY = auto()


def streak_of(values: Sequence[Hashable]) -> int:
    """For how many runs the newest value has held. Values are oldest first."""
    return next((count for count, value in enumerate(reversed(values)) if value != values[-1]), len(values))


def spells_of(values: Sequence[Hashable]) -> list[tuple[Hashable, int]]:
    return [(value, len(list(runs))) for value, runs in groupby(values)]


def goes_back_and_forth(values: Sequence[Hashable]) -> bool:
    """A change, its revert and its second landing return twice to an earlier value; a flake keeps on."""
    spells = spells_of(values)
    returns = len(spells) - len({value for value, _ in spells})
    # In a short history the first spell may be the tail of a blip, and nothing has held at all.
    blips = sum(length <= BLIP_RUNS for _, length in spells[:-1])
    return returns >= 4 or (returns == 3 and blips >= 2) or (returns == 2 and blips == len(spells) - 1 >= 3)


def trend_of(values: Sequence[Hashable], agree: int) -> Trend:
    streak = streak_of(values)
    if not goes_back_and_forth(values):
        # A value that has once come and gone at a blink may be a flake's second burst.
        blinked = any(value == values[-1] and runs <= BLIP_RUNS for value, runs in spells_of(values)[1:-1])
        return Trend.SETTLED if streak >= (2 * agree if blinked else agree) else Trend.TOO_EARLY
    # The calm before a value first turned up says nothing of how often it strikes now.
    since = values[values.index(values[-1]) : -streak]
    share = (since.count(values[-1]) + 1) / (len(since) + 2)
    needed = min(CLEAN_RUNS, math.ceil(math.log(LUCK) / math.log(share))) if since else agree
    return Trend.SETTLED if streak >= max(agree, needed) else Trend.FLAPPING


def usual_of(values: Sequence[Hashable]) -> Hashable | None:
    """Counting back from the newest run, the first value to get LEAD runs ahead of every other."""
    tally: Counter[Hashable] = Counter()
    for value in reversed(values):
        tally[value] += 1
        if tally[value] - max((runs for other, runs in tally.items() if other != value), default=0) >= LEAD:
            return value
    return None


def move_of(values: Sequence[Hashable], old: Hashable, agree: int) -> tuple[Hashable, int] | None:
    """The usual value of a flaking cell that has left `old` beyond doubt, and where it likeliest did."""
    usual = usual_of(values)
    if usual in (None, old) or usual not in values[-agree:]:
        return None
    start = _fall_of([value == old for value in values])
    if start is None:
        if len(values) < CLEAN_RUNS or old in values[-CLEAN_RUNS:]:
            return None
        start = 0
    since = values[start:]
    # A flake that has just begun also makes `old` rarer, but leaves it half of the runs.
    coin = sum(math.comb(len(since), runs) for runs in range(since.count(old) + 1)) / 2 ** len(since)
    # Some flakes come in long spells, which chance does not explain either.
    longest = max((runs for value, runs in spells_of(values[:start]) if value == usual), default=0)
    lasts = since.count(usual) >= max(agree, 2 * longest)
    return (usual, start) if lasts and coin < LUCK and usual_of(since) == usual else None


def _fall_of(shown: Sequence[bool]) -> int | None:
    """From where on something is shown more rarely than chance allows, by Fisher's exact test."""
    length, total = len(shown), sum(shown)

    def luck(start: int, earlier: int) -> float:
        later = range(total - earlier + 1)
        ways = sum(math.comb(length - start, runs) * math.comb(start, total - runs) for runs in later)
        return ways / math.comb(length, total)

    starts = [start for start, is_shown in enumerate(shown, 1) if is_shown]
    falls = [(luck(start, earlier), start) for earlier, start in enumerate(starts, 1)]
    least, start = min(falls, default=(1.0, 0))
    return start if least < LUCK else None


def is_outage(crashed: int, models: int) -> bool:
    return crashed >= OUTAGE_MODELS and crashed >= OUTAGE_SHARE * models
