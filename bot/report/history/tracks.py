"""One cell's history on trunk, as the page and the charts draw it: a value for each run, and the steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bot.core.ci.runs import Run
from bot.core.noise.learn import WINDOW
from bot.core.noise.segments import Segments, Step
from bot.core.noise.series import Series
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict

_WITHOUT_VALUE = (Verdict.NO_RESULT, Verdict.CONFLICT)


@dataclass(frozen=True)
class Track:
    newest: Finding  # It gives the name, the rule, the unit and the committed value.
    runs: Sequence[Run]  # Oldest first.
    values: Sequence[str | None]  # None where a run left no value, or values that disagree.
    steps: Sequence[Step]
    flakes: int  # Runs that differed only briefly.
    ends: tuple[str | None, str | None]  # If it has steps: the first level and the present one.


def track_of(found: Segments) -> Track:
    """The cell's track. That a new row began to report is no step."""
    seen, values = found.series.observations, _values(found.series)
    steps: list[Step] = []
    for step in found.steps:
        old, new = values[step.before] and step.old, values[step.at] and step.new
        if old != new and (old or steps):
            steps.append(step._replace(old=old, new=new))
    ends = (steps[0].old, steps[-1].new) if steps else (None, None)
    if steps and found.levels:
        # A level can drift between its steps.
        ends = found.series.level(found.levels[0][:WINDOW]), found.level
    return Track(found.series.newest, [each.run for each in seen], values, steps, found.strays, ends)


def _values(series: Series) -> list[str | None]:
    if series.numbers:
        return list(map(series.numbers.get, range(len(series.observations))))
    findings: Iterable[Finding | None] = (each.finding for each in series.observations)
    return [f.actual if f and f.verdict not in _WITHOUT_VALUE else None for f in findings]


def limits(finding: Finding) -> tuple[Decimal | None, Decimal | None] | None:
    """The lowest and highest value that pass, or None for an open side. A status or a count has none."""
    rule = finding.rule
    if rule.floor is not None:
        return rule.floor, None
    if rule.tolerance is None or finding.expected is None:
        return None
    expected = Decimal(finding.expected)
    low = expected - rule.slack(expected, better=rule.has_direction and not rule.higher_is_better)
    high = expected + rule.slack(expected, better=rule.has_direction and rule.higher_is_better)
    if rule.ratchet or not rule.has_direction:
        return low, high
    return (low, None) if rule.higher_is_better else (None, high)
