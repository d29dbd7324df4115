"""Everything that is known of one cell. `weigh` turns it into findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations

from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.measurements import Measurement
from bot.core.verdicts.trunk import Series, is_same_change

# A change is confirmed once this many executions show it.
AGREEING = 2
# A timing is out twice in a row by chance too often. So it takes three, unless two values differ by at
# most SAME_TIMING of how far they are outside the tolerance.
AGREEING_IN_NOISE = 3
SAME_TIMING = Decimal("0.05")


@dataclass(slots=True, eq=False)
class Evidence:
    baseline: str
    key: Key
    metric: str
    here: Sequence[Measurement]  # This commit's own, by job set, and newest first within each.
    flaky: FlakyList
    # Trunk's measurements, by the base that an execution tested. None if trunk was not asked.
    trunk: Mapping[str, Series] | None = None
    edits_cell: bool = False  # The pull request changed the expected value, so trunk excuses nothing.
    edits_flaky_list: bool = False

    def series_under(self, measurement: Measurement) -> Series:
        """Trunk's measurements around the base that this one tested."""
        return self.trunk.get(measurement.result.base, ()) if self.trunk else ()

    def trunk_has_shown(self, measurement: Measurement) -> bool:
        """Whether any of trunk's recent results has the same change."""
        points = self.series_under(measurement)
        return any(is_same_change(measurement, each) for point in points for each in point.measurements)

    def confirms(self, changed: Sequence[Measurement]) -> bool:
        """Whether so many executions show one change that no other result clears it."""
        ways = Counter((each.verdict, each.has_value or each.absent) for each in changed)
        if max(ways.values(), default=0) >= AGREEING_IN_NOISE:
            return True
        # A row with two speeds repeats its slow one closely, so a timing that trunk has had proves nothing.
        known = [m for m in changed if m.rule.is_measurement and m.has_value and self.trunk_has_shown(m)]
        pairs = combinations((each for each in changed if each not in known), AGREEING)
        return any(_are_one_change(*pair) for pair in pairs)


def _are_one_change(one: Measurement, other: Measurement) -> bool:
    """A status or count need only go the same way. Two timings must be too close for chance."""
    if one.verdict is not other.verdict:
        return False
    if not one.rule.is_measurement and one.has_value:
        return True
    if one.number is None or other.number is None or one.expected is None or not one.has_value:
        return one.outcome == other.outcome
    nearest = min(abs(number - Decimal(one.expected)) for number in (one.number, other.number))
    outside = max(nearest - one.rule.slack(one.expected), Decimal(0))
    return abs(one.number - other.number) <= SAME_TIMING * outside
