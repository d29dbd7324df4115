"""Classifies a cell as changed for good, flaky, noisy, or flaky around a wrong baseline.

`trend.trend_of` decides when a change has lasted. For `tolerance: auto`, `timings` does.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median, mode

from bot.core.ci.runs import Run
from bot.core.digests import digest_of
from bot.core.noise.series import has_auto_value
from bot.core.sweep.history import AS_EXPECTED, Observation, Timeline
from bot.core.sweep.trend import (
    BLIP_RUNS,
    CLEAN_RUNS,
    LEAD,
    Trend,
    new_usual_value,
    newest_streak,
    streaks_of,
    trend_of,
)
from bot.core.verdicts.baselines import Cell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import deviating
from bot.core.verdicts.rules import WRITABLE, Verdict

_MEASURED = (Verdict.PASS, Verdict.FAIL, Verdict.IMPROVED)


@dataclass(frozen=True)
class LastingChange:
    """A cell that has differed from its baseline for enough runs in a row to count as changed."""

    finding: Finding
    runs: Sequence[Run]  # The first runs that showed it.
    before: Run | None  # The last run that did not.
    since: Run  # The oldest run that was counted. If the cell was edited after it, nothing is proposed.
    share: tuple[int, int] | None = (
        None  # If the cell is still flaky: in how many runs it shows, of how many.
    )
    is_settled: bool = True  # False for a regression that lasts, but not at one value.

    @property
    def id(self) -> str:
        """The same from night to night, so that a rejected proposal is recognised."""
        finding = self.finding
        value = finding.verdict.name if finding.rule.is_measurement else finding.actual
        return digest_of(finding.cell, finding.expected, value)


@dataclass(frozen=True)
class FlakyCell:
    """A cell that goes back and forth between values that no flaky entry excuses."""

    observations: Sequence[Observation]
    unlisted: Sequence[Observation]  # For each such value, the newest run in which it came and went.

    @property
    def deviations(self) -> list[Observation]:
        """The runs that differ from the baseline."""
        return [seen for seen in self.observations if seen.value != AS_EXPECTED]

    @property
    def findings(self) -> list[Finding]:
        """What a flaky entry has to excuse."""
        return [seen.finding for seen in self.unlisted if seen.finding]

    @property
    def id(self) -> str:
        """The same from night to night, so that a rejected proposal is recognised."""
        return digest_of("flaky", self.findings[-1].cell)


@dataclass(frozen=True)
class NoisyMeasurement:
    """A measurement that keeps leaving its tolerance and coming back. It needs a better tolerance."""

    finding: Finding  # The first one outside the tolerance.


@dataclass(frozen=True)
class WrongBaseline:
    """A flaky cell that usually differs from its baseline, but not clearly for the better."""

    finding: Finding  # The newest that has the usual value.
    since: Run  # The oldest run that was counted.


Classified = LastingChange | FlakyCell | NoisyMeasurement | WrongBaseline


def classify(timeline: Timeline, agree: int) -> Iterator[Classified]:
    """Classifies each cell that differed from its baseline. `agree` runs in a row must show a change."""
    # A metric that never blocks needs nobody's attention, but a new row is written with all its metrics.
    changed = (f for f in timeline.findings() if f.changed and (f.rule.blocks or f.expected is None))
    # The values of cells under `auto` are for `sweep.timings`. Only their absence is classified here.
    for cell in sorted({(finding.key, finding.metric) for finding in changed if not has_auto_value(finding)}):
        for item in _classify_cell(timeline, cell, agree):
            if isinstance(item, FlakyCell) or not has_auto_value(item.finding):
                yield item


def _classify_cell(timeline: Timeline, cell: Cell, agree: int) -> Iterator[Classified]:
    observations = _without_edge_noise(_without_past_noise(timeline.observations(cell)))
    measured = [seen for seen in observations if seen.value is not Verdict.NO_RESULT]
    newest = observations[-1].finding if observations else None
    flapping = _is_flapping(observations, agree)
    if flapping:
        yield from _flaky_or_noisy(observations, measured, agree)
    is_flaky = flapping or bool(newest and newest.flaky)
    # A row that comes and goes may still have one value whenever it is there.
    change = _settled_change(measured if flapping else observations, agree)
    if change is None:
        change = _usual_gain(measured, agree) if is_flaky else _unsettled_regression(timeline, cell, agree)
    if change:
        yield _with_status_checked(change, timeline) if change.finding.status_failed else change
    elif is_flaky:
        yield from _wrong_baseline(observations[-CLEAN_RUNS:])


def _is_flapping(observations: Sequence[Observation], agree: int) -> bool:
    return bool(observations) and trend_of([seen.value for seen in observations], agree) is Trend.FLAPPING


def _flaky_or_noisy(
    observations: Sequence[Observation], measured: Sequence[Observation], agree: int
) -> Iterator[FlakyCell | NoisyMeasurement]:
    """Classifies a cell that goes back and forth.

    A measurement is noisy and not flaky, because a flaky entry would excuse a real slowdown too. Only its
    absence can be flaky.
    """
    observations = observations[_start_of_flapping([seen.value for seen in observations]) :]
    # The newest value may be a change that lasts, so only runs before its streak count.
    ended = observations[: -newest_streak([seen.value for seen in observations])]
    unlisted: dict[Hashable, Observation] = {}
    outside_tolerance = []
    for seen in ended:
        finding = seen.finding
        if not finding or not finding.changed or finding.flaky or finding.expected is None:
            continue
        if finding.rule.is_measurement and finding.verdict is not Verdict.NO_RESULT:
            outside_tolerance.append(finding)
        else:
            unlisted[finding.absent, *(reading.value for reading in deviating(finding))] = seen
    if unlisted:
        yield FlakyCell(observations, list(unlisted.values()))
    if outside_tolerance and _is_flapping(measured, agree):
        yield NoisyMeasurement(outside_tolerance[0])


def _settled_change(observations: Sequence[Observation], agree: int) -> LastingChange | None:
    values = [seen.value for seen in observations]
    newest, streak = observations[-1].finding if observations else None, newest_streak(values)
    if not (newest and newest.changed and trend_of(values, agree) is Trend.SETTLED):
        return None
    # A value that is listed as flaky must hold for as long as it takes to clear the entry.
    if newest.flaky and streak < CLEAN_RUNS:
        return None
    if newest.rule.is_measurement and newest.verdict in WRITABLE:
        return _settled_measurement(observations, streak, newest, agree)
    return _change(observations, streak, newest, agree)


def _settled_measurement(
    observations: Sequence[Observation], streak: int, finding: Finding, agree: int
) -> LastingChange | None:
    rule, newest = finding.rule, observations[-agree:]
    level = _median(newest)
    # Two moves in one direction have the same verdict. Only the runs at the newest level count.
    at_level = [rule.agree([level, _actual(seen)]) for seen in observations[-streak:]]
    streak = newest_streak(at_level) if at_level[-1] else 0
    if streak < agree:
        return None
    # The first runs' median stays the same from night to night, so the proposal does too.
    value = _median(observations[-streak:][:agree])
    if not all(rule.agree([value, _actual(seen)]) for seen in newest):
        value = level
    return _change(observations, streak, _with_actual(finding, value), agree)


def _unsettled_regression(timeline: Timeline, cell: Cell, agree: int) -> LastingChange | None:
    """A regression that lasts without one stable value: it gets worse, or another job set has gaps."""
    observations = timeline.observations(cell, partial=True)
    fails = [seen.finding is not None and seen.finding.verdict is Verdict.FAIL for seen in observations]
    newest, streak = observations[-1].finding if observations else None, newest_streak(fails)
    if not (newest and fails[-1] and streak > agree and not newest.flaky):
        return None
    return replace(_change(observations, streak, newest, agree), is_settled=False)


def _usual_gain(observations: Sequence[Observation], agree: int) -> LastingChange | None:
    """The improvement of a cell that is still flaky, and so may never hold one value for long."""
    gains = [seen for seen in observations if seen.finding and seen.finding.verdict is Verdict.IMPROVED]
    if len(gains) < LEAD or not gains[-1].finding:
        return None
    rule, values = gains[-1].finding.rule, [seen.value for seen in observations]
    if rule.is_measurement:
        # A gain and a spike beyond it have the same verdict, and must be told apart.
        level = _median(gains[-2 * LEAD :])
        values = [
            level if seen.value is Verdict.IMPROVED and rule.agree([level, _actual(seen)]) else seen.value
            for seen in observations
        ]
    move = new_usual_value(values, AS_EXPECTED, agree)
    if not move:
        return None
    usual, start = move
    since = observations[start:]
    showing = [seen for seen, value in zip(since, values[start:], strict=True) if value == usual]
    finding = showing[-1].finding
    if not finding or finding.verdict is not Verdict.IMPROVED or usual is Verdict.IMPROVED:
        return None
    if rule.is_measurement:
        finding = _with_actual(finding, _median(showing[:LEAD]))
    before = observations[start - 1].run if start else None
    runs = [seen.run for seen in showing]
    return LastingChange(finding, runs[:agree], before, runs[-max(agree, LEAD)], (len(runs), len(since)))


def _with_status_checked(change: LastingChange, timeline: Timeline) -> LastingChange:
    """Keeps `status_failed` on a number only if the model's status changed in the same run."""
    around = [judged for run, judged in timeline.runs if run in (change.before, change.runs[0])]
    key = change.finding.key
    statuses = [
        {f.metric: f.actual for f in judged.findings.values() if f.key == key and f.rule.is_status}
        for judged in around
    ]
    moved_alone = len(statuses) == 2 and statuses[0] == statuses[1]
    return replace(change, finding=replace(change.finding, status_failed=not moved_alone))


def _start_of_flapping(values: Sequence[Hashable]) -> int:
    """The index where going back and forth begins. It skips early values that never came back."""
    streaks = streaks_of(values)
    repeats = Counter(streak.value for streak in streaks)
    start = 0
    for index, (value, runs) in enumerate(streaks):
        if repeats[value] > 1 or (index and runs <= BLIP_RUNS):
            break
        start += runs
    return start


def _wrong_baseline(observations: Sequence[Observation]) -> Iterator[WrongBaseline]:
    measured = [seen for seen in observations if seen.finding and seen.value is not Verdict.NO_RESULT]
    tally = Counter(seen.value for seen in measured)
    for usual, runs in tally.most_common(1):
        finding = next(seen.finding for seen in reversed(measured) if seen.value == usual)
        if finding and finding.verdict in WRITABLE and runs > tally[AS_EXPECTED]:
            yield WrongBaseline(finding, observations[0].run)


def _without_past_noise(observations: list[Observation]) -> list[Observation]:
    """Keeps only the usual verdict of each earlier level, which may be right at today's tolerance limit."""
    kept: list[Observation] = []
    level: list[Observation] = []
    for seen in observations:
        finding = seen.finding
        is_measured = finding and finding.rule.tolerance and finding.verdict in _MEASURED
        if not (finding and is_measured):
            kept += [*level, seen]
            level = []
        elif finding.rule.agree([_actual(each) for each in (*level, seen)]):
            level.append(seen)
        else:
            usual = mode(each.value for each in level)
            kept += [each for each in level if each.value == usual]
            level = [seen]
    return kept + level


def _without_edge_noise(observations: list[Observation]) -> list[Observation]:
    """Drops the occasional passes of a measurement that has moved just past its tolerance."""
    outside = (i for i, seen in enumerate(observations) if seen.value in (Verdict.FAIL, Verdict.IMPROVED))
    start = next(outside, len(observations))
    earlier, since = observations[:start], observations[start:]
    findings = [seen.finding for seen in since if seen.finding]
    if not findings or any(f.verdict in (Verdict.NO_RESULT, Verdict.CONFLICT) for f in findings):
        return observations
    rule, level = findings[0].rule, _median(since)
    moved = rule.tolerance and rule.compare(findings[0].expected or "", level) is not Verdict.PASS
    if not moved or not all(rule.agree([level, finding.actual or ""]) for finding in findings):
        return observations
    return earlier + [seen for seen in since if seen.value != AS_EXPECTED]


def _change(observations: Sequence[Observation], streak: int, finding: Finding, agree: int) -> LastingChange:
    """The change that began `streak` runs ago."""
    before = observations[-streak - 1].run if streak < len(observations) else None
    first_runs = [seen.run for seen in observations[-streak:][:agree]]
    return LastingChange(finding, first_runs, before, observations[-agree:][0].run)


def _with_actual(finding: Finding, actual: str) -> Finding:
    return replace(finding, actual=actual, readings=(replace(finding.readings[0], value=actual),))


def _actual(seen: Observation) -> str:
    assert seen.finding is not None and seen.finding.actual is not None
    return seen.finding.actual


def _median(observations: Sequence[Observation]) -> str:
    return f"{median(Decimal(_actual(seen)) for seen in observations):f}"
