"""Finds different rows that an entry's key gives one name, so that one row's change would go unseen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.ci.reading import match_actual
from bot.core.config.feeds import Feed
from bot.core.config.where import selects
from bot.core.setup.file_sets import series_of
from bot.core.setup.sheets import Sheet
from bot.core.tables.reader import Key


@dataclass(frozen=True)
class MergedRows:
    """Rows of one file that differ in `columns`, which the key lacks."""

    sheet: Sheet
    columns: Sequence[str]
    rows: int
    names: int


@dataclass(frozen=True)
class MergedFiles:
    """Two files that both have a row of this name."""

    paths: tuple[str, str]
    key: Key


def merges_in(feed: Feed, sheets: Sequence[Sheet]) -> MergedRows | MergedFiles | None:
    """The first case of different rows with one name in a job's files. Repeated measurements are fine."""
    key = [column.casefold() for column in feed.benchmark.key]
    first_seen: dict[Key, str] = {}
    for sheet in (_as_read(feed, sheet) for sheet in sheets):
        if not set(key) <= set(sheet.columns):
            continue
        names = sheet.distinct(key)
        if lacking := [column for column in sheet.key if sheet.distinct([*key, column]) > names]:
            columns = [sheet.titles[column] for column in lacking]
            return MergedRows(sheet, columns, sheet.distinct([*key, *lacking]), names)
        for name in (tuple(row[column] for column in key) for row in sheet.rows):
            other = first_seen.setdefault(name, sheet.path)
            if other != sheet.path and series_of(other) != series_of(sheet.path):
                return MergedFiles((other, sheet.path), name)
    return None


def _as_read(feed: Feed, sheet: Sheet) -> Sheet:
    """With the key columns from the file's name, and without the rows that `where` leaves out."""
    entry = feed.benchmark
    fields = match_actual(feed, sheet.path, feed.values) or {}
    named = {column.casefold(): fields[column] for column in entry.key if column in fields}
    rows = tuple(row for row in (row | named for row in sheet.rows) if selects(entry.where, row))
    return replace(sheet, titles={**sheet.titles, **{column: column for column in named}}, rows=rows)
