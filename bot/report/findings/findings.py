"""The findings of a report or a reply: a row each if they are few, or else a summary and a folded list."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.verdicts.findings import Finding
from bot.report.findings.folding import grouped_timings, summary
from bot.report.findings.listing import listing
from bot.report.findings.names import Names
from bot.report.findings.rows import Line, findings_table
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import MOST_ROWS

_FOLDED_SUMMARY_LINES = 20
_FOLDED_SUMMARY_BYTES = 5_000


def shown_and_folded(
    lines: Sequence[Line], names: Names, actual_title: str
) -> tuple[list[screen.Section], list[screen.Section]]:
    """What belongs on the first screen, and what is folded below it."""
    summed = _summed_up(lines)
    ids = set(map(id, summed))
    alone = [line for line in lines if id(line.finding) not in ids]
    rows = replace(findings_table(alone, names, actual_title), title="Findings", least=MOST_ROWS)
    hidden = [line for line in lines if id(line.finding) in ids]
    number = md.count(len(hidden), "finding")
    title = f"All {number}" if len(lines) > MOST_ROWS else f"The {number} in these groups"
    folded = _every_row(hidden, names, actual_title, title) if hidden else []
    return [rows, *summary(summed, names)], folded


def all_folded(lines: Sequence[Line], names: Names, actual_title: str, title: str) -> list[screen.Section]:
    """The folded list of findings that stay off the first screen. A long list opens with its summary."""
    first, *others = _every_row(lines, names, actual_title, title)
    intro, _ = screen.fit(summary(_summed_up(lines), names), _FOLDED_SUMMARY_LINES, _FOLDED_SUMMARY_BYTES)
    return [replace(first, intro=md.paragraphs(intro, first.intro)), *others]


def _summed_up(lines: Sequence[Line]) -> list[Finding]:
    """The findings that get no row of their own on the first screen."""
    findings = [line.finding for line in lines]
    return findings if len(findings) > MOST_ROWS else grouped_timings(findings)


def _every_row(lines: Sequence[Line], names: Names, actual_title: str, title: str) -> list[screen.Section]:
    if len(lines) <= MOST_ROWS:
        return [replace(findings_table(lines, names, actual_title), title=title)]
    return listing([line.finding for line in lines], names, title)
