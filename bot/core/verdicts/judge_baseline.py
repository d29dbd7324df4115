"""Compares one baseline with its jobs' results, and gives the findings and gaps."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from statistics import median

from bot.core.ci.results import Actual, Cause, Gap, Result, Why
from bot.core.config.feeds import Metric
from bot.core.config.where import selects
from bot.core.flaky.lists import FlakyList
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.reader import Cells, Key
from bot.core.tables.units import in_base_unit
from bot.core.verdicts.baselines import Baseline
from bot.core.verdicts.comparable import in_unit_of, unit_of, why_incomparable
from bot.core.verdicts.findings import Finding, Reading, Refusal
from bot.core.verdicts.flakiness import is_flaky
from bot.core.verdicts.rules import QUIET, Rule, Verdict, is_among, rule_for
from bot.core.verdicts.unsure import with_repeats, with_unsure

Readings = dict[str, list[Reading]]


def judge(baseline: Baseline, results: Sequence[Result], flaky: FlakyList) -> tuple[list[Finding], list[Gap]]:
    """Compares the results with the baseline: findings for the cells, and gaps for missing results."""
    results = [_if_comparable(baseline, result) for result in results]
    models: dict[Key, Readings] = defaultdict(lambda: defaultdict(list))
    for result in results:
        for key, cells in result.actual.rows:
            for column, reading in _read_row(baseline, result, key, cells):
                models[key][column].append(reading)
    gaps: list[Gap] = []
    for members in _sets(results):
        lost = _lost_models(baseline, members)
        if broken := [(result, result.actual.cause) for result in members if result.actual.cause]:
            gaps += [_gap(result, cause, frozenset(lost)) for result, cause in broken]
        elif all(result.ended and result.job.conclusion for result in members):
            representative = max(members, key=lambda result: result.feed.unstable)
            if not lost and _is_all_ignored(baseline, members, models):
                gaps.append(_gap(representative, Cause(Why.NO_MATCHING_ROW, baseline.path)))
            for key in lost:
                for column, reading in _read_absence(baseline, representative, key):
                    models[key][column].append(reading)
    findings = [
        f for key, readings in models.items() for f in _judge_model(baseline.path, key, readings, flaky)
    ]
    if earlier := [replace(r, actual=r.earlier, earlier=None, ended=False) for r in results if r.earlier]:
        findings = with_repeats(findings, judge(baseline, earlier, flaky)[0])
    return with_unsure(findings), gaps


def _if_comparable(baseline: Baseline, result: Result) -> Result:
    cause = why_incomparable(baseline, result)
    return replace(result, actual=Actual(cause=cause)) if cause else result


def _sets(results: Sequence[Result]) -> list[list[Result]]:
    sets: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    for result in results:
        sets[result.set_id, id(result.feed.benchmark)].append(result)
    return list(sets.values())


def _lost_models(baseline: Baseline, members: Sequence[Result]) -> list[Key]:
    feed = members[0].feed
    if feed.benchmark.partial:
        return []
    where = feed.benchmark.where
    seen = {row.key for result in members for row in result.actual.rows}
    unseen = (key for key, row in baseline.rows.items() if key not in seen and selects(where, row))
    return [key for key in unseen if any(baseline.cell(key, metric.column) for metric in feed.metrics)]


def _is_all_ignored(baseline: Baseline, members: Sequence[Result], judged: Container[Key]) -> bool:
    """Whether there are rows but none was compared, as when every name has changed. That must not pass."""
    keys = [row.key for result in members for row in result.actual.rows]
    return bool(keys) and not any(key in judged or key in baseline.rows for key in keys)


def _gap(result: Result, cause: Cause, models: frozenset[Key] = frozenset()) -> Gap:
    feed = result.feed
    return Gap(result.job, cause, feed.baseline, feed.platform, models, feed.set_name, feed.unstable)


def _read_absence(baseline: Baseline, result: Result, key: Key) -> Iterator[tuple[str, Reading]]:
    for metric in result.feed.metrics:
        if expected := baseline.cell(key, metric.column):
            rule = rule_for(result.feed, metric, key, baseline.rows[key])
            unit = unit_of(result.feed, metric, baseline.rows[key]) or ""
            yield (
                metric.column,
                Reading(result, rule, Verdict.NO_RESULT, expected, None, absent=True, unit=unit),
            )


def _read_row(baseline: Baseline, result: Result, key: Key, cells: Cells) -> list[tuple[str, Reading]]:
    feed, row = result.feed, baseline.rows.get(key)
    measured = feed.benchmark.measured
    unmeasured = measured is not None and parse_number(cells.get(measured.casefold(), "")) == 0
    readings = []
    for metric in feed.metrics:
        rule = rule_for(feed, metric, key, row)
        expected = plain(rule.floor) if rule.floor is not None else baseline.cell(key, metric.column)
        if expected is None and not _admits_new(baseline, result, metric, row):
            continue
        value = cells.get(metric.source) or None
        if value and value != expected and rule.is_status:
            # `PASS` is shown and recorded as the baseline or the config spells it.
            value = next((known for known in (expected or "", *rule.good) if is_among(value, [known])), value)
        reading = Reading(result, rule, Verdict.NO_RESULT, expected, value, cells=cells)
        if rule.is_measurement or metric.settings.unit_column:
            _convert_to_baselines_unit(reading, metric, row or {})
        if not reading.refusal:
            reading.verdict = _verdict(rule, expected, reading.value)
            if not unmeasured and _is_impossibly_fast(reading):
                reading.refusal = Refusal.ZERO
        if (unmeasured or reading.refusal is Refusal.ZERO) and not rule.is_status:
            crashed = _has_bad_status(feed.metrics, cells)
            reading.verdict = _unmeasured_verdict(reading, crashed=crashed)
        readings.append((metric.column, reading))
    # Nothing is expected of a new model, so a blank cell is no loss, as long as it has any value at all.
    telling = [(column, r) for column, r in readings if r.expected is not None or r.value is not None]
    return telling or (readings[:1] if row is None else [])


def _convert_to_baselines_unit(reading: Reading, metric: Metric, row: Cells) -> None:
    feed = reading.result.feed
    reading.unit = unit_of(feed, metric, row) or unit_of(feed, metric, reading.cells) or ""
    if row and reading.value and parse_number(reading.value) is not None:
        converted = in_unit_of(feed, metric, reading.value, reading.cells, row)
        reading.value, reading.refusal = converted or reading.value, None if converted else Refusal.UNIT


def _is_impossibly_fast(reading: Reading) -> bool:
    """A time or a size cannot fall to zero. A count can, and so can a value with an absolute tolerance."""
    rule = reading.rule
    before, now = parse_number(reading.expected or ""), parse_number(reading.value or "")
    if before is None:
        # A time that was rounded to zero would pass for ever, however much slower it got.
        return now == 0 and (rule.is_auto or in_base_unit(1, reading.unit)[0] == "time")
    if rule.higher_is_better or not rule.has_direction or not rule.tolerance:
        return False
    return rule.tolerance.fraction is not None and now is not None and now <= 0 < before


def _admits_new(baseline: Baseline, result: Result, metric: Metric, row: Cells | None) -> bool:
    """Whether a value that the baseline does not have is NEW. A cell that was left blank is not."""
    if baseline.lacks(metric.column) and metric.settings.optional:
        return False
    if row is not None:
        return baseline.lacks(metric.column)
    # With no file at all, ignoring new models would pass the check without comparing anything.
    no_file = baseline.table is None and not baseline.rows
    return no_file or result.feed.benchmark.new_models == "report"


def _verdict(rule: Rule, expected: str | None, value: str | None) -> Verdict:
    if value is None or (not rule.is_status and parse_number(value) is None):
        return Verdict.NO_RESULT
    return Verdict.NEW if expected is None else rule.compare(expected, value)


def _has_bad_status(metrics: Sequence[Metric], cells: Cells) -> bool:
    statuses = (metric for metric in metrics if metric.settings.good and cells.get(metric.source))
    return any(not is_among(cells[metric.source], metric.settings.good) for metric in statuses)


def _unmeasured_verdict(reading: Reading, *, crashed: bool) -> Verdict:
    """The verdict for a number that was not measured: SKIPPED if unchanged or if the status is bad."""
    verdict = reading.verdict
    if verdict is Verdict.NEW and not reading.rule.is_measurement:
        # A blank cell is never compared, so a new row needs its counts, even if they are zero.
        return verdict
    has_not_moved = verdict is Verdict.PASS and not reading.refusal
    return Verdict.SKIPPED if crashed or has_not_moved else Verdict.NO_RESULT


def _judge_model(baseline: str, key: Key, readings: Readings, flaky: FlakyList) -> list[Finding]:
    findings = [
        Finding(baseline, key, column, *cell_verdict)
        for column, of_cell in readings.items()
        for cell_verdict in _cell_verdicts(of_cell)
    ]
    status_failed = any(f.verdict is Verdict.FAIL and f.rule.is_status for f in findings)
    for finding in findings:
        finding.flaky = flaky.lists(key) and is_flaky(finding, flaky)
        finding.status_failed = status_failed and not finding.rule.is_status
    return findings


CellVerdict = tuple[Verdict, str | None, tuple[Reading, ...]]


def _cell_verdicts(readings: list[Reading]) -> Iterator[CellVerdict]:
    """One cell's verdicts, usually one. A lost row and a changed value get one each, so both are shown."""
    if len(readings) == 1:
        yield readings[0].verdict, readings[0].value, (readings[0],)
        return
    for unstable in (False, True):
        group = [reading for reading in readings if reading.result.feed.unstable == unstable]
        lost = [reading for reading in group if reading.verdict is Verdict.NO_RESULT]
        measured = [r for r in group if r.verdict not in (Verdict.NO_RESULT, Verdict.SKIPPED)]
        if lost:
            yield Verdict.NO_RESULT, lost[0].value, tuple(lost)
        if measured:
            cell_verdict = _combine(measured)
            if not lost or cell_verdict[0] not in QUIET:
                yield cell_verdict
        elif group and not lost:
            yield Verdict.SKIPPED, group[0].value, tuple(group)


def _combine(readings: list[Reading]) -> CellVerdict:
    """One verdict from several readings. A measurement repeated in a job set takes its median first."""
    sets: dict[tuple[str, str], list[Reading]] = defaultdict(list)
    for reading in readings:
        sets[reading.result.set_id].append(reading)
    reduced = []
    for repeats in sets.values():
        first = repeats[0]
        if first.rule.is_measurement and len(repeats) > 1:
            if not _are_repeats(repeats):
                return Verdict.CONFLICT, None, tuple(repeats)
            value = _median(repeats)
            repeats = [replace(first, value=value, verdict=_verdict(first.rule, first.expected, value))]
        reduced += repeats
    return _reconcile(reduced)


def _are_repeats(readings: Sequence[Reading]) -> bool:
    """Whether most values lie near their median. If not, different things have been given one name."""
    middle = Decimal(_median(readings))
    low, high = sorted([middle / 2, middle * 2])
    # Near zero a ratio is meaningless, so values within the tolerance count as near too.
    slack = readings[0].rule.slack(middle)
    values = [Decimal(reading.value or 0) for reading in readings]
    near = sum(low <= value <= high or abs(value - middle) <= slack for value in values)
    return 2 * near > len(values) and len({reading.unit for reading in readings}) == 1


def _reconcile(readings: list[Reading]) -> CellVerdict:
    if all(reading.rule.is_auto for reading in readings):
        return _worst(readings)
    readings = sorted(readings, key=lambda reading: reading.verdict in QUIET)
    first = readings[0]
    values = [reading.value or "" for reading in readings]
    rules = {reading.rule for reading in readings}
    same_verdict = all(reading.verdict is first.verdict for reading in readings)
    numbers_pass = first.verdict is Verdict.PASS and not first.rule.is_status
    if not same_verdict or not (numbers_pass or all(rule.agree(values) for rule in rules)):
        return Verdict.CONFLICT, None, tuple(readings)
    several = first.rule.is_measurement and len(set(values)) > 1
    return first.verdict, _median(readings) if several else first.value, tuple(readings)


def _worst(readings: list[Reading]) -> CellVerdict:
    """The worst reading's verdict. Under `auto`, job sets may differ by noise, so that is no conflict."""
    higher_is_better = readings[0].rule.higher_is_better
    readings = sorted(readings, key=lambda reading: Decimal(reading.value or 0), reverse=not higher_is_better)
    return readings[0].verdict, readings[0].value, tuple(readings)


def _median(readings: Sequence[Reading]) -> str:
    return f"{median(Decimal(reading.value or 0) for reading in readings):f}"
