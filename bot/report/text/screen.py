"""Fits a long text to one screen and to GitHub's size limit: the start is shown, and the rest folded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from bot.report.text import markdown as md

SCREEN_LINES = 40
_SCREEN_BYTES = 30_000
# The most that a comment and its check's page can hold together.
_MOST_BYTES = 2 * md.MAX_BYTES
# A fold's tags, and the sentence about what was left out.
_FRAME_BYTES = 250


@dataclass(frozen=True)
class Section:
    """A list, a table or some notes, worst first."""

    items: Sequence[str]
    intro: str = ""  # Shown once, above the first item.
    outro: str = ""  # Shown once, below the first items.
    header: str = ""  # A table's header, repeated on each part of the table.
    separator: str = "\n"
    title: str = ""  # The title of the fold with the items that are not shown.
    total: int = 0  # Counts the items that were never rendered, too.
    least: int = 1  # Items that are shown even if the screen is full.

    @property
    def count(self) -> int:
        """How many items it has, including those that were never rendered."""
        return max(self.total, len(self.items))

    def start(self, shown: int) -> str:
        """The text of the first items."""
        if not shown:
            return ""
        body = "\n".join(filter(None, [self.header, self.separator.join(self.items[:shown])]))
        gap = "\n" if body.startswith("- ") else "\n\n"
        return md.paragraphs(gap.join(filter(None, [self.intro, body])), self.outro)

    def after(self, shown: int) -> "Section":
        """The remainder, once the first items are shown."""
        if not shown:
            return self
        return replace(self, items=self.items[shown:], intro="", outro="", total=self.count - shown)


def bullets(lines: Iterable[str], intro: str = "", title: str = "") -> Section:
    """A list."""
    return Section([f"- {line}" for line in lines], intro, title=title)


def notes(lines: Sequence[str], title: str = "") -> Section:
    """Lines that each start with a symbol, and so need no bullets."""
    return Section(lines, separator="\n\n", title=title)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]], total: int, title: str = "") -> Section:
    """A table. It stops reading `rows` once no page could hold more, so pass a generator."""
    items, budget = [], _MOST_BYTES
    for cells in rows:
        items.append(md.table_row(cells))
        budget -= md.size(items[-1])
        if budget < 0:
            break
    return Section(items, header=md.table_header(columns), title=title, total=total)


def line_count(text: str) -> int:
    """The lines of a text, blank ones included."""
    return text.count("\n") + 1


def fit(
    sections: Sequence[Section], lines: int = SCREEN_LINES, budget: int = _SCREEN_BYTES
) -> tuple[str, list[Section]]:
    """The first items of each section within these lines, and the sections' remainders, to be folded.

    A section without a title leaves no remainder: the caller folds a fuller list of its own.
    """
    sections = [section for section in sections if section.items]
    shown = [min(len(section.items), lines) for section in sections]

    def text() -> str:
        return md.paragraphs(*map(_beginning, sections, shown))

    def fits(limit: float) -> bool:
        return line_count(whole := text()) <= limit and md.size(whole) <= budget

    def grow(index: int, limit: float) -> bool:
        if shown[index] == len(sections[index].items):
            return False
        shown[index] += 1
        has_grown = fits(limit)
        shown[index] -= not has_grown
        return has_grown

    if not fits(lines):
        shown = [min(1, section.least) for section in sections]
        for index, section in enumerate(sections):
            while shown[index] < section.least and grow(index, inf):
                pass
        # Add one item to each section in turn, so that a long section cannot push out the others.
        while sum(grow(index, lines) for index in range(len(sections))):
            pass
    rests = [
        replace(
            section.after(count), title=f"{section.title}: {section.count - count:,}{' more' * bool(count)}"
        )
        for section, count in zip(sections, shown, strict=True)
        if section.title and count < section.count
    ]
    return text(), rests


def _beginning(section: Section, shown: int) -> str:
    hidden = section.count - shown if shown else 0
    return md.paragraphs(section.start(shown), f"… and {hidden:,} more below." if hidden else "")


def _fold(sections: Sequence[Section], budget: int, elsewhere: str = "") -> tuple[str, list[Section]]:
    """Each section in a fold of its own, and what did not fit. `elsewhere` says where that can be read."""
    sections = [section for section in sections if section.count]
    shown = [0] * len(sections)
    budget -= sum(
        md.size(each.title + each.intro + each.outro + each.header) + _FRAME_BYTES for each in sections
    )
    # Short sections get their bytes first, and the long ones share what remains.
    by_size = sorted(range(len(sections)), key=lambda index: md.size("".join(sections[index].items)))
    for turn, index in enumerate(by_size):
        share = budget // (len(sections) - turn)
        for item in sections[index].items:
            cost = md.size(item + sections[index].separator)
            if cost > share:
                break
            share, budget, shown[index] = share - cost, budget - cost, shown[index] + 1
    folds, rests = [], []
    for section, count in zip(sections, shown, strict=True):
        rest, left_out = section.after(count), ""
        if rest.count:
            more = md.count(rest.count, "more row" if section.header else "more line")
            left_out = f"{more} left out to fit. {elsewhere}".strip()
            rests.append(replace(rest, title=f"{section.title} (continued)"))
        folds.append(md.details(section.title, md.paragraphs(section.start(count), left_out)))
    return md.paragraphs(*folds), rests


class Page(NamedTuple):
    text: str
    left_out: Sequence[Section]  # What even the folds had no room for.


def page(
    sections: Sequence[Section],
    *,
    top: str = "",
    closing: str = "",
    folded: Sequence[Section] = (),
    lines: int = SCREEN_LINES,
    budget: int = md.MAX_BYTES,
    elsewhere: str = "",
) -> Page:
    """Lays out every long text: `top`, the start of each section, `closing`, and then the folds.

    All but the folds fit `lines`, with a hidden marker's line above. The whole fits `budget` bytes. The
    folds hold the sections' remainders and then `folded`. `elsewhere` says where to read what is left out.
    """
    room = lines - 1 - sum(line_count(part) + 1 for part in (top, closing) if part)
    shown, rests = fit(sections, room, min(_SCREEN_BYTES, budget // 2))
    # The closing says what to do next, so it is always on the first screen.
    is_full = line_count(shown) > room
    first = md.paragraphs(top, closing, shown) if is_full else md.paragraphs(top, shown, closing)
    folds, left_out = _fold([*rests, *folded], budget - md.size(first), elsewhere)
    return Page(md.paragraphs(first, folds), left_out)
