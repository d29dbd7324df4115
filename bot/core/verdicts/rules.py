"""How one cell is compared."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache

from bot.core.config.benchmarks import MetricSettings, Override
from bot.core.config.feeds import Feed, Metric
from bot.core.config.globs import matches_glob
from bot.core.config.where import selects
from bot.core.tables.numbers import Tolerance
from bot.core.tables.reader import Cells, Key


class Verdict(StrEnum):
    """The result of comparing one cell. The worst comes first."""

    FAIL = "FAIL"
    CONFLICT = "CONFLICT"
    NO_RESULT = "NO_RESULT"
    NEW = "NEW"
    UNSURE = "UNSURE"  # Only under `tolerance: auto`: outside the tolerance, but noise could explain it.
    IMPROVED = "IMPROVED"
    SKIPPED = "SKIPPED"
    XFAIL = "XFAIL"
    PASS = "PASS"


QUIET = frozenset({Verdict.PASS, Verdict.XFAIL, Verdict.SKIPPED})
WRITABLE = frozenset({Verdict.FAIL, Verdict.IMPROVED, Verdict.NEW, Verdict.UNSURE})
OUTSIDE = frozenset({Verdict.FAIL, Verdict.UNSURE})
MEASURED = OUTSIDE | {Verdict.PASS, Verdict.IMPROVED}

# Under `tolerance: auto`, a row's tolerance until its own is learnt.
FIRST_TOLERANCE = Tolerance(fraction=Decimal("0.05"))
# Under `auto`, a value that is this many times as good may come from a benchmark that skips its work.
TOO_GOOD = 2


@dataclass(frozen=True, slots=True)
class Rule:
    """A metric as it applies to one model on one platform."""

    good: tuple[str, ...] = ()
    higher_is_better: bool = False
    tolerance: Tolerance | None = None
    ratchet: bool = True
    floor: Decimal | None = None
    digits: int | None = None
    better_tolerance: Tolerance | None = None  # Set only if it differs from `tolerance`.
    blocks: bool = True
    is_auto: bool = False
    is_learnt: bool = False  # With `is_auto`: the baseline holds a tolerance for this row.
    has_direction: bool = True  # False under `better: unknown`, where a move either way is worse.

    @property
    def is_status(self) -> bool:
        return bool(self.good)

    @property
    def is_measurement(self) -> bool:
        """Whether it is an inexact number, such as a timing, as opposed to a status or a count."""
        return self.tolerance is not None or self.floor is not None

    @property
    def exact(self) -> "Rule":
        """The same direction or good statuses, with no allowance: any move is worse or better."""
        return Rule(self.good, self.higher_is_better, has_direction=self.has_direction)

    def compare(self, expected: str, actual: str) -> Verdict:
        """The verdict on an actual value."""
        if self.is_status:
            is_same = actual.casefold() == expected.casefold()
            if is_among(actual, self.good):
                return Verdict.PASS if is_same else Verdict.IMPROVED
            return Verdict.XFAIL if is_same else Verdict.FAIL
        if actual == expected:
            return Verdict.PASS
        before, now = Decimal(expected), Decimal(actual)
        is_better = self.has_direction and (now > before) == self.higher_is_better
        if abs(now - before) <= self.slack(before, better=is_better):
            return Verdict.PASS
        if not is_better:
            return Verdict.FAIL
        return Verdict.IMPROVED if self.ratchet and self.floor is None else Verdict.PASS

    def agree(self, values: Sequence[str]) -> bool:
        """Whether the values are the same, or for a measurement within tolerance of each other."""
        if self.is_status:
            return len(set(map(str.casefold, values))) == 1
        numbers = [Decimal(value) for value in values]
        low, high = min(numbers), max(numbers)
        # A floor has no tolerance: values on the same side of it count as equal.
        return self.floor is not None or high - low <= max(self.slack(low), self.slack(high))

    def is_close_to_trunk(self, expected: str, trunk: str, actual: str) -> bool:
        """Whether a measurement has moved from the baseline the same way as trunk's, and no further.

        It may go further than trunk by half the tolerance, whether or not trunk's own value passes.
        A gain must also be about as large as trunk's: a smaller one is a loss against trunk.
        """
        start, theirs, ours = Decimal(expected), Decimal(trunk), Decimal(actual)
        if (theirs - start) * (ours - start) <= 0:
            return False
        is_better = self.has_direction and (ours > start) == self.higher_is_better
        if abs(ours - start) <= abs(theirs - start):
            return (self.has_direction and not is_better) or self.agree([trunk, actual])
        return 2 * abs(ours - theirs) <= self.slack(theirs, better=is_better)

    def is_too_good(self, start: Decimal, now: Decimal) -> bool:
        """Whether a gain is suspicious. In a very noisy row it must also be twice as large as the noise."""
        worst = 1 - self.slack("1") if self.higher_is_better else 1 / (1 + self.slack("1"))
        factor = max(Decimal(TOO_GOOD), 1 / worst**2 if worst > 0 else Decimal(0))
        return start > 0 and (now >= factor * start if self.higher_is_better else factor * now <= start)

    def slack(self, value: Decimal | str, *, better: bool = False) -> Decimal:
        """How much worse than this value another may be and still pass. With `better`, how much better."""
        tolerance = (better and self.better_tolerance) or self.tolerance
        return tolerance.around(Decimal(value)) if tolerance else Decimal(0)


def is_among(status: str, statuses: Collection[str]) -> bool:
    """Whether a status is one of these. Its case does not matter: `PASS` is `pass`."""
    return status in statuses or status.casefold() in map(str.casefold, statuses)


def rule_for(feed: Feed, metric: Metric, key: Key, row: Cells | None) -> Rule:
    """The rule for one cell, given the baseline's row if there is one."""
    column = metric.tolerance_column
    own = row.get(column) if row and column else None
    return rule_with(metric.settings, overrides_for(feed, metric, key), own)


def overrides_for(feed: Feed, metric: Metric, key: Key) -> list[Override]:
    """The metric's overrides that match this row, in the config's order."""
    return [each for each in metric.settings.overrides if _applies(each, feed, key)]


def _applies(override: Override, feed: Feed, key: Key) -> bool:
    if not matches_glob(feed.platform, override.platform) or not matches_glob(key[0], override.model):
        return False
    return selects(override.where, dict(zip(map(str.casefold, feed.benchmark.key), key, strict=True)))


def rule_with(settings: MetricSettings, overrides: Iterable[Override], own: str | None = None) -> Rule:
    """The metric's rule under these overrides. A row's own tolerance comes before all of them."""
    limits, floor, better = settings.tolerance, settings.floor, settings.better
    for override in overrides:
        limits = override.tolerance or limits
        floor = floor if override.floor is None else override.floor
        better = override.better or better
    is_auto = limits is not None and limits.is_auto
    in_percent = settings.tolerance_as == "percent"
    worse: Tolerance | None
    if is_auto:
        worse, gain = _learnt_tolerances(own, in_percent, better == "higher")
    elif own and settings.tolerance_column:
        worse, gain = Tolerance.parse_cell(own, in_percent=in_percent), None
    else:
        worse, gain = _tolerances(limits.worse, limits.better) if limits else (None, None)
    has_direction = better != "unknown"
    # Noise excuses timings only, and a number without a direction may be a score.
    is_auto &= has_direction
    return _shared_rule(
        settings.good,
        better == "higher",
        worse,
        settings.ratchet,
        floor,
        settings.digits,
        gain,
        settings.blocks,
        is_auto,
        is_auto and bool(own),
        has_direction,
    )


@lru_cache(maxsize=4096)
def _learnt_tolerances(
    cell: str | None, in_percent: bool, higher: bool
) -> tuple[Tolerance, Tolerance | None]:
    """A row's tolerances for worse and better values. If it may take twice as long, it may take half."""
    worse = Tolerance.parse_cell(cell or "", in_percent=in_percent) or FIRST_TOLERANCE
    share, least = worse.around(Decimal(1)), FIRST_TOLERANCE.around(Decimal(1))
    if share <= least or (higher and share >= 1):
        return worse, None
    gain = share / (1 - share) if higher else share / (1 + share)
    return worse, Tolerance(fraction=round(gain, 2))


@lru_cache(maxsize=4096)
def _tolerances(worse: tuple[str, ...], better: tuple[str, ...]) -> tuple[Tolerance | None, Tolerance | None]:
    return Tolerance.widest(worse), None if better == worse else Tolerance.widest(better)


# Thousands of cells have the same rule.
_shared_rule = lru_cache(maxsize=4096)(Rule)
