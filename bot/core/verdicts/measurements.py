"""A measurement: what one execution of a job gave for one cell, and how that compares with the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from enum import Enum, auto
from itertools import islice
from statistics import median

from bot.core.ci.results import Result
from bot.core.ci.row_signs import has_bad_status
from bot.core.config.feeds import Metric
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.reader import Cells, Key
from bot.core.tables.units import in_base_unit
from bot.core.verdicts.baselines import Baseline
from bot.core.verdicts.comparable import in_unit_of, unit_of
from bot.core.verdicts.rules import QUIET, Rule, Verdict, is_among, rule_for


class Refusal(Enum):
    """Why a number that a job did report is NO RESULT."""

    ZERO = auto()  # A time of zero or less: the timer measured nothing.
    UNIT = auto()  # Its unit does not convert to the baseline's.


@dataclass(slots=True, eq=False)
class Measurement:
    """One execution's value for one cell, with the verdict that it would get alone."""

    result: Result
    rule: Rule
    verdict: Verdict
    expected: str | None  # In the baseline of the code that this execution tested.
    value: str | None
    number: Decimal | None = None
    absent: bool = False  # The execution has no row for the model.
    unit: str = ""  # Of `expected` and `value` alike, unless the unit is refused.
    refusal: Refusal | None = None
    cells: Cells = field(default_factory=dict)  # The execution's row.
    rows: tuple["Measurement", ...] = ()  # Where the execution has several rows that disagree: each one.

    @property
    def changed(self) -> bool:
        return self.verdict not in QUIET

    @property
    def has_value(self) -> bool:
        return self.verdict not in (Verdict.NO_RESULT, Verdict.SKIPPED)

    @property
    def values(self) -> tuple["Measurement", ...]:
        """Itself, or its rows if they disagree."""
        return self.rows or (self,)

    @property
    def outcome(self) -> object:
        """A key that is equal for the same status or number, however it is written, or for the same loss."""
        if not self.has_value:
            return self.verdict, self.absent
        if self.rows:
            return frozenset(row.outcome for row in self.rows)
        return self.number if self.number is not None else (self.value or "").casefold()


def numbers_of(measurements: Sequence[Measurement]) -> list[Decimal]:
    return [each.number for each in measurements if each.number is not None]


def at_median(measurements: Sequence[Measurement]) -> Measurement:
    """The first measurement, with the median of them all as its value."""
    first, numbers = measurements[0], numbers_of(measurements)
    if len(set(numbers)) < 2:
        return first
    middle = median(numbers)
    return replace(first, value=f"{middle:f}", number=middle)


def of_repeated_rows(rows: Sequence[Measurement]) -> Measurement:
    """One measurement from the rows that one execution has for the same model."""
    lost = [row for row in rows if row.verdict is Verdict.NO_RESULT]
    measured = sorted((row for row in rows if row.has_value), key=lambda row: not row.changed)
    if not measured:
        return (lost or rows)[0]
    first = measured[0]
    if first.rule.is_measurement and _are_repeats(measured):
        one = replace(at_median(measured))
        one.verdict = _verdict(one)
    elif not first.rule.is_measurement and agree(measured):
        one = first
    else:
        one = replace(first, verdict=Verdict.CONFLICT, value=None, number=None, rows=tuple(measured))
    return replace(lost[0], rows=(lost[0], *one.values) if one.changed else ()) if lost else one


def agree(measurements: Sequence[Measurement]) -> bool:
    """Whether they have one verdict, and one value as far as their rules can tell."""
    first = measurements[0]
    if any(each.verdict is not first.verdict or each.rows or each.value is None for each in measurements):
        return False
    if first.verdict is Verdict.PASS and not first.rule.is_status:
        return True
    values = [each.value or "" for each in measurements]
    return all(rule.agree(values) for rule in {each.rule for each in measurements})


def _are_repeats(rows: Sequence[Measurement]) -> bool:
    """Whether most values lie near their median. If not, different things have been given one name."""
    numbers = numbers_of(rows)
    middle = median(numbers)
    low, high = sorted([middle / 2, middle * 2])
    # Near zero a ratio is meaningless, so values within the tolerance count as near too.
    slack = rows[0].rule.slack(middle)
    near = sum(low <= number <= high or abs(number - middle) <= slack for number in numbers)
    return 2 * near > len(numbers) and len({row.unit for row in rows}) == 1


def measure_absence(baseline: Baseline, result: Result, key: Key) -> dict[str, Measurement]:
    """The measurements of an execution that has no row for this model, by the baseline's column."""
    feed, row = result.feed, baseline.rows[key]
    return {
        metric.column: Measurement(
            result,
            rule_for(feed, metric, key, row),
            Verdict.NO_RESULT,
            expected,
            None,
            absent=True,
            unit=unit_of(feed, metric, row) or "",
        )
        for metric in feed.metrics
        if (expected := baseline.cell(key, metric.column))
    }


def measure_row(baseline: Baseline, result: Result, key: Key, cells: Cells) -> dict[str, Measurement]:
    """One row's measurements, by the baseline's column."""
    feed, row = result.feed, baseline.rows.get(key)
    measured = feed.benchmark.measured
    unmeasured = measured is not None and parse_number(cells.get(measured.casefold(), "")) == 0
    found = {}
    for metric in feed.metrics:
        rule = rule_for(feed, metric, key, row)
        expected = plain(rule.floor) if rule.floor is not None else baseline.cell(key, metric.column)
        if expected is None and not _admits_new(baseline, result, metric, row):
            continue
        value = cells.get(metric.source) or None
        if value and value != expected and rule.is_status:
            # `PASS` is shown and recorded as the baseline or the config spells it.
            value = next((known for known in (expected or "", *rule.good) if is_among(value, [known])), value)
        cell = Measurement(result, rule, Verdict.NO_RESULT, expected, value, cells=cells)
        if rule.is_measurement or metric.settings.unit_column:
            _convert_to_baselines_unit(cell, metric, row or {})
        if not cell.refusal:
            cell.number = None if rule.is_status else parse_number(cell.value or "")
            cell.verdict = _verdict(cell)
            if not unmeasured and _is_impossibly_fast(cell):
                cell.refusal = Refusal.ZERO
        if (unmeasured or cell.refusal is Refusal.ZERO) and not rule.is_status:
            crashed = has_bad_status(feed, cells)
            cell.verdict = _unmeasured_verdict(cell, crashed=crashed)
        found[metric.column] = cell
    # Nothing is expected of a new model, so a blank cell is no loss, as long as it has any value at all.
    telling = {column: m for column, m in found.items() if m.expected is not None or m.value is not None}
    return telling or (dict(islice(found.items(), 1)) if row is None else {})


def _convert_to_baselines_unit(cell: Measurement, metric: Metric, row: Cells) -> None:
    feed = cell.result.feed
    cell.unit = unit_of(feed, metric, row) or unit_of(feed, metric, cell.cells) or ""
    if row and cell.value and parse_number(cell.value) is not None:
        converted = in_unit_of(feed, metric, cell.value, cell.cells, row)
        cell.value, cell.refusal = converted or cell.value, None if converted else Refusal.UNIT


def _is_impossibly_fast(cell: Measurement) -> bool:
    """A time or a size cannot fall to zero. A count can, and so can a value with an absolute tolerance."""
    rule = cell.rule
    if cell.number is None or cell.number > 0:
        return False
    if cell.expected is None:
        # A time that was rounded to zero would pass for ever, however much slower it got.
        return cell.number == 0 and (rule.is_auto or in_base_unit(1, cell.unit)[0] == "time")
    if rule.higher_is_better or not rule.has_direction or not rule.tolerance:
        return False
    return rule.tolerance.fraction is not None and Decimal(cell.expected) > 0


def _admits_new(baseline: Baseline, result: Result, metric: Metric, row: Cells | None) -> bool:
    """Whether a value that the baseline does not have is NEW. A cell that was left blank is not."""
    if baseline.lacks(metric.column) and metric.settings.optional:
        return False
    if row is not None:
        return baseline.lacks(metric.column)
    # With no file at all, ignoring new models would pass the check without comparing anything.
    no_file = baseline.table is None and not baseline.rows
    return no_file or result.feed.benchmark.new_models == "report"


def _verdict(cell: Measurement) -> Verdict:
    if cell.value is None or (cell.number is None and not cell.rule.is_status):
        return Verdict.NO_RESULT
    return Verdict.NEW if cell.expected is None else cell.rule.compare(cell.expected, cell.value)


def _unmeasured_verdict(cell: Measurement, *, crashed: bool) -> Verdict:
    """The verdict for a number that was not measured: SKIPPED if unchanged or if the status is bad."""
    verdict = cell.verdict
    if verdict is Verdict.NEW and not cell.rule.is_measurement:
        # A blank cell is never compared, so a new row needs its counts, even if they are zero.
        return verdict
    has_not_moved = verdict is Verdict.PASS and not cell.refusal
    return Verdict.SKIPPED if crashed or has_not_moved else Verdict.NO_RESULT
