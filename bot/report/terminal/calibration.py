"""What `calibrate` prints."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from bot.core.noise.calibration import CalibratedRow, Calibration
from bot.core.noise.learn import ENOUGH_RUNS, WINDOW
from bot.core.tables.reader import Key, model_name
from bot.core.update.plan import Reason
from bot.report.commands.updates import REASONS
from bot.report.text.markdown import count, one_line

_MOST_LINES = 20


def calibration_lines(calibration: Calibration, *, dry_run: bool) -> Iterator[str]:
    """The command's output: first the rows that need attention, then what was written."""
    rows = calibration.rows
    for name, devices in calibration.other_devices.items():
        yield f"Passed over {one_line(name, 400)}: it ran on {_devices(devices)}."
    if calibration.replaced_devices:
        old, new = _devices(calibration.replaced_devices), _devices(calibration.devices)
        yield f"The baseline moves from {old} to {new}."
    worse = [row for row in rows if row.was is not None]
    yield from _section(f"{count(len(worse), 'row')} got worse", worse, _worsening, _got_worse)
    looser = [row for row in calibration.looser if row.was is None]
    heading = f"{count(len(looser), 'row gets', 'rows get')} a worse value or a wider tolerance"
    yield from _section(heading, looser, _loosening, _loosened)
    if failing := calibration.failing:
        example = one_line(f"{failing[0].model} has {failing[0].metric} {failing[0].actual}", 400)
        what = count(len(failing), "bad status or worse count", "bad statuses or worse counts")
        yield f"{what}: {example}."
    pending = [row for row in rows if row.pending is not None]
    heading = f"{count(len(pending), 'row')} moved too recently to be sure, so the move was left out"
    yield from _section(heading, pending, _jump, _jumped)
    noisy = [row for row in rows if row.is_too_noisy]
    heading = f"{count(len(noisy), 'row is', 'rows are')} so noisy that a value twice as bad would not fail"
    yield from _section(heading, noisy, _width, lambda row: f"{_number(row, _value(row))} ±{row.tolerance}")
    if left_out := calibration.left_out:
        first = left_out[0]
        example = f"{one_line(first.model)} is {first.label}"
        yield f"Left out {count(len(left_out), 'row')} without one usable value in the newest run; {example}."
    if formulas := list(dict.fromkeys(finding.model for finding in calibration.formulas)):
        more = f" and {len(formulas) - 1:,} more" if formulas[1:] else ""
        yield f"Left out {one_line(formulas[0])}{more}: {REASONS[Reason.FORMULA]}."
    if unlearnt := sum(row.tolerance is None for row in rows):
        yield f"No tolerance was learnt for {count(unlearnt, 'row')}: that takes {ENOUGH_RUNS} runs."
    yield _summary(calibration, dry_run=dry_run)


def _summary(calibration: Calibration, *, dry_run: bool) -> str:
    runs = f"the newest {WINDOW} runs" if calibration.runs == WINDOW else count(calibration.runs, "run")
    device = f" on {_devices(calibration.devices)}" if calibration.devices else ""
    path = one_line(calibration.baseline, 400)
    if not calibration.files:
        return f"{path} is up to date with {runs}{device}."
    learnt = sum(row.tolerance is not None for row in calibration.rows)
    written = f"{count(len(calibration.rows), 'value')} and {count(learnt, 'tolerance')}"
    # In the last line too, which is all that many people read.
    loosened = len(calibration.looser) + len(calibration.failing)
    warning = f" That LOOSENS {count(loosened, 'cell')}: read the diff." if loosened else ""
    return f"{'Would write' if dry_run else 'Wrote'} {written} to {path}, from {runs}{device}.{warning}"


def _section(
    heading: str,
    rows: Sequence[CalibratedRow],
    size: Callable[[CalibratedRow], float],
    words: Callable[[CalibratedRow], str],
) -> Iterator[str]:
    """One line for each group, with its most extreme row."""
    if not rows:
        return
    groups: dict[tuple[Key, str], list[CalibratedRow]] = defaultdict(list)
    for row in sorted(rows, key=size, reverse=True):
        groups[row.finding.group, row.finding.metric].append(row)
    yield f"{heading}:"
    for (group, metric), members in list(groups.items())[:_MOST_LINES]:
        several = f", the largest of {len(members):,} rows" if len(members) > 1 else ""
        name = model_name(group) if several else members[0].finding.model
        yield one_line(f"  {name:44}  {metric}: {words(members[0])}{several}", 1_000)
    if len(groups) > _MOST_LINES:
        yield f"  and {len(groups) - _MOST_LINES:,} more"


def _value(row: CalibratedRow) -> float:
    return float(row.finding.actual or 0)


def _ratio(one: float, other: float) -> float:
    return max(one / other, other / one)


def _worsening(row: CalibratedRow) -> float:
    return _ratio(row.was or 1, _value(row))


def _loosening(row: CalibratedRow) -> float:
    widening = max(0.0, _width(row) - float(row.finding.rule.slack("100"))) / 100
    return _ratio(float(row.finding.expected or 0) or 1, _value(row)) + widening


def _loosened(row: CalibratedRow) -> str:
    old = f" ±{row.finding.rule.tolerance}" if row.finding.rule.is_learnt else ""
    new = f" ±{row.tolerance}" if row.tolerance else old
    return f"{row.finding.expected}{old} -> {_value(row):.4g}{new}"


def _jump(row: CalibratedRow) -> float:
    return _ratio(row.pending or 1, _value(row))


def _width(row: CalibratedRow) -> float:
    return float((row.tolerance or "0").removesuffix("%"))


def _got_worse(row: CalibratedRow) -> str:
    return _move(row, row.was or 1, _value(row))


def _jumped(row: CalibratedRow) -> str:
    return _move(row, _value(row), row.pending or 1)


def _move(row: CalibratedRow, old: float, new: float) -> str:
    return f"{_number(row, old)} -> {_number(row, new)} ({new / old - 1:+.0%})"


def _number(row: CalibratedRow, value: float) -> str:
    return f"{float(f'{value:.3g}'):g} {row.finding.unit}".strip()


def _devices(devices: Iterable[str]) -> str:
    return one_line(" and ".join(sorted(device or "no device" for device in devices)))
