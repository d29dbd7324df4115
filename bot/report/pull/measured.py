"""Tells a reviewer what shows each edited cell, and which due baselines were not run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bot.core.review.edited_cells import WHOLE_ROW, EditedCell, Support
from bot.core.review.review import Review
from bot.core.tables.reader import model_name
from bot.report.findings.rows import metric, value
from bot.report.pull.siblings import how_to_test
from bot.report.text import markdown as md
from bot.report.text import screen
from bot.report.text.alike import examples, in_lines
from bot.report.text.short_names import shorten

NOT_FULLY_TESTED = "not fully tested"
_MOST_FILES = 3
_WORDS = {
    Support.NOTHING: "not measured",
    Support.TRUNK: "matching trunk",
    Support.OTHER_VALUE: "measured with another result",
    Support.HERE: "measured here",
}


def in_title(review: Review) -> Iterator[str]:
    """The parts of the check's title that name what was not measured."""
    if review.running:
        return
    if cells := review.unmeasured_edits:
        yield f"{md.count(len(cells), 'edited cell was', 'edited cells were')} not measured"
    if paths := review.not_run:
        others = f" and {md.count(len(paths) - 1, 'other baseline')} were" if paths[1:] else " was"
        yield f"{paths[0]}{others} not run"


def notes(review: Review) -> Iterator[str]:
    """What the first screen says, once no more results will come."""
    if review.running:
        return
    if cells := review.unmeasured_edits:
        paths, names = list(dict.fromkeys(cell.baseline for cell in cells)), _names(cells)
        matching = sum(cell.support is Support.TRUNK for cell in cells)
        share = f"{matching:,} of them" if matching < len(cells) else "the same"
        yield (
            f"⚪ No job here measured {md.count(len(cells), 'edited cell')} in "
            f"{md.codes(paths, _MOST_FILES)} ({examples(shorten(name, names) for name in names)})."
            + (f" Trunk's runs show {share}." if matching else "")
            + (how_to_test(paths, review.starters) or " To test that, run its workflow on this branch.")
        )
    if review.not_run and review.has_results:
        step = how_to_test(review.not_run, review.starters)
        yield f"⚪ No job ran for {md.codes(review.not_run, _MOST_FILES)}.{step}"


def folds(review: Review) -> list[screen.Section]:
    """Every edited cell, the least supported first; and every baseline that was not run."""
    cells = sorted(review.edited_cells, key=lambda cell: cell.support.value)
    counts, names = Counter(cell.support for cell in cells), _names(cells)
    title = ", ".join(f"{count:,} {_WORDS[support]}" for support, count in counts.items())
    groups = in_lines(cells, lambda c: (c.baseline, c.metric, c.old, c.new, c.support, c.seen))
    return [
        screen.bullets((_line(alike, names) for alike in groups), title=f"Edited cells: {title}"),
        screen.bullets(
            map(md.code, review.not_run), title=f"Not run here: {md.count(len(review.not_run), 'baseline')}"
        ),
    ]


def _names(cells: Sequence[EditedCell]) -> list[str]:
    return sorted({model_name(cell.key) for cell in cells})


def _line(cells: Sequence[EditedCell], names: Sequence[str]) -> str:
    first = cells[0]
    models = md.codes((shorten(model_name(cell.key), names) for cell in cells), len(cells))
    return f"{models}: {_edit(first)} in {md.code(first.baseline)}, **{_support(first)}**"


def _edit(cell: EditedCell) -> str:
    if cell.metric == WHOLE_ROW:
        return "row deleted"
    if cell.new is None:
        return f"{metric(cell.metric)} blanked"
    if cell.old == cell.new:
        return f"tolerance or unit of {metric(cell.metric)}"
    before = "added as" if cell.old is None else f"{value(cell.old)} →"
    return f"{metric(cell.metric)} {before} {value(cell.new)}"


def _support(cell: EditedCell) -> str:
    if cell.support is Support.OTHER_VALUE:
        return f"measured here as {value(cell.seen)}" if cell.seen else "the row is still reported here"
    return _WORDS[cell.support] + (f"; trunk has {value(cell.seen)}" if cell.seen else "")
