"""Whether the flaky lists excuse a measurement."""

from dataclasses import replace

from bot.core.flaky.lists import Allowance, FlakyList
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import names_of
from bot.core.verdicts.evidence import Evidence
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.measurements import Measurement
from bot.core.verdicts.rules import QUIET, Verdict, is_among


def is_listed(evidence: Evidence, measurement: Measurement) -> bool:
    """Whether an entry for the job's own platform covers the value. For an unchanged one, any entry does."""
    if measurement.expected is None or not evidence.flaky.lists(evidence.key):
        return False
    allowances = _allowances(evidence, measurement)
    rows = [row for row in measurement.values if row.changed] or [measurement]
    return all(any(_excuses(allowed, row) for allowed in allowances) for row in rows)


def is_flaky(finding: Finding, flaky: FlakyList) -> bool:
    """Whether these lists, which need not be the ones that it was judged with, cover the finding."""
    evidence = replace(finding.evidence, flaky=flaky)
    return all(is_listed(evidence, each) for each in finding.deviating or finding.deciding)


def lists_only_values(evidence: Evidence, measurement: Measurement) -> bool:
    """Whether each entry for this cell names the values that it covers."""
    return not any(allowed.any_value for allowed in _allowances(evidence, measurement))


def _allowances(evidence: Evidence, measurement: Measurement) -> list[Allowance]:
    place = measurement.result.feed.platform, evidence.baseline, evidence.metric
    return [evidence.flaky.allowance(name, *place) for name in names_of(evidence.key)]


def _excuses(allowed: Allowance, measurement: Measurement) -> bool:
    if measurement.verdict is Verdict.NO_RESULT:
        return allowed.may_be_absent if measurement.absent else allowed.may_be_blank
    if measurement.verdict in QUIET:
        return allowed.is_listed
    return allowed.any_value or _covers(allowed, measurement)


def _covers(allowed: Allowance, measurement: Measurement) -> bool:
    """Whether the value is listed. A measurement may lie anywhere between the baseline and a listed value."""
    rule = measurement.rule
    if rule.is_status:
        return is_among(measurement.value or "", allowed.values)
    expected, actual = parse_number(measurement.expected or ""), measurement.number
    if expected is None or actual is None:
        return False
    if not rule.is_measurement:
        return actual in allowed.numbers
    return any(
        min(expected, limit - rule.slack(limit)) <= actual <= max(expected, limit + rule.slack(limit))
        for limit in allowed.extremes
    )
