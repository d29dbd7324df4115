"""Which values outside their tolerance noise could still explain, under `tolerance: auto`.

All sizes are natural logarithms of ratios, so that twice as slow and half as fast are the same change.
benchmarks/README.md has the error rates that these bounds give.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from math import log
from statistics import fmean, quantiles

from bot.core.verdicts.rules import FIRST_TOLERANCE

# The least tolerance that is learnt, and the one that a row has until then.
MIN_TOLERANCE = log(1 + FIRST_TOLERANCE.around(Decimal(1)))
# A row with a wider tolerance than this is noisy.
NOISY = log(1.10)
# A time under this share of its file's geometric mean is short: the host's overhead shows in it.
SHORT = log(0.5)

# How far beyond its tolerance a single row may be and still be UNSURE.
ALONE = log(1.25)
# The same on a slow host, for a steady row and for a short or noisy one.
# With the first, a steady row that takes twice as long fails on any host.
SLOW_HOST_STEADY = log(1.75)
SLOW_HOST_SENSITIVE = log(10)
# How much a slow host may slow the typical short or noisy row.
SLOW_HOST_TYPICAL = log(4)
# How much worse a row may be before its tolerance is learnt.
NOT_LEARNT = log(2)

# A group fails when at least two rows are outside tolerance, and at least this share of the number
# of its rows that are not noisy.
GROUP_SHARE = 0.25
# A slow host shows in at least this many groups. The second number is enough alone: a host that is slow
# for part of a run leaves most rows as they were.
SLOW_HOST_GROUPS, MANY_GROUPS = 3, 8
# Keeps a value that is exactly on a bound from falling to either side by rounding.
_ROUNDING = 1e-9


class Doubt(StrEnum):
    """Why a value outside its tolerance is UNSURE and not a FAIL."""

    ALONE = "alone"
    SLOW_HOST = "slow host"
    NOT_LEARNT = "not learnt"
    NEAR_TRUNK = "near trunk"  # Trunk is outside too, and this value is within the tolerance of trunk's.


@dataclass(frozen=True, slots=True)
class Sample:
    """One row in one run."""

    change: float  # Positive is worse.
    tolerance: float | None  # None until it is learnt.
    is_out: bool  # Whether it is worse than its tolerance allows.
    group: Hashable
    host: Hashable = None
    time: float | None = None  # The expected value, if lower is better.

    @property
    def is_noisy(self) -> bool:
        """Whether its tolerance is wide, or not known yet."""
        return self.tolerance is None or self.tolerance > NOISY + _ROUNDING


def doubts(samples: Sequence[Sample]) -> dict[int, Doubt]:
    """By index, the samples outside tolerance that noise could explain, and why. The others outside fail."""
    new = {index: sample for index, sample in enumerate(samples) if sample.tolerance is None}
    slowed = _hosts(new, set())[1]
    found = {
        index: Doubt.NOT_LEARNT
        for index, sample in new.items()
        if sample.is_out and sample.change < NOT_LEARNT - _ROUNDING and sample.host not in slowed
    }
    learnt = {index: sample for index, sample in enumerate(samples) if sample.tolerance is not None}
    steady = _steady(learnt)
    slow_hosts, slowed_throughout = _hosts(learnt, steady)
    failed_groups = _failed_groups(learnt, steady, slow_hosts)
    for index, sample in learnt.items():
        if not sample.is_out or sample.group in failed_groups or sample.host in slowed_throughout:
            continue
        if sample.host in slow_hosts:
            doubt, bound = Doubt.SLOW_HOST, SLOW_HOST_STEADY if index in steady else SLOW_HOST_SENSITIVE
        else:
            doubt, bound = Doubt.ALONE, ALONE
        if sample.change <= (sample.tolerance or 0) + bound:
            found[index] = doubt
    return found


def _steady(samples: dict[int, Sample]) -> set[int]:
    """The rows that a slow host does not affect: those that are neither noisy nor short."""
    times = [sample.time for sample in samples.values() if sample.time is not None]
    short = fmean(times) + SHORT if times else 0
    return {
        index
        for index, sample in samples.items()
        if not sample.is_noisy and (sample.time is None or sample.time >= short)
    }


def _hosts(samples: dict[int, Sample], steady: set[int]) -> tuple[set[Hashable], set[Hashable]]:
    """The hosts that look slow, and those on which the steady rows are slower too."""
    by_host: dict[Hashable, list[int]] = defaultdict(list)
    for index, sample in samples.items():
        by_host[sample.host].append(index)
    slow, slowed_throughout = set(), set()
    for host, indexes in by_host.items():
        held = [samples[index] for index in indexes if index in steady]
        sensitive = [samples[index] for index in indexes if index not in steady]
        reference = held or sensitive
        if _is_most(sum(sample.is_out for sample in reference), len(reference)):
            slowed_throughout.add(host)
        elif held and _have_slowed_together(sensitive):
            slow.add(host)
    return slow, slowed_throughout


def _have_slowed_together(samples: Sequence[Sample]) -> bool:
    groups = len({sample.group for sample in samples if sample.is_out})
    if groups < SLOW_HOST_GROUPS:
        return False
    # A slightly slow host changes only the most sensitive rows, so use the upper quartile, not the median.
    _, middle, upper_quartile = quantiles((sample.change for sample in samples), method="inclusive")
    return (upper_quartile > MIN_TOLERANCE or groups >= MANY_GROUPS) and middle <= SLOW_HOST_TYPICAL


def _failed_groups(samples: dict[int, Sample], steady: set[int], slow_hosts: set[Hashable]) -> set[Hashable]:
    """The groups with too many rows outside tolerance. On a slow host, most steady rows must be outside."""
    out: Counter[tuple[Hashable, bool]] = Counter()
    quiet: Counter[tuple[Hashable, bool]] = Counter()
    for index, sample in samples.items():
        on_slow_host = sample.host in slow_hosts
        if index in steady or not on_slow_host:
            out[sample.group, on_slow_host] += sample.is_out
            quiet[sample.group, on_slow_host] += not sample.is_noisy
    failed = set()
    for (group, on_slow_host), count in out.items():
        rows = quiet[group, on_slow_host]
        if _is_most(count, rows) if on_slow_host else count >= max(2, GROUP_SHARE * rows):
            failed.add(group)
    return failed


def _is_most(count: int, total: int) -> bool:
    """Whether the count is more than half of the total, and at least two."""
    return count >= 2 and 2 * count > total
