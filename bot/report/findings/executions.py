"""What several executions measured for one finding, such as "failed 1 of 2"."""

from collections.abc import Callable

from bot.core.verdicts.findings import Finding
from bot.core.verdicts.measurements import Measurement
from bot.core.verdicts.rules import Verdict

_MOST_VALUES = 12
_VERBS = {Verdict.FAIL: "failed", Verdict.IMPROVED: "improved", Verdict.NO_RESULT: "missing in"}


def is_repeated(finding: Finding) -> bool:
    """Whether a job set measured it more than once."""
    measured = finding.measurements
    return len(measured) > len({each.result.set_id for each in measured})


def tally(finding: Finding) -> str:
    """How many of the executions show the change."""
    measured = finding.measurements
    if finding.verdict is Verdict.NEW:
        return f"measured {len(measured)} times"
    verdicts = [each.verdict for each in measured if each.changed]
    verb = _VERBS.get(verdicts[0], "differed in") if len(set(verdicts)) == 1 else "differed in"
    return f"{verb} {len(verdicts)} of {len(measured)}"


def every_value(finding: Finding, shown: Callable[[str], str]) -> str:
    """The tally and each execution's value, oldest first. `shown` formats one value."""

    def text(measurement: Measurement) -> str:
        values = (shown(row.value) for row in measurement.values if row.value and row.has_value)
        return " / ".join(values) or ("no row" if measurement.absent else "no value")

    measured = finding.measurements
    values = ["…"] * (len(measured) > _MOST_VALUES) + list(map(text, measured[-_MOST_VALUES:]))
    return f"{tally(finding)}: {', '.join(values)}"
