"""The part of the report that says which expectations a pull request makes easier to meet."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from bot.core.review.loosenings import EVERY_ROW, Edit, Kind, worst_edit_first
from bot.core.tables.numbers import parse_number
from bot.report.findings.rows import metric, signed, value
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import MOST_ROWS, examples, grouped, in_lines
from bot.report.text.figures import rounded
from bot.report.text.short_names import shorten

_MOST_VARIANTS = 3
# Of one list in the config, this many added or removed items get a line each. More are counted.
_MOST_ITEMS = 5
_MOST_KEYS = 50


def loosening_sections(edits: Sequence[Edit], noun: str) -> tuple[screen.Section, list[screen.Section]]:
    """The loosenings to show, and those to fold. Many are summarised, and listed in the fold."""
    edits = sorted(edits, key=worst_edit_first)
    names = sorted({edit.model for edit in edits})
    heading = f"🔓 **This pull request loosens {md.count(len(edits), 'expectation')}:**"
    if len(edits) <= MOST_ROWS:
        return screen.bullets((_line([edit], names) for edit in edits), heading, "Loosenings"), []
    summary = [line for alike in grouped(edits, _kind) for line in _summary(alike, names, noun)]
    lines = [_line(alike, names) for alike in in_lines(edits, lambda edit: (edit.file, _what(edit)))]
    return screen.bullets(summary, heading), [screen.bullets(lines, title=f"All {len(edits):,} loosenings")]


def config_section(edits: Sequence[Edit]) -> screen.Section:
    """The keys of the config that the pull request changes."""

    def line(edit: Edit) -> str:
        old, new = (text if text is None else md.code(text) for text in (edit.old, edit.new))
        what = f"{old} → {new}" if old and new else f"{old} removed" if old else f"{new} added"
        return f"{md.code(edit.setting)}: {what}"

    def lines_of(alike: Sequence[Edit]) -> list[str]:
        if len(alike) <= _MOST_ITEMS:
            return list(map(line, alike))
        first = alike[0]
        what = f"{len(alike):,} {'added' if first.old is None else 'removed'}"
        return [
            f"{md.code(first.setting)}: {what} ({examples(each.old or each.new or '' for each in alike)})"
        ]

    groups = grouped(edits, lambda edit: (edit.setting, edit.old is None, edit.new is None))
    lines = [each for alike in groups[:_MOST_KEYS] for each in lines_of(alike)]
    if rest := sum(map(len, groups[_MOST_KEYS:])):
        lines.append(f"{md.count(rest, 'more change')}: see the diff of {md.code(edits[0].file)}")
    heading = "⚙️ **This pull request changes the config.** It applies once merged:"
    return screen.bullets(lines, heading, "Changed keys of the config")


def _moved(edit: Edit) -> str:
    pair = edit.old, edit.new
    is_measured = edit.kind is Kind.WORSENED and any("." in (text or "") for text in pair)
    return " → ".join((is_measured and rounded(text, pair)) or value(text) for text in pair)


def _what(edit: Edit) -> str:
    moved = _moved(edit)
    owner = f" of {metric(edit.metric)}" if edit.metric else ""
    return {
        Kind.WORSENED: f"{metric(edit.metric)} {moved}",
        Kind.BLANKED: f"{metric(edit.metric)} is no longer compared",
        Kind.SETTING: f"{md.code(edit.setting)}{owner} {moved}",
        Kind.DELETED: "row deleted",
        Kind.WIDENED: f"margin of {metric(edit.metric)} {moved}",
        Kind.LISTED_FLAKY: f"listed as flaky on {md.code(edit.new or '')}",
    }[edit.kind]


def _line(edits: Sequence[Edit], names: Sequence[str]) -> str:
    """One edit of one file, with every row that it was made in."""
    rows = md.codes((shorten(edit.model, names) for edit in edits), len(edits))
    if edits[0].kind is Kind.SETTING and edits[0].key == EVERY_ROW:
        return f"{_what(edits[0])} in {md.code(edits[0].file)}"
    return f"{rows}: {_what(edits[0])} in {md.code(edits[0].file)}"


def _step(edit: Edit) -> Decimal | None:
    if edit.kind is not Kind.WORSENED or edit.is_status:
        return None
    old, new = parse_number(edit.old or ""), parse_number(edit.new or "")
    return None if old is None or new is None else new - old


def _kind(edit: Edit) -> Edit:
    """A grouping key that is equal for edits that differ only in their row, file and amount."""
    general = replace(edit, file="", key=())
    has_amount = edit.kind is Kind.WIDENED or _step(edit) is not None
    has_no_values = edit.kind in (Kind.BLANKED, Kind.DELETED)
    return replace(general, old=None, new=None) if has_amount or has_no_values else general


def _change(edit: Edit) -> str:
    step = _step(edit)
    return _what(edit) if step is None or step != int(step) else f"{metric(edit.metric)} {signed(step)}"


def _summary(edits: Sequence[Edit], names: Sequence[str], noun: str) -> list[str]:
    variants = grouped(edits, _change)
    if len(variants) <= _MOST_VARIANTS:
        return [_sum_up(_change(alike[0]), alike, names, noun) for alike in variants]
    worst = edits[0]
    what = (
        f"{metric(worst.metric)} worse"
        if worst.kind is Kind.WORSENED
        else f"margin of {metric(worst.metric)} wider"
    )
    return [_sum_up(f"{what}, at most {_moved(worst)}", edits, names, noun)]


def _sum_up(change: str, edits: Sequence[Edit], names: Sequence[str], noun: str) -> str:
    if len(edits) == 1:
        return _line(edits, names)
    models = list(dict.fromkeys(edit.model for edit in edits))
    files = {edit.file for edit in edits}
    place = md.code(edits[0].file) if len(files) == 1 else md.count(len(files), "file")
    some = examples(shorten(model, names) for model in models)
    if len(models) == 1:
        return f"{some}: {change} in {place}"
    return f"{change}: {md.count(len(models), noun)} in {place} ({some})"
