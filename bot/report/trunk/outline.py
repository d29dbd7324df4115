"""Lays out a text with many sections, such as the health issue, so that its start fits one screen."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.core.verdicts.changes import largest_first
from bot.core.verdicts.findings import Finding
from bot.report.findings.folding import summary, who
from bot.report.findings.listing import listing
from bot.report.findings.names import Names, heading_of
from bot.report.findings.rows import label, metric
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import MOST_ROWS, grouped
from bot.report.text.widths import narrow_table

Row = tuple[Finding, Sequence[str]]  # The cells after the finding's name, place and metric.

_MOST_RANGES = 3


class Outline:
    """Collects a text's sections, most important first. Once the screen is full, later ones are folded."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._shown: list[screen.Section] = []
        self._folded: list[screen.Section] = []

    def add(self, section: screen.Section, heading: str = "", advice: str = "") -> None:
        """Shows the start of the section, and folds the rest."""
        if heading:
            section = replace(section, intro=f"**{heading}:**" + "\n" * (not section.header), title=heading)
        if section.items:
            self._shown.append(replace(section, outro=advice, least=int(len(self._shown) < 2)))

    def bullets(self, heading: str, lines: Iterable[str], advice: str = "") -> None:
        """Adds a list."""
        self.add(screen.bullets(lines), heading, advice)

    def table(self, columns: Sequence[str], rows: Sequence[Row], *, labelled: bool = False) -> screen.Section:
        """A row for each finding, in the given order."""

        def cells(finding: Finding) -> list[str]:
            place = md.wrappable(md.code(self.names.place(finding.platforms, finding.baseline)))
            named = [md.code(self.names.model(finding)), place, metric(finding.metric)]
            return [label(finding), *named] if labelled else named

        noun = heading_of(finding for finding, _ in rows)
        header = [*[""] * labelled, noun, "Where", "Metric", *columns]
        return narrow_table(header, [[*cells(finding), *rest] for finding, rest in rows])

    def cells(self, heading: str, columns: Sequence[str], rows: Sequence[Row], advice: str = "") -> None:
        """Adds a table. A long one is folded, and shown as a line for each metric."""
        table = self.table(columns, rows)
        if len(rows) <= MOST_ROWS:
            self.add(table, heading, advice)
            return
        by_metric = grouped((finding for finding, _ in rows), lambda finding: finding.metric)
        self.bullets(
            heading, (f"{metric(each[0].metric)}: {who(each, self.names)}" for each in by_metric), advice
        )
        self._folded.append(replace(table, title=f"{heading}: all {len(rows):,}"))

    def changes(
        self, heading: str, columns: Sequence[str], rows: Sequence[Row], since: str, *, labelled: bool = False
    ) -> None:
        """Adds a table of changed values, worst first.

        A long one is summarised, and its folded list keeps only the column named `since`.
        """
        cells = {id(finding): rest for finding, rest in rows}
        findings = largest_first(finding for finding, _ in rows)
        if len(rows) <= MOST_ROWS:
            self.add(self.table(columns, [(f, cells[id(f)]) for f in findings], labelled=labelled), heading)
            return

        def began(finding: Finding) -> str:
            return cells[id(finding)][columns.index(since)]

        ranges = list(dict.fromkeys(map(began, findings)))
        commits = f"{since}: {', '.join(ranges)}." if len(ranges) <= _MOST_RANGES else ""
        first, *others = (section for section in summary(findings, self.names) if section.items)
        intro = md.paragraphs(f"**{heading}:** {len(rows):,}. {commits}".strip(), first.intro)
        self._shown += [replace(first, intro=intro), *others]
        self._folded += listing(findings, self.names, f"{heading}: all {len(rows):,}", (since, began))

    def text(self, closing: str, budget: int) -> str:
        """The start of each part, then `closing`, which says what to do, and then the folds."""
        return screen.page(self._shown, closing=closing, folded=self._folded, budget=budget).text
