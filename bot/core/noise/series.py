"""One cell's measurements over several runs."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from math import ceil, expm1
from statistics import median
from typing import NamedTuple

from bot.core.ci.results import Result
from bot.core.ci.runs import Run
from bot.core.tables.numbers import parse_number
from bot.core.tables.units import convert
from bot.core.update.rewrite import SideCell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import MEASURED, Rule, Verdict

AS_EXPECTED = "as expected"
_WITH_VALUE = MEASURED | {Verdict.NEW}


class Observation(NamedTuple):
    """What one run showed for one cell."""

    run: Run
    finding: Finding | None  # None for a model that was neither expected nor there.

    @property
    def actual(self) -> str | None:
        return self.finding.actual if self.finding else None

    @property
    def value(self) -> Hashable:
        """A key that is equal for runs with the same result. For a measurement it is only the verdict."""
        finding = self.finding
        if finding is None or not finding.changed:
            return AS_EXPECTED
        if finding.verdict in (Verdict.NO_RESULT, Verdict.CONFLICT) or finding.rule.is_measurement:
            return finding.verdict
        # In a tuple, so that no status can equal AS_EXPECTED or a verdict.
        return (finding.actual if finding.rule.is_status else Decimal(finding.actual or 0),)


class Series:
    """One cell's observations, oldest first. At least one has a finding."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self.observations = observations
        found = [(place, seen.finding) for place, seen in enumerate(observations) if seen.finding]
        valued = [(place, finding) for place, finding in found if finding.verdict in _WITH_VALUE]
        _, self.newest = (valued or found)[-1]  # The newest finding that has a value, if any has.
        unit = self.newest.unit
        texts = (
            (place, f.actual if f.unit == unit else convert(f.actual or "", f.unit, unit))
            for place, f in (valued if self.newest.rule.tolerance else ())
        )
        # For a cell with a tolerance: each number by its place in `observations`, in the newest one's unit.
        self.numbers = {place: text for place, text in texts if text}

    def level(self, places: Iterable[int]) -> str:
        """The median of the numbers at these places."""
        return f"{median(Decimal(self.numbers[place]) for place in places):f}"


def has_auto_value(finding: Finding) -> bool:
    """Whether this is a number that was measured for a cell under `tolerance: auto`."""
    return finding.rule.is_auto and finding.verdict in _WITH_VALUE


def devices_of(results: Iterable[Result]) -> frozenset[str]:
    """The devices that these results name. It is empty without `hardware` in the config."""
    return frozenset(
        row.cells.get(hardware.casefold(), "")
        for result in results
        if (hardware := result.feed.benchmark.hardware)
        for row in result.actual.rows
    )


def with_value(finding: Finding, value: str) -> Finding:
    """The finding as if this value had been measured."""
    return replace(
        finding, actual=value, deciding=(replace(finding.first, value=value, number=parse_number(value)),)
    )


def tolerance_text(rule: Rule, tolerance: float) -> str:
    """A learnt tolerance as the baseline holds it: a share of the value, rounded up to a whole percent."""
    share = -expm1(-tolerance) if rule.higher_is_better else expm1(tolerance)
    return f"{ceil(round(share * 100, 6))}%"


def tolerance_cell(finding: Finding, text: str) -> SideCell:
    """The cell beside the finding's value that holds its tolerance."""
    metric = next(m for m in finding.feed.metrics if m.column == finding.metric)
    return SideCell(finding, metric.settings.tolerance_title(metric.title) or "", text)
