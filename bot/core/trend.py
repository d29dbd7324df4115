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


def goes_back_and_forth(values: Sequence[Hashable]) -> bool:
    """One change and its revert is one return; changes that each last a while leave no blips."""
    spells = [(value, len(list(runs))) for value, runs in groupby(values)]
    returns = len(spells) - len({value for value, _ in spells})
    blips = sum(length <= BLIP_RUNS for _, length in spells[1:-1])
    return returns >= 2 and blips >= 2


def trend_of(values: Sequence[Hashable], agree: int) -> Trend:
    streak = streak_of(values)
    if not goes_back_and_forth(values):
        return Trend.SETTLED if streak >= agree else Trend.TOO_EARLY
    earlier = values[:-streak]
    usual_share = (earlier.count(values[-1]) + 1) / (len(earlier) + 2)
    needed = min(CLEAN_RUNS, math.ceil(math.log(LUCK) / math.log(usual_share)))
    return Trend.SETTLED if streak >= max(agree, needed) else Trend.FLAPPING


def is_outage(crashed: int, models: int) -> bool:
    return crashed >= OUTAGE_MODELS and crashed >= OUTAGE_SHARE * models
