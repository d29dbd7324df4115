"""The full list of many findings, for the folds below their summary."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from bot.core.verdicts.findings import Finding
from bot.core.verdicts.rules import Verdict
from bot.core.verdicts.trunk import Trunk
from bot.report.findings.folding import change_text, is_timing
from bot.report.findings.names import Names, heading_of
from bot.report.findings.rows import actual, expected, label, metric, quantity, where
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import grouped, in_lines

_MOST_FILES = 3


def listing(
    findings: Sequence[Finding],
    names: Names,
    title: str,
    extra: tuple[str, Callable[[Finding], str]] | None = None,
) -> list[screen.Section]:
    """A table of all findings, with one row for a model that changed in the same way in several files.

    If a row has too many files to name, they go in a second list, by file.
    `extra` is one more column: its heading, and a function that gives its cells.
    """
    rows = grouped(findings, lambda finding: (_likeness(finding), extra and extra[1](finding)))
    is_one_place = len({(tuple(finding.platforms), finding.baseline) for finding in findings}) == 1
    columns = ["", heading_of(findings), "Change", *["Where"] * (not is_one_place)]
    cells = (_row(row, names)[: len(columns)] + ([extra[1](row[0])] if extra else []) for row in rows)
    by_model = screen.table([*columns, extra[0]] if extra else columns, cells, len(rows), title)
    if is_one_place:
        return [replace(by_model, intro=f"In {where(findings[0], names)}:")]
    unnamed = [finding for row in rows if len(row) > _MOST_FILES for finding in row]
    lines = in_lines(unnamed, lambda f: (f.label, f.baseline, tuple(f.platforms), _moved(f)))
    lines.sort(key=lambda line: line[0].baseline)
    return [by_model, screen.bullets((_file_line(line, names) for line in lines), title=f"{title}, by file")]


def _likeness(finding: Finding) -> Hashable:
    change = (finding.expected, finding.actual) if is_timing(finding) else change_text(finding)
    return finding.label, finding.key, "" if finding.absent else finding.metric, change


def _row(findings: Sequence[Finding], names: Names) -> list[str]:
    def files(alike: Sequence[Finding]) -> str:
        if len(findings) > _MOST_FILES:
            return md.count(len(alike), "file")
        return ", ".join(where(finding, names, wrap=True) for finding in alike)

    first, by_values = findings[0], grouped(findings, _moved)
    if len(by_values) == 1:
        change, places = _moved(first), files(findings)
    else:
        change = metric(first.metric) if first.verdict is Verdict.NEW else change_text(first)
        places = "<br>".join(f"{_values(alike[0])} in {files(alike)}" for alike in by_values)
    return [label(first), md.code(names.model(first)), change, places]


def _file_line(findings: Sequence[Finding], names: Names) -> str:
    first, models = findings[0], md.codes(map(names.model, findings), len(findings))
    return f"{where(first, names)}: {label(first)} {_moved(first)} for {models}"


def _moved(finding: Finding) -> str:
    return "no row" if finding.absent else f"{metric(finding.metric)} {_values(finding)}"


def _values(finding: Finding) -> str:
    is_news = finding.trunk is Trunk.DIFFERS and finding.trunk_actual not in (None, finding.expected)
    trunk = f" (trunk {quantity(finding, finding.trunk_actual)})" if is_news else ""
    before = "" if finding.expected is None else f"{expected(finding)}{trunk} → "
    return f"{before}{actual(finding)}"
