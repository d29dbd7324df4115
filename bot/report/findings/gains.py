"""The warning about a gain that may be too good to be true."""

from collections.abc import Callable, Iterable

from bot.core.verdicts.findings import Finding
from bot.report.findings.names import Names, noun_of
from bot.report.text.markdown import code, count


def too_good_warning(
    findings: Iterable[Finding], names: Names, quote: Callable[[str], str] = code
) -> list[str]:
    """One line for those that are at least twice as good as expected. Empty if there are none."""
    rows = list({finding.key: finding for finding in findings if finding.is_too_good}.values())
    if not rows:
        return []
    subject = quote(names.model(rows[0])) if len(rows) == 1 else f"Each of {count(len(rows), noun_of(rows))}"
    return [
        f"{subject} is at least twice as good as expected. Check that it still does its work, then record it."
    ]
