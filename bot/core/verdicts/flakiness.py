"""Whether the flaky lists excuse a finding."""

from bot.core.flaky.lists import Allowance, FlakyList
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import names_of
from bot.core.verdicts.findings import Finding, Reading
from bot.core.verdicts.rules import QUIET, Verdict, is_among


def is_flaky(finding: Finding, flaky: FlakyList) -> bool:
    """Whether every job's deviation is covered by an entry for that job's own platform."""

    def is_listed(reading: Reading) -> bool:
        place = reading.result.feed.platform, finding.baseline, finding.metric
        return any(_excuses(flaky.allowance(name, *place), reading) for name in names_of(finding.key))

    return finding.expected is not None and all(map(is_listed, deviating(finding) or finding.readings))


def deviating(finding: Finding) -> list[Reading]:
    """The readings that differ from the baseline."""
    return [reading for reading in finding.readings if reading.verdict not in QUIET]


def _excuses(allowed: Allowance, reading: Reading) -> bool:
    if reading.verdict is Verdict.NO_RESULT:
        return allowed.may_be_absent if reading.absent else allowed.may_be_blank
    if reading.verdict in QUIET:
        return allowed.is_listed
    return allowed.any_value or _covers(allowed, reading)


def _covers(allowed: Allowance, reading: Reading) -> bool:
    """Whether the value is listed. A measurement may lie anywhere between the baseline and a listed value."""
    rule = reading.rule
    if rule.is_status:
        return is_among(reading.value or "", allowed.values)
    expected, actual = parse_number(reading.expected or ""), parse_number(reading.value or "")
    if expected is None or actual is None:
        return False
    if not rule.is_measurement:
        return actual in allowed.numbers
    return any(
        min(expected, limit - rule.slack(limit)) <= actual <= max(expected, limit + rule.slack(limit))
        for limit in allowed.extremes
    )
