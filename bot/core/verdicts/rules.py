"""How one cell is compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from bot.core.config.benchmarks import MetricSettings
from bot.core.tables.numbers import Tolerance
from bot.core.tables.reader import Cells


class Verdict(StrEnum):
    """Worst first."""

    FAIL = "FAIL"
    CONFLICT = "CONFLICT"
    NO_RESULT = "NO_RESULT"
    NEW = "NEW"
    IMPROVED = "IMPROVED"
    SKIPPED = "SKIPPED"
    XFAIL = "XFAIL"
    PASS = "PASS"


QUIET = frozenset({Verdict.PASS, Verdict.XFAIL, Verdict.SKIPPED})
WRITABLE = frozenset({Verdict.FAIL, Verdict.IMPROVED, Verdict.NEW})


@dataclass(frozen=True, slots=True)
class Rule:
    """A metric as it applies to one model on one platform."""

    good: tuple[str, ...] = ()
    higher_is_better: bool = False
    tolerance: Tolerance | None = None
    ratchet: bool = True
    floor: Decimal | None = None
    digits: int | None = None

    @property
    def is_status(self) -> bool:
        return bool(self.good)

    @property
    def is_measurement(self) -> bool:
        return self.tolerance is not None or self.floor is not None

    def compare(self, expected: str, actual: str) -> Verdict:
        if self.is_status:
            if actual in self.good:
                return Verdict.PASS if actual == expected else Verdict.IMPROVED
            return Verdict.XFAIL if actual == expected else Verdict.FAIL
        if actual == expected:
            return Verdict.PASS
        before, now = Decimal(expected), Decimal(actual)
        if abs(now - before) <= self.slack(before):
            return Verdict.PASS
        if (now > before) != self.higher_is_better:
            return Verdict.FAIL
        return Verdict.IMPROVED if self.ratchet and self.floor is None else Verdict.PASS

    def agree(self, values: Sequence[str]) -> bool:
        """Whether the values are the same, or for a measurement within tolerance of each other."""
        if self.is_status:
            return len(set(values)) == 1
        numbers = [Decimal(value) for value in values]
        low, high = min(numbers), max(numbers)
        # A floor has no tolerance: any two values on the same side of it tell the same story.
        return self.floor is not None or high - low <= max(self.slack(low), self.slack(high))

    def slack(self, value: Decimal | str) -> Decimal:
        return self.tolerance.around(Decimal(value)) if self.tolerance else Decimal(0)


def rule_for(metric: MetricSettings, platform: str, model: str, row: Cells | None) -> Rule:
    """The rule for one cell. The row's own tolerance comes first, then the last override that matches."""
    own = row.get(metric.tolerance_column.casefold()) if row and metric.tolerance_column else None
    tolerance, floor = metric.tolerance, metric.floor
    for override in metric.overrides:
        if fnmatchcase(platform, override.platform) and fnmatchcase(model, override.model):
            tolerance, floor = override.tolerance, override.floor
    higher = metric.better == "higher"
    return _shared_rule(
        metric.good, higher, own or tolerance, bool(own), metric.ratchet, floor, metric.digits
    )


@lru_cache(maxsize=4096)
def _shared_rule(
    good: tuple[str, ...],
    higher_is_better: bool,
    tolerance: str | None,
    is_fraction: bool,
    ratchet: bool,
    floor: Decimal | None,
    digits: int | None,
) -> Rule:
    """Cached, because thousands of cells have the same rule."""
    margin = Tolerance.parse(tolerance or "", fraction=is_fraction)
    return Rule(good, higher_is_better, margin, ratchet, floor, digits)
