"""The findings of a report or a reply: a row each if they are few, and else a summary and a folded list."""

from collections.abc import Sequence
from dataclasses import replace

from bot.report import markdown as md
from bot.report import screen
from bot.report.alike import MOST_ROWS
from bot.report.folding import needs_folding, summary
from bot.report.listing import listing
from bot.report.names import Names
from bot.report.rows import Line, findings_table

_FOLDED_SUMMARY_LINES = 20
_FOLDED_SUMMARY_BYTES = 5_000


def shown_and_folded(
    lines: Sequence[Line], names: Names, actual_title: str
) -> tuple[list[screen.Section], list[screen.Section]]:
    """What belongs on the first screen, and what is folded below it."""
    findings = [line.finding for line in lines]
    if not needs_folding(findings):
        return [replace(findings_table(lines, names, actual_title), title="Findings", least=MOST_ROWS)], []
    title = f"All {md.count(len(lines), 'finding')}"
    return summary(findings, names), _every_row(lines, names, actual_title, title)


def all_folded(lines: Sequence[Line], names: Names, actual_title: str, title: str) -> list[screen.Section]:
    """For findings that stay off the first screen. A long list opens with its summary."""
    findings = [line.finding for line in lines]
    rows = _every_row(lines, names, actual_title, title)
    if not needs_folding(findings):
        return rows
    intro, _ = screen.fit(summary(findings, names), _FOLDED_SUMMARY_LINES, _FOLDED_SUMMARY_BYTES)
    return [replace(rows[0], intro=md.paragraphs(intro, rows[0].intro)), *rows[1:]]


def _every_row(lines: Sequence[Line], names: Names, actual_title: str, title: str) -> list[screen.Section]:
    if len(lines) <= MOST_ROWS:
        return [replace(findings_table(lines, names, actual_title), title=title)]
    return listing([line.finding for line in lines], names, title)
