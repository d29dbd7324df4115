"""Everything that is known of one cell. `weigh` turns it into findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.measurements import Measurement
from bot.core.verdicts.trunk import Series, is_same_change

# A change is agreed once this many executions have one value, or a status or count that went the same way.
AGREEING = 2
# A timing, or a value that trunk has shown lately, is off twice in a row by chance too often.
AGREEING_IN_NOISE = 3


@dataclass(slots=True, eq=False)
class Evidence:
    baseline: str
    key: Key
    metric: str
    here: Sequence[Measurement]  # By job set, and newest first within each.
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

    def is_agreed(self, changed: Sequence[Measurement]) -> bool:
        """Whether so many executions show one change that no other result clears it."""
        same_value = max(Counter((each.verdict, each.outcome) for each in changed).values())
        same_way = max(Counter(each.verdict for each in changed if each.has_value).values(), default=0)
        if max(same_value, same_way) >= AGREEING_IN_NOISE:
            return True
        agreeing = same_value if changed[0].rule.is_measurement else max(same_value, same_way)
        return agreeing >= AGREEING and not self.trunk_has_shown(changed[0])
