"""How a baseline's cells have moved on trunk: a step that lasts, a flake, or a flake adrift."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median, mode

from bot.core.ci.runs import Run
from bot.core.digests import digest_of
from bot.core.sweep.history import AS_EXPECTED, Observation, Timeline
from bot.core.sweep.trend import BLIP_RUNS, CLEAN_RUNS, LEAD, Trend, move_of, spells_of, streak_of, trend_of
from bot.core.verdicts.baselines import Cell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import WRITABLE, Verdict

_MEASURED = (Verdict.PASS, Verdict.FAIL, Verdict.IMPROVED)


@dataclass(frozen=True)
class LastingChange:
    """A cell that has left its baseline and stayed there."""

    finding: Finding
    runs: Sequence[Run]  # The first that showed it.
    before: Run | None  # The last that did not.
    since: Run  # The oldest of the newest runs that show it.
    share: tuple[int, int] | None = None  # If it goes on flaking: in how many runs it shows, of how many.
    is_settled: bool = True  # False for a regression that lasts, but not at one value.

    @property
    def id(self) -> str:
        finding = self.finding
        value = finding.verdict.name if finding.rule.is_measurement else finding.actual
        return digest_of(finding.cell, finding.expected, value)


@dataclass(frozen=True)
class FlakyCell:
    """A cell that goes back and forth and is not listed as flaky."""

    story: Sequence[Observation]

    @property
    def strays(self) -> list[Observation]:
        return [seen for seen in self.story if seen.value != AS_EXPECTED]

    @property
    def findings(self) -> list[Finding]:
        return [seen.finding for seen in self.strays if seen.finding]

    @property
    def since(self) -> Run:
        return self.strays[-1].run

    @property
    def id(self) -> str:
        return digest_of("flaky", self.findings[-1].cell)


@dataclass(frozen=True)
class WrongBaseline:
    """A flaky cell whose usual value is not its baseline, and is worse or in doubt. A person must say."""

    finding: Finding  # The newest that has the usual value.
    since: Run  # The oldest that was counted.


def classify(timeline: Timeline, agree: int) -> Iterator[LastingChange | FlakyCell | WrongBaseline]:
    for cell in sorted({(finding.key, finding.metric) for finding in timeline.findings() if finding.changed}):
        story = _without_edge_noise(_without_past_noise(timeline.story(cell)))
        if not story:
            yield from filter(None, [_still_worse(timeline, cell, agree)])
            continue
        values = [seen.value for seen in story]
        flapping, last = trend_of(values, agree) is Trend.FLAPPING, story[-1].finding
        measured = [seen for seen in story if seen.value is not Verdict.NO_RESULT]
        step = _lasting(story, agree)
        if flapping:
            flake = FlakyCell(story[_start_of_flapping(values) :])
            if any(not finding.flaky and finding.expected is not None for finding in flake.findings):
                yield flake
            # A row that comes and goes may still have one value whenever it is there.
            step = _lasting(measured, agree)
        flaking = flapping or (last and last.flaky)
        step = step or (_usual_gain(measured, agree) if flaking else _still_worse(timeline, cell, agree))
        if step:
            yield _apart_from_status(step, timeline) if step.finding.status_failed else step
        elif flaking:
            yield from _wrong_baseline(story[-CLEAN_RUNS:])


def _lasting(story: Sequence[Observation], agree: int) -> LastingChange | None:
    values = [seen.value for seen in story]
    last, streak = story[-1].finding, streak_of(values)
    if not (last and last.changed and trend_of(values, agree) is Trend.SETTLED):
        return None
    # A model known to flake must hold a new value as long as it would have to hold the old one.
    return None if last.flaky and streak < CLEAN_RUNS else _step(story, streak, agree)


def _still_worse(timeline: Timeline, cell: Cell, agree: int) -> LastingChange | None:
    """A regression does not go away by getting worse, or because a twin job is down."""
    story = timeline.story(cell, partial=True)
    fails = [seen.finding is not None and seen.finding.verdict is Verdict.FAIL for seen in story]
    last, streak = story[-1].finding if story else None, streak_of(fails)
    if not (last and fails[-1] and streak > agree and not last.flaky):
        return None
    return replace(_since(story, streak, last, agree), is_settled=False)


def _usual_gain(story: Sequence[Observation], agree: int) -> LastingChange | None:
    """The improvement of a cell that goes on flaking, and so may never hold one value for long."""
    gains = [seen for seen in story if seen.finding and seen.finding.verdict is Verdict.IMPROVED]
    if len(gains) < LEAD or not gains[-1].finding:
        return None
    rule, values = gains[-1].finding.rule, [seen.value for seen in story]
    if rule.is_measurement:
        # A gain and a flake beyond it have one verdict, and must be told apart.
        level = _median(gains[-2 * LEAD :])
        values = [
            level if seen.value is Verdict.IMPROVED and rule.agree([level, _actual(seen)]) else seen.value
            for seen in story
        ]
    move = move_of(values, AS_EXPECTED, agree)
    if not move:
        return None
    usual, start = move
    showing = [seen for seen, value in zip(story[start:], values[start:], strict=True) if value == usual]
    finding = showing[-1].finding
    if not finding or finding.verdict is not Verdict.IMPROVED or usual is Verdict.IMPROVED:
        return None
    if rule.is_measurement:
        finding = _with_actual(finding, _median(showing[:LEAD]))
    before = story[start - 1].run if start else None
    runs = [seen.run for seen in showing]
    return LastingChange(
        finding, runs[:agree], before, runs[-max(agree, LEAD)], (len(runs), len(story) - start)
    )


def _apart_from_status(step: LastingChange, timeline: Timeline) -> LastingChange:
    """A number that moved while the status stood still is no side effect of the model's failure."""
    around = [outcome for run, outcome in timeline.runs if run in (step.before, step.runs[0])]
    statuses = [
        {
            f.metric: f.actual
            for f in outcome.findings.values()
            if f.key == step.finding.key and f.rule.is_status
        }
        for outcome in around
    ]
    alone = len(statuses) == 2 and statuses[0] == statuses[1]
    return replace(step, finding=replace(step.finding, status_failed=not alone))


def _start_of_flapping(values: Sequence[Hashable]) -> int:
    """What a cell held before, and never again, is no part of its flake: no row yet, or an older count."""
    spells = spells_of(values)
    repeats = Counter(value for value, _ in spells)
    start = 0
    for index, (value, length) in enumerate(spells):
        if repeats[value] > 1 or (index and length <= BLIP_RUNS):
            break
        start += length
    return start


def _wrong_baseline(story: Sequence[Observation]) -> Iterator[WrongBaseline]:
    measured = [seen for seen in story if seen.finding and seen.value is not Verdict.NO_RESULT]
    tally = Counter(seen.value for seen in measured)
    for usual, runs in tally.most_common(1):
        finding = next(seen.finding for seen in reversed(measured) if seen.value == usual)
        if finding and finding.verdict in WRITABLE and runs > tally[AS_EXPECTED]:
            yield WrongBaseline(finding, story[0].run)


def _without_past_noise(story: list[Observation]) -> list[Observation]:
    """A level that a measurement has left may lie on the edge of today's tolerance. That was no flake."""
    kept: list[Observation] = []
    level: list[Observation] = []
    for seen in story:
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


def _without_edge_noise(story: list[Observation]) -> list[Observation]:
    """A measurement that has moved just past its tolerance still passes now and then. That is no flake."""
    strays = (index for index, seen in enumerate(story) if seen.value in (Verdict.FAIL, Verdict.IMPROVED))
    start = next(strays, len(story))
    findings = [seen.finding for seen in story[start:] if seen.finding]
    if not findings or any(f.verdict in (Verdict.NO_RESULT, Verdict.CONFLICT) for f in findings):
        return story
    rule, level = findings[0].rule, _median(story[start:])
    moved = rule.tolerance and rule.compare(findings[0].expected or "", level) is not Verdict.PASS
    if not moved or not all(rule.agree([level, finding.actual or ""]) for finding in findings):
        return story
    return story[:start] + [seen for seen in story[start:] if seen.value != AS_EXPECTED]


def _step(story: Sequence[Observation], streak: int, agree: int) -> LastingChange | None:
    newest, finding = story[-agree:], story[-1].finding
    assert finding is not None
    if finding.rule.is_measurement and finding.verdict in WRITABLE:
        rule, level = finding.rule, _median(newest)
        # Two moves the same way have one verdict, and only the second is the step.
        streak = streak_of([*(rule.agree([level, _actual(seen)]) for seen in story[-streak:]), True]) - 1
        if streak < agree:
            return None
        # The first runs' median stays the same from night to night, so the proposal does too.
        typical = _median(story[-streak:][:agree])
        if not all(rule.agree([typical, _actual(seen)]) for seen in newest):
            typical = level
        finding = _with_actual(finding, typical)
    return _since(story, streak, finding, agree)


def _since(story: Sequence[Observation], streak: int, finding: Finding, agree: int) -> LastingChange:
    """The step that began `streak` runs ago."""
    before = story[-streak - 1].run if streak < len(story) else None
    return LastingChange(
        finding, [seen.run for seen in story[-streak:][:agree]], before, story[-agree:][0].run
    )


def _with_actual(finding: Finding, actual: str) -> Finding:
    return replace(finding, actual=actual, readings=(replace(finding.readings[0], value=actual),))


def _actual(seen: Observation) -> str:
    assert seen.finding is not None and seen.finding.actual is not None
    return seen.finding.actual


def _median(story: Sequence[Observation]) -> str:
    return f"{median(Decimal(_actual(seen)) for seen in story):f}"
