"""Findings as rows of a table."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from bot.core.errors import BadInput
from bot.core.tables.numbers import parse_number, plain
from bot.core.verdicts.changes import largest_first, relative_change
from bot.core.verdicts.findings import Below, Finding
from bot.core.verdicts.measurements import Measurement, Refusal
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.trunk import Trunk
from bot.core.verdicts.wide_tolerances import WideTolerances
from bot.report.findings.executions import every_value, is_repeated
from bot.report.findings.names import Names, heading_of
from bot.report.text import screen
from bot.report.text.figures import measurement, percent
from bot.report.text.markdown import code, count, link
from bot.report.text.widths import narrow_table

_PLAIN_UNIT = re.compile(r"[A-Za-zµμ%]{1,12}(/[A-Za-z]{1,8})?")

_SYMBOLS = {
    "FAIL": "❌",
    "CONFLICT": "🔀",
    "NO RESULT": "⚠️",
    "NEW": "🆕",
    "UNSURE": "❔",
    "IMPROVED": "🎉",
    "FLAKE": "🎲",
    "NOISE": "〰️",
    "FLAKY": "🎲",
    "ON TRUNK": "🌳",
    "BELOW": "🥞",
    "INFO": "👀",
    "DRIFT": "📈",
}


@dataclass(frozen=True)
class Line:
    """One finding, or all those of a model that left no row."""

    finding: Finding
    metrics: tuple[str, ...]


def lines_of(findings: Iterable[Finding]) -> list[Line]:
    """The findings as table lines, worst first. A model that left no row gets only one."""
    lines: dict[object, Line] = {}
    for finding in largest_first(findings):
        identity = (finding.baseline, finding.key) if finding.absent else id(finding)
        first = lines.get(identity, Line(finding, ()))
        lines[identity] = Line(first.finding, (*first.metrics, finding.metric))
    return sorted(lines.values(), key=lambda line: list(Verdict).index(line.finding.shown_verdict))


def where(finding: Finding, names: Names, *, wrap: bool = False) -> str:
    """The platform and the baseline, as a link to the job."""
    place = names.place(finding.platforms, finding.baseline)
    text = link(place, finding.job.url, wrap=wrap)
    return f"{text} (unstable)" if finding.unstable else text


def value(text: str | None) -> str:
    if text is None:
        return "–"
    return (
        text
        if len(text) < 30 and text.replace(".", "", 1).isdecimal() and len(text.partition(".")[0]) < 7
        else code(text, 80)
    )


def quantity(finding: Finding, text: str | None, *, unit: bool = True) -> str:
    """One of the finding's values. A measurement is rounded, and has its unit."""
    number = measurement(finding, text)
    if number is None:
        return value(text)
    if not (unit and finding.unit):
        return number
    return f"{number} {finding.unit if _PLAIN_UNIT.fullmatch(finding.unit) else code(finding.unit, 20)}"


def signed(step: Decimal) -> str:
    """A count's change, as in `+1`."""
    return f"{'-' if step < 0 else '+'}{value(plain(abs(step)))}"


def metric(name: str) -> str:
    words = name.split("_")
    return name if all(word.isascii() and word.isalnum() for word in words) and len(name) < 40 else code(name)


def expected(finding: Finding) -> str:
    floor = "≥ " if finding.rule.floor is not None else ""
    margin = f" ±{finding.rule.tolerance}" if finding.rule.tolerance and finding.expected else ""
    return f"{floor}{quantity(finding, finding.expected)}{margin}"


def actual(finding: Finding) -> str:
    """The value that was judged, and below it each execution's if there were several."""
    if not is_repeated(finding):
        return _judged_value(finding)
    values = every_value(finding, lambda text: quantity(finding, text, unit=False))
    return values if finding.is_cleared else f"{_judged_value(finding)}<br>{values}"


def _judged_value(finding: Finding) -> str:
    if finding.verdict is Verdict.CONFLICT:
        sources = list(dict.fromkeys(_with_source(row) for each in finding.deciding for row in each.values))
        return "<br>".join(sources[:6] + ([f"and {len(sources) - 6} more"] if len(sources) > 6 else []))
    if finding.verdict is Verdict.NO_RESULT:
        return lost_value(finding) + (f" ({value(finding.actual)})" if finding.actual else "")
    change = relative_change(finding)
    return f"**{quantity(finding, finding.actual)}**" + ("" if change is None else f" ({percent(change)})")


def lost_value(finding: Finding) -> str:
    if finding.absent:
        return "no row"
    if finding.refusal is Refusal.UNIT:
        return "in another unit"
    if finding.actual is None:
        return "no value"
    return "not a number" if parse_number(finding.actual) is None else "not measured"


def _with_source(row: Measurement) -> str:
    return f"**{value(row.value)}** in {link(row.result.job.name, row.result.job.url)}"


def label(finding: Finding, *, bold: bool = False) -> str:
    return f"{_SYMBOLS[finding.label]} {f'**{finding.label}**' if bold else finding.label}"


def pull_link(below: Below) -> str:
    """A link to the pull request that a finding comes from."""
    return f"[#{below.number}]({below.url})"


def _with_origin(finding: Finding) -> str:
    return f"{label(finding)} {pull_link(finding.below)}" if finding.below else label(finding)


def findings_table(lines: Sequence[Line], names: Names, actual_title: str) -> screen.Section:
    """A row for each line."""
    with_trunk = any(line.finding.trunk in (Trunk.SAME, Trunk.DIFFERS, Trunk.RECOVERED) for line in lines)

    def cells(line: Line) -> list[str]:
        finding = line.finding
        trunk = "unknown" if finding.trunk is Trunk.UNKNOWN else quantity(finding, finding.trunk_actual)
        metrics = ", ".join(map(metric, line.metrics))
        return [metrics, expected(finding), *[trunk] * with_trunk, actual(finding)]

    columns = ["Metric", "Expected:", *["Trunk:"] * with_trunk, f"{actual_title}:"]
    findings = [line.finding for line in lines]
    repeats = with_trunk and all(finding.trunk_actual == finding.expected for finding in findings)
    return labelled_table(findings, names, columns, list(map(cells, lines)), "Trunk:" if repeats else "")


def labelled_table(
    findings: Sequence[Finding],
    names: Names,
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    spare: str = "",
) -> screen.Section:
    """A table of `rows`, each led by its finding's label, name and place. `narrow_table` explains `spare`."""
    full = [
        [_with_origin(finding), code(names.model(finding)), where(finding, names, wrap=True), *row]
        for finding, row in zip(findings, rows, strict=True)
    ]
    return narrow_table(["", heading_of(findings), "Where", *columns], full, spare)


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
