"""The expected results for one baseline, from a commit's files."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from operator import itemgetter

from bot.core.config.feeds import Feed, Metric
from bot.core.config.templates import fields_of, match_end
from bot.core.errors import BadInput
from bot.core.tables.editor import Style, style_of
from bot.core.tables.numbers import Tolerance, parse_number
from bot.core.tables.reader import Cells, Key, Table, model_name, read_table

Files = Mapping[str, bytes]
Cell = tuple[Key, str]

_MOST_NEIGHBOURS = 50
_COMMENT_AT_THE_END = re.compile(r'[^\s,;][ \t]++#[^",;]*+\Z')


@dataclass(frozen=True)
class Baseline:
    """The expected results of one baseline file, by row."""

    path: str
    rows: Mapping[Key, Cells]
    columns: tuple[str, ...] = ()  # Empty if there is no file and no similar file to take them from.
    table: Table | None = None  # The file that was read: the baseline's own, or its fallback.
    neighbour: Table | None = None  # If there is no file yet: a similar one, whose layout it will copy.

    @property
    def falls_back(self) -> bool:
        """Whether the common fallback file was read, because the baseline has no file of its own."""
        return self.table is not None and self.table.path != self.path

    @property
    def style(self) -> Style:
        """How rows are written in this file, or in the similar one if it does not exist yet."""
        model = self.table or self.neighbour
        return style_of(model) if model else Style()

    def lacks(self, column: str) -> bool:
        """Whether the file, or the similar one that it will copy, has no such column."""
        return bool(self.columns) and column not in self.columns

    def cell(self, key: Key, column: str) -> str | None:
        """One expected value. None if the row is missing or the cell is blank."""
        return self.rows.get(key, {}).get(column) or None


def load_baseline(feeds: Sequence[Feed], files: Files) -> Baseline:
    """Reads and checks the baseline that these feeds share. It is empty if there is no file yet."""
    feed = feeds[0]
    if feed.benchmark.baseline is None:
        return Baseline(feed.baseline, {})
    source = next((path for path in (feed.baseline, feed.fallback) if path and path in files), None)
    if source is None:
        neighbour = _neighbour(feed, files)
        columns = neighbour.columns if neighbour else tuple(map(str.casefold, feed.benchmark.columns))
        return Baseline(feed.baseline, {}, columns, neighbour=neighbour)
    table = read_table(source, files[source], feed.layout)
    for one in {tuple(m.column for m in f.metrics): f for f in feeds}.values():
        _check_cells(table, one)
    return Baseline(feed.baseline, _rows_by_key(table), table.columns, table)


def readable(feeds: Sequence[Feed], files: Files) -> Baseline | None:
    """Like `load_baseline`, where another step reports the error. None without a feed, too."""
    try:
        return load_baseline(feeds, files) if feeds else None
    except BadInput:
        return None


def fitting(feeds: Sequence[Feed], files: Files) -> list[Feed]:
    """The feeds whose metrics are in their baseline file, or else the first feed."""

    def fits(feed: Feed) -> bool:
        path = feed.baseline
        try:
            columns = read_table(path, files[path], feed.layout).columns if path in files else None
        except BadInput:
            return False
        return columns is None or any(metric.column in columns for metric in metrics_in(feed, columns))

    return list(filter(fits, feeds) if len(feeds) > 1 else feeds) or list(feeds[:1])


def metrics_in(feed: Feed, columns: Sequence[str]) -> list[Metric]:
    """The feed's metrics. A column template with unfilled fields gives one for each matching column."""
    key = set(map(str.casefold, feed.benchmark.key))
    metrics = []
    for metric in feed.metrics:
        if fields_of(metric.column):
            fitting = [c for c in columns if c not in key and match_end(metric.column, c, {}) is not None]
            metrics += [replace(metric, column=column, title=column) for column in fitting]
        else:
            metrics.append(metric)
    return metrics


def _rows_by_key(table: Table) -> dict[Key, Cells]:
    rows: dict[Key, Cells] = {}
    for index, (key, cells) in enumerate(table.rows):
        if key in rows:
            first = table.line_of([row.key for row in table.rows].index(key))
            cause = f"lists '{model_name(key)}' again, after line {first}; keep one of the rows"
            raise BadInput(table.path, cause, table.line_of(index))
        rows[key] = cells
    return rows


def _check_cells(table: Table, feed: Feed) -> None:
    metrics = metrics_in(feed, table.columns)
    # A misspelt column must be an error, or an update would add the right one beside it.
    spellings = {_letters(column): column for column in table.columns}
    for metric in metrics:
        if metric.column not in table.columns and (found := spellings.get(_letters(metric.column))):
            raise BadInput(table.path, f"has a column '{found}'; the compared one is spelt '{metric.title}'")
        title = metric.tolerance_column
        if title and title not in table.columns and (found := spellings.get(_letters(title))):
            raise BadInput(table.path, f"has a column '{found}'; the one with tolerances is spelt '{title}'")
    compared = [metric for metric in metrics if metric.column in table.columns]
    if not compared and not any(m.settings.floor is not None for m in metrics):
        wanted = ", ".join(metric.title for metric in metrics)
        raise BadInput(
            table.path, f"has none of the compared columns ({wanted}); a config's `metrics` sets those"
        )
    due = (m for m in feed.metrics if m.settings.floor is None and not m.settings.optional)
    if table.header is None and (lost := next((m for m in due if m.column not in table.columns), None)):
        cause = f"has no place for the metric '{lost.title}'; add it to `columns`, and a value to each row"
        raise BadInput(table.path, cause)
    # A template that no job fills in also fits a column of notes.
    numbers = [m.column for m in feed.metrics if m.settings.better and m.column in table.columns]
    ends_in_status = any(m.settings.good and m.column == table.columns[-1] for m in feed.metrics)
    margins = [m.tolerance_column for m in metrics if m.tolerance_column]
    for index, (_, cells) in enumerate(table.rows):
        wrong = [c for c in numbers if cells[c] and parse_number(cells[c]) is None]
        wrong += [c for c in margins if cells.get(c) and Tolerance.parse_cell(cells[c]) is None]
        if wrong:
            cause = f"'{cells[wrong[0]][:40]}' in column '{wrong[0]}' is not a number such as 1234.5"
            raise BadInput(table.path, cause, table.line_of(index))
        if ends_in_status and _COMMENT_AT_THE_END.search(table.text, *table.spans[index]):
            cause = "the row ends in what may be a comment; give that a line of its own, or quote the cell"
            raise BadInput(table.path, cause, table.line_of(index))
    named = [
        ("hardware", feed.benchmark.hardware),
        *(("unit_column", m.settings.unit_column) for m in compared),
    ]
    for setting, column in named:
        if column and column.casefold() not in table.columns:
            raise BadInput(table.path, f"has no column '{column}', which `{setting}` names; add it")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def _neighbour(feed: Feed, files: Files) -> Table | None:
    """The file with the most similar path that the same template names and that has a compared column."""
    template = feed.benchmark.baseline or ""
    constants = tuple(
        (name, feed.values[name]) for name in fields_of(template) if "/" in feed.values.get(name, "")
    )
    siblings = _named_by(template, constants, tuple(files))
    for path in islice(_most_similar_first(siblings, feed.baseline), _MOST_NEIGHBOURS):
        try:
            table = read_table(path, files[path], feed.layout)
        except BadInput:
            continue
        if any(metric.column in table.columns for metric in feed.metrics):
            return table
    return None


@lru_cache(maxsize=16)
def _named_by(template: str, constants: tuple[tuple[str, str], ...], paths: tuple[str, ...]) -> list[str]:
    return sorted(path for path in paths if match_end(template, path, dict(constants)) is not None)


def _most_similar_first(paths: Sequence[str], wanted: str) -> Iterator[str]:
    """The sorted paths, by how long a start they share with the wanted one."""
    first = last = bisect_left(paths, wanted)
    for length in range(len(wanted), -1, -1):
        start = itemgetter(slice(length))
        low, high = (find(paths, wanted[:length], key=start) for find in (bisect_left, bisect_right))
        yield from (*paths[low:first], *paths[last:high])
        first, last = low, high


def merged(head: Baseline, fork_point: Baseline, base: Baseline) -> Baseline:
    """The baseline that a merge checkout saw: the base's rows with the pull request's edits applied."""
    rows = {key: cells for key, cells in base.rows.items() if key in head.rows or key not in fork_point.rows}
    for key, cells in head.rows.items():
        before = fork_point.rows.get(key)
        if cells != before:
            edits = {c: cells.get(c, "") for c in {*cells, *(before or ())}}
            rows[key] = rows.get(key, cells) | {c: v for c, v in edits.items() if v != (before or {}).get(c)}
    columns = head.columns if head.table and head.columns != fork_point.columns else base.columns
    return replace(head, rows=rows, columns=columns)
