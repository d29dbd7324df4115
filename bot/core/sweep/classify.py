"""What the sweep makes of a cell's `segments`: a lasting change, a flake, noise, or drift."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.core.ci.runs import Run
from bot.core.digests import digest_of
from bot.core.noise.segments import DRIFT_RUNS, Segments, Spike, Step, segments
from bot.core.noise.series import AS_EXPECTED, Observation, has_auto_value, with_value
from bot.core.noise.trend import (
    CLEAN_RUNS,
    LEAD,
    Trend,
    new_usual_value,
    newest_streak,
    start_of_flapping,
    trend_of,
)
from bot.core.sweep.history import Timeline
from bot.core.sweep.tolerances import Retuning, retuning
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.baselines import Cell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import WRITABLE, Verdict


@dataclass(frozen=True)
class LastingChange:
    """A cell that has differed from its baseline for enough runs in a row to count as changed."""

    finding: Finding
    runs: Sequence[Run]  # The first runs that showed it.
    before: Run | None  # The last run that did not.
    since: Run  # The oldest run that was counted. If the cell was edited after it, nothing is proposed.
    share: tuple[int, int] | None = None  # If it is still flaky: in how many runs it shows, of how many.
    is_settled: bool = True  # False for a regression that lasts, but not at one value.
    steps: Sequence[Step] = ()  # For a regression: each step since the cell was last good, oldest first.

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
    pulls: Sequence[int] = ()  # If only pull requests showed it: their numbers.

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


@dataclass(frozen=True)
class Drift:
    """A measurement that still passes, but has used up much of its tolerance."""

    finding: Finding  # Its actual is trunk's present level.
    since: Run  # The oldest run that was counted.


Classified = LastingChange | FlakyCell | NoisyMeasurement | WrongBaseline | Drift | Retuning


def classify(timeline: Timeline, agree: int) -> Iterator[Classified]:
    """Classifies one baseline's cells. `agree` runs in a row must show a change."""
    unsettled = {change.finding.cell: change for change in _unsettled_regressions(timeline, agree)}
    for found in segments(timeline.series(_is_watched), agree):
        newest = found.series.newest
        flakes = list(_flaky_or_noisy(found))
        listed = (last := found.series.observations[-1].finding) is not None and last.flaky
        # Under `auto` a value that goes back and forth is noise, which the tolerance has to cover.
        is_flaky = listed or (_is_flapping(found.labels, agree) and not newest.rule.is_auto)
        fallback = unsettled.pop(newest.cell, None)
        change = _settled_change(found) or (_usual_gain(found) if is_flaky else fallback)
        item = change or (_wrong_baseline(found) if is_flaky else None) or _drift(found)
        # A model that crashes is quick, so a measurement's gain never counts while its status fails.
        if change and change.finding.status_failed and not newest.rule.is_measurement:
            item = _with_status_checked(change, timeline)
        # A metric that never blocks needs nobody's attention, but its value is kept current.
        if item and (newest.rule.blocks or item.finding.verdict in (Verdict.NEW, Verdict.IMPROVED)):
            yield item
        yield from filter(None, [*flakes, retuning(found, has_moved=item is not None)])
    yield from unsettled.values()


def _is_watched(finding: Finding) -> bool:
    rule = finding.rule
    if rule.blocks:
        return finding.changed or rule.tolerance is not None
    # A new row is written with all its metrics.
    return has_auto_value(finding) or finding.expected is None


def _is_flapping(labels: Sequence[Hashable], agree: int) -> bool:
    return bool(labels) and trend_of(labels, agree) is Trend.FLAPPING


def _flaky_or_noisy(found: Segments) -> Iterator[FlakyCell | NoisyMeasurement]:
    """A measurement is noisy and not flaky, because a flaky entry would excuse a real slowdown too.

    Only its absence can be flaky.
    """
    unlisted: dict[Hashable, Observation] = {}
    outside_tolerance = []
    for seen in found.flakes:
        finding = seen.finding
        if not finding or not finding.changed or finding.flaky or finding.expected is None:
            continue
        if finding.rule.is_measurement and finding.verdict is not Verdict.NO_RESULT:
            outside_tolerance.append(finding)
        else:
            unlisted[finding.absent, *(each.value for each in finding.deviating)] = seen
    if unlisted:
        yield FlakyCell(found.series.observations[start_of_flapping(found.labels) :], list(unlisted.values()))
    measured = [label for label in found.labels if label is not Verdict.NO_RESULT]
    if outside_tolerance and not outside_tolerance[0].rule.is_auto and _is_flapping(measured, found.agree):
        yield NoisyMeasurement(outside_tolerance[0])


def _measured(found: Segments) -> list[int]:
    return [place for place, label in enumerate(found.labels) if label is not Verdict.NO_RESULT]


def _settled_change(found: Segments) -> LastingChange | None:
    seen, agree = found.series.observations, found.agree
    # A row that comes and goes may still have one value whenever it is there.
    places = _measured(found) if _is_flapping(found.labels, agree) else list(range(len(seen)))
    labels = [found.labels[place] for place in places]
    if not labels or labels[-1] == AS_EXPECTED or isinstance(labels[-1], Spike):
        return None
    finding, showing = seen[places[-1]].finding, places[-newest_streak(labels) :]
    # A value that is listed as flaky must hold for as long as it takes to clear the entry.
    if (
        not finding
        or trend_of(labels, agree) is not Trend.SETTLED
        or (finding.flaky and len(showing) < CLEAN_RUNS)
    ):
        return None
    if showing[-1] in found.scaled:
        # Two moves in one direction have the same label. Only the runs at the newest level count.
        showing = [place for place in showing if place >= found.levels[-1][0]]
        showing = showing[next((i for i, p in enumerate(showing) if seen[p].value != AS_EXPECTED), 0) :]
        finding = _at_level(found, showing, agree)
    before = next((seen[place].run for place in reversed(places) if place < showing[0]), None)
    runs, steps = [seen[place].run for place in showing], reversed(found.steps)
    failing = list(takewhile(lambda step: _fails(finding, step.after), steps))
    return LastingChange(finding, runs[:agree], before, seen[places[-agree]].run, steps=failing[::-1])


def _fails(finding: Finding, value: str | None) -> bool:
    if finding.verdict is not Verdict.FAIL or not (finding.expected and value):
        return False
    is_comparable = finding.rule.is_status or parse_number(value) is not None
    return is_comparable and finding.rule.compare(finding.expected, value) is Verdict.FAIL


def _at_level(found: Segments, places: Sequence[int], count: int) -> Finding:
    """A finding that has the level of these runs, which all have one label."""
    verdict = found.labels[places[-1]]
    assert isinstance(verdict, Verdict)
    is_new = verdict is Verdict.NEW and found.series.newest.rule.is_auto
    finding = found.series.observations[places[-1]].finding or found.series.newest
    level = found.level if is_new else found.steady_level(places, count)
    counted = (found.series.observations[place] for place in places[-count:])
    failed = any(seen.finding and seen.finding.status_failed for seen in counted)
    return replace(with_value(finding, level), verdict=verdict, doubt=None, status_failed=failed)


def _unsettled_regressions(timeline: Timeline, agree: int) -> Iterator[LastingChange]:
    """Regressions that last without one stable value: they get worse, or another job set has gaps."""
    failing: set[Cell] = {(f.key, f.metric) for f in timeline.findings() if f.verdict is Verdict.FAIL}
    for cell in sorted(failing):
        seen = timeline.observations(cell, partial=True)
        fails = [each.finding is not None and each.finding.verdict is Verdict.FAIL for each in seen]
        newest, streak = seen[-1].finding if seen else None, newest_streak(fails)
        if newest and fails[-1] and streak > agree and newest.rule.blocks and not newest.flaky:
            before = seen[-streak - 1].run if streak < len(seen) else None
            runs = [each.run for each in seen[-streak:]]
            yield LastingChange(newest, runs[:agree], before, runs[-agree], is_settled=False)


def _usual_gain(found: Segments) -> LastingChange | None:
    """The improvement of a cell that is still flaky, and so may never hold one value for long."""
    seen, agree, places = found.series.observations, found.agree, _measured(found)
    gains = sum(each.finding is not None and each.finding.verdict is Verdict.IMPROVED for each in seen)
    move = gains >= LEAD and new_usual_value([found.labels[place] for place in places], AS_EXPECTED, agree)
    if not move or isinstance(move[0], Spike):
        return None
    usual, start = move
    showing = [place for place in places[start:] if found.labels[place] == usual]
    finding = _at_level(found, showing, LEAD) if showing[-1] in found.scaled else seen[showing[-1]].finding
    if not finding or finding.verdict is not Verdict.IMPROVED:
        return None
    runs, before = [seen[place].run for place in showing], seen[places[start - 1]].run if start else None
    return LastingChange(
        finding, runs[:agree], before, runs[-max(agree, LEAD)], (len(runs), len(places) - start)
    )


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


def _wrong_baseline(found: Segments) -> WrongBaseline | None:
    recent = found.series.observations[-CLEAN_RUNS:]
    measured = [seen for seen in recent if seen.finding and seen.value is not Verdict.NO_RESULT]
    tally = Counter(seen.value for seen in measured)
    for usual, runs in tally.most_common(1):
        finding = next(seen.finding for seen in reversed(measured) if seen.value == usual)
        if finding and finding.verdict in WRITABLE and runs > tally[AS_EXPECTED]:
            return WrongBaseline(finding, recent[0].run)
    return None


def _drift(found: Segments) -> Drift | None:
    if found.drift is None:
        return None
    finding = replace(with_value(found.series.newest, found.drift), verdict=Verdict.PASS, doubt=None)
    return Drift(replace(finding, has_drifted=True), found.series.observations[-DRIFT_RUNS].run)
