"""Everything that is known of one cell. `weigh` turns it into findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.core.flaky.lists import FlakyList
from bot.core.tables.reader import Key
from bot.core.verdicts.measurements import Measurement
from bot.core.verdicts.trunk import Series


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
