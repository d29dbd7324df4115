"""Findings as rows of a table."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bot.core.errors import BadInput
from bot.core.tables.numbers import parse_number
from bot.core.verdicts.findings import Finding, Reading, Refusal, Trunk, worst_first
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.wide_tolerances import WideTolerances
from bot.report.markdown import code, count, link, table

_SYMBOLS = {
    "FAIL": "❌",
    "CONFLICT": "🔀",
    "NO RESULT": "⚠️",
    "NEW": "🆕",
    "UNSURE": "❔",
    "IMPROVED": "🎉",
    "FLAKY": "🎲",
    "ON TRUNK": "🌳",
    "INFO": "👀",
}


@dataclass(frozen=True)
class Line:
    """One finding, or all those of a model that left no row."""

    finding: Finding
    metrics: tuple[str, ...]


def lines_of(findings: Iterable[Finding]) -> list[Line]:
    lines: dict[object, Line] = {}
    for finding in sorted(findings, key=worst_first):
        identity = (finding.baseline, finding.key) if finding.absent else id(finding)
        first = lines.get(identity, Line(finding, ()))
        lines[identity] = Line(first.finding, (*first.metrics, finding.metric))
    return sorted(lines.values(), key=lambda line: list(Verdict).index(line.finding.shown_verdict))


def stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".csv")


def place(platforms: Iterable[str], baseline: str) -> str:
    return " · ".join(filter(None, [", ".join(filter(None, platforms)), stem(baseline)]))


def where(finding: Finding) -> str:
    text = link(place(finding.platforms, finding.baseline), finding.readings[0].result.job.url)
    return f"{text} (unstable)" if finding.unstable else text


def value(text: str | None) -> str:
    if text is None:
        return "–"
    return (
        text
        if len(text) < 30 and text.replace(".", "", 1).isdecimal() and len(text.partition(".")[0]) < 7
        else code(text, 80)
    )


def metric(name: str) -> str:
    words = name.split("_")
    return name if all(word.isascii() and word.isalnum() for word in words) and len(name) < 40 else code(name)


def expected(finding: Finding) -> str:
    floor = "≥ " if finding.rule.floor is not None else ""
    margin = f" ±{finding.rule.tolerance}" if finding.rule.tolerance and finding.expected else ""
    return f"{floor}{value(finding.expected)}{margin}"


def actual(finding: Finding) -> str:
    if finding.verdict is Verdict.CONFLICT:
        sources = list(dict.fromkeys(map(_with_source, finding.readings)))
        return "<br>".join(sources[:6] + ([f"and {len(sources) - 6} more"] if len(sources) > 6 else []))
    if finding.verdict is Verdict.NO_RESULT:
        return lost_value(finding) + (f" ({value(finding.actual)})" if finding.actual else "")
    return f"**{value(finding.actual)}**{_shift(finding)}"


def lost_value(finding: Finding) -> str:
    if finding.absent:
        return "no row"
    if finding.refusal is Refusal.UNIT:
        return "in another unit"
    if finding.actual is None:
        return "no value"
    return "not a number" if parse_number(finding.actual) is None else "not measured"


def _shift(finding: Finding) -> str:
    before, now = parse_number(finding.expected or ""), parse_number(finding.actual or "")
    if not finding.rule.is_measurement or not before or now is None:
        return ""
    return f" ({(now - before) / abs(before):+.1%})"


def _with_source(reading: Reading) -> str:
    return f"**{value(reading.value)}** in {link(reading.result.job.name, reading.result.job.url)}"


def label(finding: Finding) -> str:
    return f"{_SYMBOLS[finding.label]} {finding.label}"


def findings_table(lines: Sequence[Line], budget: int, actual_title: str = "This PR") -> str:
    with_trunk = any(line.finding.trunk in (Trunk.SAME, Trunk.DIFFERS) for line in lines)

    def cells(line: Line) -> list[str]:
        finding = line.finding
        trunk = "unknown" if finding.trunk is Trunk.UNKNOWN else value(finding.trunk_actual)
        return [
            label(finding),
            code(finding.model),
            where(finding),
            ", ".join(map(metric, line.metrics)),
            expected(finding),
            *([trunk] if with_trunk else []),
            actual(finding),
        ]

    columns = [
        "",
        "Model",
        "Where",
        "Metric",
        "Expected:",
        *(["Trunk:"] if with_trunk else []),
        f"{actual_title}:",
    ]
    return table(columns, lines, cells, budget)


def wide_tolerance_text(wide: WideTolerances, quote: Callable[[str], str] = code) -> str:
    """The warning about a column of fractions that look like percentages."""
    return (
        f"In {quote(wide.baseline)}, {quote(wide.column)} allows 100% or more in {count(wide.rows, 'row')}: "
        f"a cell such as {quote(wide.example)} is read as a fraction. "
        "If it is a percentage, set `tolerance_as: percent`."
    )


def error_line(error: BadInput) -> str:
    line = f", line {error.line}" if error.line else ""
    return f"🚫 {code(error.file)}{line}: {code(error.cause, 600)}"
