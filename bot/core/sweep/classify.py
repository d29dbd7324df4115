"""What the sweep makes of a cell's `segments`: a lasting change, a flake, noise, or drift."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from bot.core.ci.runs import Run
from bot.core.noise.segments import DRIFT_RUNS, Segments, Spike, segments
from bot.core.noise.series import AS_EXPECTED, has_auto_value, with_value
from bot.core.noise.trend import (
    CLEAN_RUNS,
    LEAD,
    Trend,
    new_usual_value,
    newest_streak,
    start_of_flapping,
    trend_of,
)
from bot.core.sweep.failing import unexplained_failures
from bot.core.sweep.history import Timeline
from bot.core.sweep.items import Drift, Flake, Item, LastingChange, Noisy, Regression, WrongBaseline
from bot.core.sweep.tolerances import retuning
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import WRITABLE, Rule, Verdict


def classify(timeline: Timeline, agree: int) -> list[Item]:
    """What one baseline's cells show. `agree` runs in a row must show a change."""
    items: list[Item | None] = []
    for found in segments(timeline.series(_is_watched), agree):
        move = _move(found, timeline)
        # A metric that never blocks needs nobody's attention, but its value is kept current.
        if move and (found.rule.blocks or move.finding.verdict in (Verdict.NEW, Verdict.IMPROVED)):
            items.append(move)
        items += [*_flaky_or_noisy(found), retuning(found, has_moved=move is not None)]
    known = list(filter(None, items))
    return [*known, *unexplained_failures(timeline, known, agree)]


def _move(found: Segments, timeline: Timeline) -> Item | None:
    """How the cell's usual value has left its baseline, if it has."""
    last = found.series.observations[-1].finding
    # Under `auto` a value that goes back and forth is noise, which the tolerance has to cover.
    is_flaky = (last and last.flaky) or (_is_flapping(found.labels, found.agree) and not found.rule.is_auto)
    if change := _settled_change(found) or (_usual_gain(found) if is_flaky else None):
        return _with_status_checked(change, timeline)
    return (_wrong_baseline(found) if is_flaky else None) or _drift(found)


def _is_watched(finding: Finding) -> bool:
    rule = finding.rule
    if rule.blocks:
        return finding.changed or rule.tolerance is not None
    # A new row is written with all its metrics.
    return has_auto_value(finding) or finding.expected is None


def _is_flapping(labels: Sequence[Hashable], agree: int) -> bool:
    return bool(labels) and trend_of(labels, agree) is Trend.FLAPPING


def _flaky_or_noisy(found: Segments) -> Iterator[Flake | Noisy]:
    """A measurement is noisy and not flaky, because a flaky entry would excuse a real slowdown too.

    Only its absence can be flaky.
    """
    unlisted: dict[Hashable, tuple[Finding, Run]] = {}  # For each value, the newest run that had it.
    outside_tolerance = []
    for seen in found.flakes:
        finding = seen.finding
        if not finding or not finding.changed or finding.flaky or finding.expected is None:
            continue
        if finding.rule.is_measurement and finding.verdict is not Verdict.NO_RESULT:
            outside_tolerance.append(finding)
        else:
            unlisted[finding.absent, *(each.value for each in finding.deviating)] = finding, seen.run
    for finding, run in unlisted.values():
        yield Flake(finding, run, found.series.observations[start_of_flapping(found.labels) :])
    measured = [label for label in found.labels if label is not Verdict.NO_RESULT]
    if outside_tolerance and not found.rule.is_auto and _is_flapping(measured, found.agree):
        yield Noisy(outside_tolerance[0], None)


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
    if not finding or trend_of(labels, agree) is not Trend.SETTLED:
        return None
    # A value that is listed as flaky must hold for as long as it takes to clear the entry.
    if finding.flaky and len(showing) < CLEAN_RUNS:
        return None
    if showing[-1] in found.scaled:
        # Two moves in one direction have the same label. Only the runs at the newest level count.
        showing = [place for place in showing if place >= found.levels[-1][0]]
        showing = showing[next((i for i, p in enumerate(showing) if seen[p].value != AS_EXPECTED), 0) :]
        finding = _at_level(found, showing, agree)
    before = next((seen[place].run for place in reversed(places) if place < showing[0]), None)
    runs, regressions = [seen[place].run for place in showing[:agree]], _regressions(found, finding)
    return LastingChange(finding, seen[places[-agree]].run, runs, before, regressions=regressions)


def _regressions(found: Segments, finding: Finding) -> list[Regression]:
    """The steps since the cell was last good in which it got worse from one run to the next."""
    rule, seen = finding.rule, found.series.observations
    strict = rule if rule.tolerance else rule.exact  # Under a floor, every loss counts.
    regressions = []
    for step in reversed(found.steps) if finding.verdict is Verdict.FAIL else ():
        if not _is_worse(rule, finding.expected, step.new):
            break
        good, bad = seen[step.before], seen[step.at]
        if good.value is not Verdict.NO_RESULT and _is_worse(strict, good.actual, bad.actual):
            own = finding if step is found.steps[-1] else with_value(finding, step.new or "")
            is_rechecked = any(_start(later.run) < _start(good.run) for later in seen[step.at :])
            regressions.append(Regression(own, good.run, bad.run, good.actual or "", is_rechecked))
    return regressions[::-1]


def _start(run: Run) -> tuple[datetime, int]:
    return run.started_at or run.created_at, run.id


def _is_worse(rule: Rule, old: str | None, new: str | None) -> bool:
    if not (old and new and (rule.is_status or parse_number(new) is not None)):
        return False
    return rule.compare(old, new) is Verdict.FAIL


def _at_level(found: Segments, places: Sequence[int], count: int) -> Finding:
    """A finding that has the level of these runs, which all have one label."""
    verdict = found.labels[places[-1]]
    assert isinstance(verdict, Verdict)
    is_new = verdict is Verdict.NEW and found.rule.is_auto
    finding = found.series.observations[places[-1]].finding or found.series.newest
    level = found.level if is_new else found.steady_level(places, count)
    counted = (found.series.observations[place] for place in places[-count:])
    failed = any(seen.finding and seen.finding.status_failed for seen in counted)
    return replace(with_value(finding, level), verdict=verdict, doubt=None, status_failed=failed)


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
    share = len(runs), len(places) - start
    return LastingChange(finding, runs[-max(agree, LEAD)], runs[:agree], before, share)


def _with_status_checked(change: LastingChange, timeline: Timeline) -> LastingChange:
    """Keeps `status_failed` on a count only if the model's status changed in the same run.

    A measurement always keeps it, since a model that crashes is quick.
    """
    if not change.finding.status_failed or change.finding.rule.is_measurement:
        return change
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
