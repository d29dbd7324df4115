"""`calibrate`: a baseline's values and tolerances, learnt afresh from a series of runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import log

from bot.core.ci.results import Result
from bot.core.ci.runs import Run
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList
from bot.core.noise.learn import WINDOW
from bot.core.noise.segments import Segments, segments
from bot.core.noise.series import (
    Observation,
    Series,
    devices_of,
    has_auto_value,
    tolerance_cell,
    tolerance_text,
    with_value,
)
from bot.core.tables.formulas import is_formula
from bot.core.update.rewrite import CellUpdate, FileUpdate, SideCell, rewrite
from bot.core.verdicts.baselines import Baseline, Cell
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.noise import ALONE, MIN_TOLERANCE
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.unsure import tolerance_of, worsening

# With a wider tolerance than this, a row that alone gets twice as bad does not fail.
TOO_NOISY = log(2) - ALONE
# A new level has lasted once this many runs show it.
LASTING_RUNS = 3


@dataclass(frozen=True)
class CalibratedRow:
    """One cell, as `calibrate` writes it."""

    finding: Finding  # Its actual is the learnt value.
    tolerance: str | None  # None with too few runs.
    is_too_noisy: bool = False
    was: float | None = None  # Set if it got worse: its value in the baseline, or in the earlier runs.
    pending: float | None = None  # The newest value, if it was left out as a large, unconfirmed change.


@dataclass(frozen=True)
class Calibration:
    """One baseline's new text, and what is worth telling about it."""

    baseline: str
    files: Mapping[str, FileUpdate]
    rows: Sequence[CalibratedRow]
    runs: int  # How many were used.
    devices: frozenset[str]
    other_devices: Mapping[str, frozenset[str]]  # The runs that were passed over, by name.
    replaced_devices: frozenset[str]  # The baseline's, if the newest run's are different.
    looser: Sequence[CalibratedRow]  # With a worse value or a wider tolerance than the baseline had.
    failing: Sequence[Finding]  # Bad statuses and worse counts that are written with their rows.
    left_out: Sequence[Finding]  # Cells of the newest run without a usable value.
    formulas: Sequence[Finding]  # Cells that are left out because a spreadsheet would run their text.


def calibrate(baseline: Baseline, runs: Mapping[str, Sequence[Result]]) -> Calibration:
    """Learns a baseline's values and tolerances from the runs on the same device as the newest run.

    `runs` has each run's results under its name, oldest first. Each must have some.
    """
    devices, newest = {name: devices_of(results) for name, results in runs.items()}, list(runs)[-1]
    adopted, feed = devices[newest], runs[newest][0].feed
    used = [results for name, results in runs.items() if devices[name] <= adopted][-WINDOW:]
    if any(map(is_formula, adopted)):
        raise BadInput(newest, "names a device that a spreadsheet would run as a formula")
    hardware = feed.benchmark.hardware or ""
    replaced = frozenset(row.get(hardware.casefold(), "") for row in baseline.rows.values() if hardware)
    replaced -= {"", *adopted}
    anywhere = _on_any_device(baseline, hardware.casefold()) if replaced else baseline
    judged = [judge(anywhere, results, FlakyList())[0] for results in used]
    series = list(_series(baseline, judged))
    if not series:
        cause = "has no value above zero for a metric with `tolerance: auto`"
        if any(metric.settings.better == "unknown" for metric in feed.metrics):
            cause += " and a direction; set `better` in the config, which `baseline-bot init` writes"
        raise BadInput(newest, cause)
    formulas = [each.newest for each in series if each.newest.has_formula]
    series = [each for each in series if not each.newest.has_formula]
    rows = [_row(each, is_comparable=not replaced) for each in segments(series, LASTING_RUNS)]

    learnt_cells = {row.finding.cell for row in rows}
    others = [finding for finding in judged[-1] if finding.cell not in learnt_cells]
    # A new row is written whole, and on a new device so is every row.
    written = [row.finding for row in rows]
    written += [f for f in others if f.can_be_recorded and (f.verdict is Verdict.NEW or replaced)]
    beside = [tolerance_cell(row.finding, row.tolerance or "") for row in rows if row.tolerance or replaced]
    if replaced:
        beside += [SideCell(f, hardware, f.first.cells[hardware.casefold()]) for f in written]
    files, updates = rewrite(Judgement(used[-1], {baseline.path: baseline}), written, [], beside)
    return Calibration(
        baseline=baseline.path,
        files=files,
        rows=rows,
        runs=len(used),
        devices=adopted,
        other_devices={name: each - adopted for name, each in devices.items() if not each <= adopted},
        replaced_devices=replaced,
        looser=[] if replaced else [row for row, u in zip(rows, updates, strict=False) if _loosens(row, u)],
        failing=[f for f in written if f.is_regression and not f.rule.is_measurement],
        left_out=[f for f in others if f.verdict in (Verdict.NO_RESULT, Verdict.CONFLICT) and not f.absent],
        formulas=formulas + [f for f in others if replaced and f.has_formula],
    )


def _on_any_device(baseline: Baseline, column: str) -> Baseline:
    return replace(baseline, rows={key: row | {column: ""} for key, row in baseline.rows.items()})


def _series(baseline: Baseline, judged: Sequence[Sequence[Finding]]) -> Iterator[Series]:
    cells: dict[Cell, list[Observation]] = defaultdict(list)
    for number, findings in enumerate(judged):
        run = Run(number, "", str(number), datetime.fromtimestamp(number, UTC))  # Only the order is known.
        for finding in findings:
            if has_auto_value(finding) and float(finding.actual or 0) > 0:
                cells[finding.key, finding.metric].append(Observation(run, finding))
    current = {(finding.key, finding.metric) for finding in judged[-1] if has_auto_value(finding)}
    for cell, series in zip(cells, map(Series, cells.values()), strict=True):
        # A row that the newest run has dropped would be missing from every later one too.
        if cell in current or cell[0] in baseline.rows or series.newest.feed.benchmark.partial:
            yield series


def _loosens(row: CalibratedRow, update: CellUpdate) -> bool:
    """However little: small steps add up, if each calibration starts from the last."""
    rule, expected = row.finding.rule, row.finding.expected
    is_wider = rule.is_learnt and row.tolerance and float(row.tolerance.removesuffix("%")) > rule.slack("100")
    return bool(is_wider or (expected and rule.exact.compare(expected, update.value) is Verdict.FAIL))


def _row(found: Segments, *, is_comparable: bool) -> CalibratedRow:
    finding, noise, level = found.series.newest, found.fit.noise, found.level
    rule, was = finding.rule, float(finding.expected or 0) if is_comparable else 0
    allowed = tolerance_of(rule) if rule.is_learnt and was else noise or MIN_TOLERANCE
    if not was and found.steps and len(found.levels[-2]) >= LASTING_RUNS:
        was = float(found.steps[-1].old or 0)
    return CalibratedRow(
        finding=with_value(finding, level),
        tolerance=None if noise is None else tolerance_text(rule, noise),
        is_too_noisy=(noise or 0) > TOO_NOISY,
        was=was if was > 0 and worsening(rule, was, float(level)) > allowed else None,
        pending=float(finding.actual or 0) if found.fit.pending else None,
    )
