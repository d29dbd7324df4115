"""The report's fold with a chart for each blocking measurement. It shows only what the verdict had read."""

from collections.abc import Sequence
from itertools import islice

from bot.core.verdicts.changes import largest_first
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.measurements import Measurement, numbers_of
from bot.report.findings.names import Names
from bot.report.findings.rows import actual, expected, metric, where
from bot.report.history.tracks import limits
from bot.report.text import markdown as md
from bot.report.text import mermaid, screen
from bot.report.text.alike import MOST_ROWS

_MOST_EXECUTIONS = 5
_KEY = "🟦 trunk's commits, oldest first · 🟥 this pull request · 🟩 the limits of what passes"


def charts_section(findings: Sequence[Finding], names: Names) -> screen.Section:
    """The largest changes first. A measurement has a chart if there are two values to join."""
    measured = (f for f in findings if f.blocks and f.rule.is_measurement and _here(f))
    drawn = [f for f in largest_first(measured) if len(_here(f)) + len(_on_trunk(f)) > 1]
    title = f"📈 {md.count(len(drawn), 'chart')}"
    if len(drawn) > MOST_ROWS:
        title = f"📈 Charts of the {MOST_ROWS} largest of {len(drawn):,} changes"
    charts = [_chart(finding, names) for finding in islice(drawn, MOST_ROWS)]
    return screen.Section(charts, intro=_KEY, separator="\n\n", title=title)


def _comparable(finding: Finding, each: Measurement) -> bool:
    return each.number is not None and each.has_value and each.unit == finding.unit


def _here(finding: Finding) -> list[Measurement]:
    """Of several job sets, those of the one that shows the finding."""
    own = (each for each in finding.measurements if each.result.set_id == finding.first.result.set_id)
    return [each for each in own if _comparable(finding, each)][-_MOST_EXECUTIONS:]


def _on_trunk(finding: Finding) -> list[tuple[str, Measurement]]:
    """Each value with its commit, oldest first, from the job set that the report's Trunk column shows."""
    nearest = finding.trunk_view.point
    points = finding.evidence.series_under(finding.first)
    own = (p for p in points if nearest and p.result.feed.set_stem == nearest.result.feed.set_stem)
    found = [(p.sha, each) for p in own for each in p.measurements if _comparable(finding, each)]
    return found[: mermaid.MOST_LABELS - _MOST_EXECUTIONS][::-1]


def _chart(finding: Finding, names: Names) -> str:
    trunk, here = _on_trunk(finding), numbers_of(_here(finding))
    axis = mermaid.commit_axis((sha for sha, _ in trunk), len(here))
    edges = [limit for limit in limits(finding) or () if limit is not None]
    values = "" if finding.expected is None else f"{expected(finding)} → "
    title = (
        f"{metric(finding.metric)} of {md.code(names.model(finding))} in {where(finding, names)}: {values}"
    )
    drawing = mermaid.chart(axis, numbers_of([each for _, each in trunk]), edges, here)
    return f"{title}{actual(finding)}\n{drawing}"
