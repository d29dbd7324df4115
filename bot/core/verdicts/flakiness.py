"""Whether the flaky lists excuse a finding."""

from bot.core.flaky.lists import FlakyEntry, FlakyList
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.findings import Finding, Reading
from bot.core.verdicts.rules import QUIET, Verdict


def is_flaky(finding: Finding, flaky: FlakyList) -> bool:
    """Whether every job's deviation is covered by an entry for that job's own platform."""

    def is_listed(reading: Reading) -> bool:
        entries = flaky.entries_for(finding.key, reading.result.feed.platform, finding.baseline)
        return any(_excuses(entry, finding.metric, reading) for entry in entries)

    return finding.expected is not None and all(map(is_listed, deviating(finding) or finding.readings))


def deviating(finding: Finding) -> list[Reading]:
    """The readings that differ from the baseline."""
    return [reading for reading in finding.readings if reading.verdict not in QUIET]


def _excuses(entry: FlakyEntry, metric: str, reading: Reading) -> bool:
    if reading.verdict is Verdict.NO_RESULT:
        # A row is lost whole, whichever metrics the entry names.
        return entry.may_be_absent and (reading.absent or entry.covers_metric(metric))
    if not entry.covers_metric(metric):
        return False
    if entry.values is None or reading.verdict in QUIET:
        return True
    return any(_covers(listed, reading) for listed in entry.values)


def _covers(listed: str, reading: Reading) -> bool:
    """A measurement never repeats exactly, so its listed value covers everything up to that value."""
    rule = reading.rule
    if rule.is_status:
        return listed == reading.value
    limit, expected, actual = (parse_number(text or "") for text in (listed, reading.expected, reading.value))
    if limit is None or expected is None or actual is None:
        return False
    if not rule.is_measurement:
        return actual == limit
    slack = rule.slack(limit)
    return min(expected, limit - slack) <= actual <= max(expected, limit + slack)
