"""A result file or a baseline, read without a config: its columns, a guessed key and guessed metrics."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from bot.core.errors import BadInput
from bot.core.setup.columns import Columns, Role, roles_of
from bot.core.setup.headers import has_two_row_header
from bot.core.setup.keys import FILE, guess_key
from bot.core.setup.metrics import Guess, guess_flag, guess_number, guess_status, stated_number, unit_columns
from bot.core.tables.formats import Content, Format, read_records
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Cells
from bot.core.tables.records import JSON_SUFFIXES, fields_in, is_json, refuse_above_limits

RESULT_SUFFIXES = (".csv", *JSON_SUFFIXES)


@dataclass(frozen=True)
class Sheet:
    """A result file or baseline that was read without a config, with a guessed key."""

    path: str
    key: tuple[str, ...]
    titles: Mapping[str, str]  # The file's own spelling of each column.
    rows: tuple[Cells, ...]
    tool: Format | None = None
    ignore: tuple[str, ...] = ()  # Where `path` is a template: other files that it matches.

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.titles)

    @cached_property
    def cells(self) -> Columns:
        """Each column's cells."""
        return {column: [row.get(column, "") for row in self.rows] for column in self.titles}

    @cached_property
    def roles(self) -> Mapping[str, Role]:
        return roles_of(self.cells)

    @cached_property
    def models(self) -> set[str]:
        """The values of the first key column."""
        return set(self.cells[self.key[0]])

    @cached_property
    def metrics(self) -> dict[str, Guess]:
        """The columns that are results, and how to compare each."""
        return self.stated_metrics if self.tool else self.guessed_metrics

    @property
    def stated_metrics(self) -> dict[str, Guess]:
        """The results that its format names."""
        stated = self.tool.metrics_in(self.columns) if self.tool else []
        return {each.column: stated_number(each, self.cells, [FILE]) for each in stated}

    @property
    def guessed_metrics(self) -> dict[str, Guess]:
        """Every status, number and flag that is not in the key."""
        roles = {column: role for column, role in self.roles.items() if column not in self.key}
        units = self.units
        flags = {c: guess_flag(self.cells[c]) for c, role in roles.items() if role is Role.LABEL}
        return {
            column: guess_status(column, self.cells[column])
            if role is Role.STATUS
            else guess_number(column, self.cells, self.key[0], units.get(column))
            for column, role in roles.items()
            if role in (Role.STATUS, Role.NUMBER)
        } | {column: guess for column, guess in flags.items() if guess}

    @property
    def units(self) -> dict[str, str]:
        """For each number that has a column with its unit, that column."""
        numbers = [c for c, role in self.roles.items() if role is Role.NUMBER and c not in self.key]
        return unit_columns(numbers, self.columns)

    @property
    def is_clearly_results(self) -> bool:
        """Whether a known tool wrote it, or some column has a direction. A data set has numbers too."""
        return bool(self.tool) or any(guess.sure for guess in self.metrics.values())

    def models_as_in(self, actual: "Sheet") -> set[str]:
        """A baseline's models by the results' first key column. Read alone, it may get another one."""
        return set(self.cells.get(actual.key[0], self.models))

    def distinct(self, key: Sequence[str]) -> int:
        """How many rows these columns tell apart."""
        return len(set(zip(*(self.cells[column] for column in key), strict=True)))


def parse_sheet(path: str, data: Content, named: Format | None = None) -> Sheet:
    """Reads a file and guesses its key, which may be empty. Raises BadInput unless it has a header."""
    tool, records = read_records(path, data, named)
    titles = {title.casefold(): title for title in fields_in(records)}
    refuse_above_limits(path, len(records), len(titles))
    if any(parse_number(column) is not None for column in titles):
        raise BadInput(path, "has no header; add a first line with the columns' names")
    if isinstance(data, bytes) and not (tool or is_json(path, data)) and has_two_row_header(data):
        raise BadInput(path, "its header has two rows; join them into one, as in `latency_mean`")
    rows = tuple({column: record.get(title, "") for column, title in titles.items()} for record in records)
    sheet = Sheet(path, (), titles, rows, tool)
    return replace(sheet, key=tool.key if tool else guess_key(sheet.cells, sheet.roles))


def usable(sheet: Sheet) -> Sheet:
    """The sheet, if it has rows, names for them and something to compare. Otherwise it raises BadInput."""
    found = f"its columns are {', '.join(sheet.titles.values())[:200]}"
    if not sheet.rows:
        raise BadInput(sheet.path, "has no rows")
    if not (sheet.key and set(sheet.key) <= set(sheet.titles)):
        raise BadInput(sheet.path, f"has no column that names every row; {found}")
    if not sheet.metrics:
        raise BadInput(sheet.path, f"has no column of numbers or statuses to compare; {found}")
    return sheet


def read_sheet(path: str, data: Content) -> Sheet | None:
    """The file as a sheet, or None if it is not a table of results."""
    with suppress(BadInput):
        return usable(parse_sheet(path, data))
    return None


def stacked(sheets: Sequence[Sheet]) -> Sheet:
    """The rows of all the sheets, under the first one's path. A file may lack columns that another has."""
    titles = {column: title for sheet in sheets for column, title in sheet.titles.items()}
    rows = tuple(row for sheet in sheets for row in sheet.rows)
    if len(sheets) == 1:
        return sheets[0]
    whole = replace(sheets[0], titles=titles, rows=rows)
    if whole.tool:
        return replace(whole, key=tuple(dict.fromkeys(column for sheet in sheets for column in sheet.key)))
    # What is the same throughout each file, such as a data type, may tell the files' rows apart.
    own = [column for sheet in sheets for column in sheet.key]
    more = [c for c in guess_key(whole.cells, whole.roles) if whole.roles[c] is not Role.NUMBER]
    return replace(whole, key=tuple(dict.fromkeys([*own, *more])))


def side_by_side(sheets: Sequence[Sheet]) -> Sheet:
    """Several jobs' files as one sheet, with the columns that all have. One entry must fit each of them."""
    titles = {c: title for c, title in sheets[-1].titles.items() if all(c in s.titles for s in sheets)}
    key = dict.fromkeys(column for sheet in sheets for column in sheet.key if column in titles)
    rows = tuple(row for sheet in sheets for row in sheet.rows)
    return replace(sheets[-1], key=tuple(key), titles=titles, rows=rows)
