"""What a cell's values on trunk amount to: a step that lasts, a flake, or nothing yet."""

import math
from collections.abc import Hashable, Sequence
from enum import Enum, auto
from itertools import groupby

# A flake that strikes one run in twenty survives 59 clean runs less than one time in twenty.
CLEAN_RUNS = 59
# A value that holds for no more runs than this, between two others, is a blip.
BLIP_RUNS = 2
# A flapping cell has settled when chance would give its present streak less often than this.
LUCK = 1e-4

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


def is_outage(crashed: int, models: int) -> bool:
    return crashed >= OUTAGE_MODELS and crashed >= OUTAGE_SHARE * models
