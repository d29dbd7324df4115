"""What the sweep finds in measurements: lasting changes and new tolerances under `auto`, and slow drift.

Changes and tolerances are logarithms of ratios, and positive is worse, as in `verdicts.noise`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import compress, groupby
from statistics import fmean, median

from bot.core.ci.runs import Run
from bot.core.digests import digest_of
from bot.core.noise.learn import LASTING_RUNS, WINDOW
from bot.core.noise.series import (
    Learnt,
    Series,
    devices_of,
    has_auto_value,
    learn_each,
    series_of,
    tolerance_text,
    with_value,
)
from bot.core.sweep.classify import LastingChange
from bot.core.sweep.history import JudgedRun, Timeline
from bot.core.sweep.trend import newest_streak
from bot.core.verdicts.baselines import Cell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.noise import MIN_TOLERANCE, NOT_LEARNT
from bot.core.verdicts.rules import MEASURED, Verdict
from bot.core.verdicts.unsure import tolerance_of, worsening

# A row's present level is the median of this many newest runs.
RECENT_RUNS = 5
# A level that uses this share of a learnt tolerance has drifted. A tolerance is twice the largest
# deviation, so just under half also finds a slowdown whose first run was taken for noise.
DRIFT_SHARE = 0.45
# The same for a fixed tolerance, and for the least one that is learnt.
FIXED_SHARE = Decimal("0.8")
# A tolerance is rewritten only if the learnt one is this many times as wide, or as narrow.
WORTH_CHANGING = 1.5
# Narrowing needs a longer record than a first tolerance, since it can fail a harmless pull request.
RUNS_TO_NARROW = 10


@dataclass(frozen=True)
class Retuning:
    """A new tolerance for one cell."""

    finding: Finding
    tolerance: str
    recentres: bool = False  # Whether the finding's actual is written too.

    @property
    def widening(self) -> float:
        """By how many percentage points it is wider than the present one."""
        return float(self.tolerance.removesuffix("%")) - float(self.finding.rule.slack("100"))


@dataclass(frozen=True)
class Drift:
    """A measurement that still passes, but has used up much of its tolerance."""

    finding: Finding  # Its actual is trunk's present level.
    since: Run  # The oldest run that was counted.


@dataclass(frozen=True)
class _CellHistory:
    """The runs that measured one cell, oldest first."""

    runs: Sequence[Run]
    series: Series

    @property
    def changes(self) -> list[float]:
        finding = self.series.newest
        return [worsening(finding.rule, float(finding.expected or 0), each) for each in self.series.values]


Item = LastingChange | Retuning | Drift


def retuning_id(timeline: Timeline) -> str:
    """One id for all of a file's tolerances. Once rejected, they are left alone until the file changes."""
    table = timeline.baseline.table
    return digest_of("tolerances", timeline.baseline.path, table and table.text)


def examine_timings(timeline: Timeline, agree: int) -> Iterator[Item]:
    """Finds the lasting changes, new tolerances and drift in one baseline's measurements."""
    yield from _near_fixed_edge(timeline, agree)
    records = list(_auto_records(timeline, agree))
    evidence = [_noise_of(record, agree) for record in records]
    for record, series, learnt in zip(records, evidence, learn_each(evidence), strict=True):
        finding = record.series.newest
        if finding.expected is None:
            yield from _new_row(record, learnt, agree)
        elif float(finding.expected) > 0 and record.series.values:
            yield from _known_row(record, learnt, len(series.values), agree)


def _auto_records(timeline: Timeline, agree: int) -> Iterator[_CellHistory]:
    """The history of each `auto` cell that the newest runs measured, on the newest device."""
    runs = [
        (run, judged) for run, judged in timeline.runs if any(map(has_auto_value, judged.findings.values()))
    ]
    devices = devices_of(runs[-1][1].results) if runs and not timeline.baseline.rows else None
    # A baseline that names its device has already turned the other devices' runs into gaps.
    runs = [(run, judged) for run, judged in runs if devices is None or devices_of(judged.results) <= devices]
    newest = (cell for _, judged in runs[-agree:] for cell, f in judged.findings.items() if has_auto_value(f))
    for cell in dict.fromkeys(newest):
        found = [
            (run, judged.findings[cell])
            for run, judged in runs
            if cell in judged.findings and judged.measured(cell[0])
        ]
        found = [(run, finding) for run, finding in found if has_auto_value(finding)]
        is_new = found[-1][1].expected is None
        if is_new and not all(cell in judged.findings for _, judged in runs[-agree:] if judged.is_whole):
            continue
        yield _record(found)


def _record(found: Sequence[tuple[Run, Finding]]) -> _CellHistory:
    newest = found[-1][1]
    # Zero has no ratio. It is still the worst throughput, and a value that a new row may have.
    if newest.expected is not None or not float(newest.actual or 0):
        values = [float(finding.actual or 0) for _, finding in found]
        return _CellHistory([run for run, _ in found], Series(newest, values))
    series = series_of([finding for _, finding in found])
    return _CellHistory([run for run, _ in found], series if series.values else Series(newest, [0]))


def _noise_of(record: _CellHistory, agree: int) -> Series:
    """The values to learn noise from. Runs outside a learnt tolerance count only if few came in a row."""
    finding, values = record.series.newest, record.series.values
    if finding.rule.is_learnt and float(finding.expected or 0) > 0:
        changes, tolerance = record.changes, tolerance_of(finding.rule)
        spells = [(side, len(list(runs))) for side, runs in groupby(_sides(changes, tolerance))]
        is_noise = [not side or runs < agree for side, runs in spells for _ in range(runs)]
        # The oldest runs may be the level before the last update, and the newest a slowdown. Such a level
        # can dip inside the tolerance now and then, so it counts until it is halfway back.
        sides = _sides(changes, tolerance / 2)
        start = newest_streak(sides[::-1]) if sides[0] else 0
        end = len(sides) - (newest_streak(sides) if sides[-1] else 0)
        values = list(compress(values[start:end], is_noise[start:end]))
    # With nothing left, one value stands in: it is too few to learn a tolerance from.
    return Series(finding, [value for value in values if value > 0][-WINDOW:] or [1])


def _sides(changes: Sequence[float], tolerance: float) -> list[int]:
    """For each run: 1 if it is worse than the tolerance allows, -1 if as much better, or else 0."""
    return [(change > tolerance) - (change < -tolerance) for change in changes]


def _new_row(record: _CellHistory, learnt: Learnt, agree: int) -> Iterator[Item]:
    finding, runs = record.series.newest, record.runs
    if len(runs) < agree:
        return
    if float(finding.actual or 0) > 0:
        finding = with_value(finding, learnt.value)
    yield LastingChange(finding, runs[:agree], None, runs[-agree])
    if learnt.tolerance is not None:
        yield Retuning(finding, tolerance_text(finding.rule, learnt.tolerance))


def _known_row(record: _CellHistory, learnt: Learnt, noise_runs: int, agree: int) -> Iterator[Item]:
    rule, changes = record.series.newest.rule, record.changes
    tolerance = tolerance_of(rule) if rule.is_learnt else learnt.tolerance or NOT_LEARNT
    sides = _sides(changes, tolerance)
    streak = newest_streak(sides)
    if sides[-1] and streak >= agree:
        is_worse = sides[-1] > 0
        if rule.blocks if is_worse else rule.ratchet:
            yield _lasting_change(
                record, streak, tolerance, Verdict.FAIL if is_worse else Verdict.IMPROVED, agree
            )
        if not rule.is_learnt and learnt.tolerance is not None:
            yield Retuning(record.series.newest, tolerance_text(rule, learnt.tolerance))
    elif not rule.is_learnt:
        yield from _first_tolerance(record, learnt)
    elif drift := _drift(record, tolerance):
        yield from [drift] if rule.blocks else []
    elif learnt.tolerance is not None:
        yield from _other_tolerance(record, learnt, noise_runs)


def _lasting_change(
    record: _CellHistory, streak: int, tolerance: float, verdict: Verdict, agree: int
) -> LastingChange:
    finding = replace(_at_level(record, streak, agree, tolerance), verdict=verdict, doubt=None)
    runs = record.runs
    before = runs[-streak - 1] if streak < len(runs) else None
    return LastingChange(finding, runs[-streak:][:agree], before, runs[-agree])


def _at_level(record: _CellHistory, streak: int, count: int, tolerance: float) -> Finding:
    """The finding with a streak's median value. It prefers the first runs, to stay the same each night."""
    finding, values = record.series.newest, record.series.values
    first, now = median(values[-streak:][:count]), median(values[-min(streak, RECENT_RUNS) :])
    has_moved_on = first <= 0 or abs(worsening(finding.rule, first, now)) > tolerance * DRIFT_SHARE / 2
    return with_value(finding, now if has_moved_on else first)


def _drift(record: _CellHistory, tolerance: float) -> Drift | None:
    changes = record.changes
    limit = max(tolerance * DRIFT_SHARE, MIN_TOLERANCE * float(FIXED_SHARE))
    streak = newest_streak([change > limit / 2 for change in changes])
    if streak < RECENT_RUNS or median(changes[-RECENT_RUNS:]) <= limit:
        return None
    finding = _at_level(record, streak, RECENT_RUNS, tolerance)
    return _as_drift(finding, record.runs[-RECENT_RUNS])


def _as_drift(finding: Finding, since: Run) -> Drift:
    return Drift(replace(finding, verdict=Verdict.PASS, doubt=None, has_drifted=True), since)


def _first_tolerance(record: _CellHistory, learnt: Learnt) -> Iterator[Retuning]:
    """A row's first learnt tolerance. Its value may come from one run, so that may be corrected too."""
    finding, changes = record.series.newest, record.changes
    if learnt.tolerance is None:
        return
    # The worst run so far may be the start of a slowdown.
    if changes[-1] > max(tolerance_of(finding.rule), *changes[: 1 - LASTING_RUNS]):
        return
    shift = abs(worsening(finding.rule, float(finding.expected or 0), learnt.value))
    recentres = learnt.tolerance * DRIFT_SHARE / 2 < shift <= learnt.tolerance
    yield Retuning(
        with_value(finding, learnt.value), tolerance_text(finding.rule, learnt.tolerance), recentres
    )


def _other_tolerance(record: _CellHistory, learnt: Learnt, noise_runs: int) -> Iterator[Retuning]:
    finding, changes = record.series.newest, record.changes
    old, new = tolerance_of(finding.rule), learnt.tolerance or 0
    shift = worsening(finding.rule, float(finding.expected or 0), learnt.value)
    text = tolerance_text(finding.rule, new)
    # Around a value that trunk is worse than, a narrow tolerance would fail every pull request.
    has_room = shift <= new * DRIFT_SHARE and max(changes[-RECENT_RUNS:]) <= new
    if new >= old * WORTH_CHANGING:
        was_too_narrow = any(_sides(changes[-WINDOW:], old))
        # Noise averages out, and a slowdown does not. An even count suits a row with two modes.
        if was_too_narrow and fmean(changes[-RECENT_RUNS - 1 :]) <= new * DRIFT_SHARE / 3:
            yield Retuning(finding, text)
    elif new <= old / WORTH_CHANGING and noise_runs >= RUNS_TO_NARROW and has_room:
        is_gain = finding.rule.ratchet and shift < -new * DRIFT_SHARE
        yield Retuning(with_value(finding, learnt.value), text, recentres=is_gain)


def _near_fixed_edge(timeline: Timeline, agree: int) -> Iterator[Drift]:
    newest = timeline.runs[-1][1].findings if timeline.runs else {}
    for cell, finding in newest.items():
        rule = finding.rule
        if rule.tolerance and rule.blocks and not rule.is_auto and finding.verdict in MEASURED:
            yield from _near_edge(timeline, cell, agree)


def _near_edge(timeline: Timeline, cell: Cell, agree: int) -> Iterator[Drift]:
    def measured(runs: Sequence[tuple[Run, JudgedRun]]) -> list[tuple[Run, Finding]]:
        found = ((run, judged.findings.get(cell)) for run, judged in runs)
        return [(run, finding) for run, finding in found if finding and finding.verdict in MEASURED]

    recent = measured(timeline.runs[-max(agree, RECENT_RUNS) :])
    newest = recent[-1][1]
    rule, expected = newest.rule, Decimal(newest.expected or 0)
    slack, sign = rule.slack(expected), -1 if rule.higher_is_better else 1

    def level(runs: Sequence[tuple[Run, Finding]]) -> Decimal:
        return median(Decimal(finding.actual or 0) for _, finding in runs)

    def is_near(value: Decimal) -> bool:
        return slack > 0 and FIXED_SHARE * slack <= sign * (value - expected) <= slack

    if len(recent) < agree or not is_near(level(recent)):
        return
    # The first level that came this near is shown, so that the issue stays the same each night.
    every = measured(timeline.runs)
    levels = (level(every[start : start + len(recent)]) for start in range(len(every)))
    yield _as_drift(with_value(newest, float(next(filter(is_near, levels)))), recent[0][0])
