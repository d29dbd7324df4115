"""What a result file seems to hold, when no config says: its key and its metrics."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bot.core.config.benchmarks import MetricSettings
from bot.core.config.templates import match_end
from bot.core.errors import BadInput
from bot.core.setup import columns as names
from bot.core.setup.columns import Guess, direction_of, guess_metric, is_incidental, measurement
from bot.core.setup.headers import has_two_row_header
from bot.core.tables.formats import NAME_COLUMNS, TRITON, Format, read_records
from bot.core.tables.numbers import parse_number
from bot.core.tables.reader import Cells, Key
from bot.core.tables.records import JSON_SUFFIXES, fields_in, is_json, refuse_above_limits
from bot.core.tables.units import is_unit_column

RESULT_SUFFIXES = (".csv", *JSON_SUFFIXES)
FILE = "file"  # The key column that holds a file's name.
MIN_SIBLING_FILES = 3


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
    def models(self) -> set[str]:
        """The values of the first key column."""
        return set(self.cells(self.key[0]))

    @cached_property
    def metrics(self) -> dict[str, Guess]:
        """The columns that look like results, and how to compare each."""
        return guess_metrics([self], {})

    def cells(self, column: str) -> list[str]:
        return [row[column] for row in self.rows]

    def distinct(self, key: Sequence[str]) -> int:
        """How many rows these columns tell apart."""
        return len({tuple(row[column] for column in key) for row in self.rows})


def read_sheet(path: str, data: bytes, named: Format | None = None) -> Sheet | None:
    """Reads a file and guesses its key. None unless it has named columns, rows and something to compare."""
    try:
        tool, records = read_records(path, data, named)
        titles = {title.casefold(): title for title in fields_in(records)}
        refuse_above_limits(path, len(records), len(titles))
    except BadInput:
        return None
    if not titles or any(parse_number(column) is not None for column in titles):
        return None
    if not (tool or is_json(path, data)) and has_two_row_header(data):
        return None
    rows = tuple({column: record.get(title, "") for column, title in titles.items()} for record in records)
    sheet = Sheet(path, (), titles, rows, tool)
    sheet = replace(sheet, key=tool.key if tool else _key(sheet))
    return sheet if sheet.key and set(sheet.key) <= set(titles) and sheet.metrics else None


def _key(sheet: Sheet) -> Key:
    """Guesses the key: a name column, and others that tell rows of one name apart, but no commit or date."""
    usable = [column for column in sheet.columns if not is_incidental(column, sheet.cells(column))]
    results = [column for column in usable if guess_metric(column, sheet.cells(column))]
    # A unit or a device goes into the key only if nothing else tells the rows apart.
    labels = sorted((column for column in usable if column not in results), key=_is_unit_or_device)
    sizes = [column for column in results[:-1] if _may_be_a_size(column, sheet.cells(column))]
    filled = [column for column in (*labels, *sizes) if all(sheet.cells(column))]
    # A label that every row shares, such as the framework, is a poor name.
    telling = [c for c in labels if c.endswith("name") or len(set(sheet.cells(c))) > 1]
    telling = [column for column in telling if not _is_unit_or_device(column)]
    name = next((column for column in (*NAME_COLUMNS, *telling, *filled) if column in filled), None)
    if name is None:
        return ()
    key = _extended(sheet, (name,), labels)
    # Rows that a repeat's number tells apart are one measurement, and their other numbers are results.
    repeats = tuple(filter(names.REPEAT.fullmatch, sheet.columns))
    with_sizes = [column for column in _extended(sheet, (*repeats, *key), sizes) if column not in repeats]
    merged_before, merged_after = (
        len(sheet.rows) - sheet.distinct([*repeats, *k]) for k in (key, with_sizes)
    )
    chosen = with_sizes if 2 * merged_after <= merged_before else key
    return (name, *(column for column in sheet.columns if column in chosen and column != name))


def _is_unit_or_device(column: str) -> bool:
    return bool(is_unit_column(column) or names.HARDWARE.fullmatch(column))


def _extended(sheet: Sheet, key: Key, candidates: Sequence[str]) -> Key:
    groups: Sequence[object] = [tuple(row[column] for column in key) for row in sheet.rows]
    for column in candidates:
        # Numbering the groups keeps the work linear in the size of the file.
        numbers: dict[object, int] = {}
        finer = [
            numbers.setdefault(pair, len(numbers)) for pair in zip(groups, sheet.cells(column), strict=True)
        ]
        if len(numbers) > len(set(groups)):
            key, groups = (*key, column), finer
    return key


def _may_be_a_size(column: str, cells: Sequence[str]) -> bool:
    """Sizes are whole numbers, or a few values that many rows share."""
    if (
        names.COUNTED.search(column)
        or names.is_statistic(column)
        or None in map(parse_number, filter(None, cells))
    ):
        return False
    is_whole = all(cell.rstrip("0").removesuffix(".").isdecimal() for cell in cells if cell.strip("0"))
    return 2 * len(set(cells)) <= len(cells) or (is_whole and direction_of(column) is None)


def guess_metrics(sheets: Sequence[Sheet], known: Mapping[str, MetricSettings]) -> dict[str, Guess]:
    """Guesses the metrics among the columns that all the files have.

    The last sheet is an actual. `known` has the presets' metrics.
    """
    actual = sheets[-1]
    if actual.tool is TRITON:
        return {TRITON.value: _by_labels(actual, [c for c in (FILE, "provider") if c in actual.key])}
    if actual.tool:
        return {actual.tool.value: Guess(measurement("lower"))}
    shared = [c for c in sheets[0].columns if all(c in s.titles and c not in s.key for s in sheets)]
    guessed = {c: guess_metric(c, [cell for sheet in sheets for cell in sheet.cells(c)]) for c in shared}
    central = names.central_columns(column for column, guess in guessed.items() if guess)
    guesses = {column: guess for column, guess in guessed.items() if guess and column in central}
    for column, guess in guesses.items():
        if guess.metric.better and column in known and known[column].better:
            guesses[column] = Guess(known[column])
    return _with_units(guesses, actual)


def _with_units(guesses: dict[str, Guess], actual: Sheet) -> dict[str, Guess]:
    """Uses unit columns: for the direction of a single measurement, or as `unit_column` for several."""
    units = [column for column in actual.columns if is_unit_column(column)]
    measured = [column for column, guess in guesses.items() if guess.metric.tolerance]
    labels = units or [c for c in actual.columns if names.QUANTITY.fullmatch(c) and c not in guesses]
    if len(labels) == len(measured) == 1 and not guesses[measured[0]].sure:
        return guesses | {measured[0]: _by_labels(actual, labels)}
    for column in measured if len(measured) > 1 else ():
        for unit in (unit for unit in units if unit != "unit" and unit.removesuffix("_unit") in column):
            guess = guesses[column]
            metric = guess.metric.model_copy(update={"unit_column": actual.titles[unit]})
            guesses[column] = replace(guess, metric=metric)
    return guesses


def _by_labels(sheet: Sheet, columns: Sequence[str]) -> Guess:
    """A measurement whose direction is in each row's words, such as `ms` or `TFLOPS`."""
    rows = {tuple(row[column] for column in columns) for row in sheet.rows}
    directions = [{direction_of(label) for label in row} - {None} for row in rows]
    if all("higher" in found for found in directions):
        return Guess(measurement("higher"))
    overrides = []
    for index, column in enumerate(columns):
        if higher := sorted({row[index] for row in rows if direction_of(row[index]) == "higher"}):
            overrides.append({"where": {column: higher}, "better": "higher"})
    return Guess(measurement("lower", overrides=overrides), sure=all(directions))


def with_file_column(sheet: Sheet) -> Sheet:
    """The sheet with its file's name, less the suffix, as the first key column."""
    name = posixpath.splitext(posixpath.basename(sheet.path))[0]
    rows = tuple({FILE: name, **row} for row in sheet.rows)
    return replace(sheet, key=(FILE, *sheet.key), titles={FILE: FILE, **sheet.titles}, rows=rows)


def joined(sheets: Sequence[Sheet], path: str) -> Sheet:
    """Files with the same columns as one sheet, in which each row has the name of its file."""
    named = [with_file_column(sheet) for sheet in sheets]
    columns = [column for column in named[0].columns if all(column in sheet.titles for sheet in named)]
    key = tuple(dict.fromkeys(column for sheet in named for column in sheet.key))
    rows = tuple(row for sheet in named for row in sheet.rows)
    return replace(named[0], path=path, key=key, titles={c: named[0].titles[c] for c in columns}, rows=rows)


def join_siblings(sheets: Sequence[Sheet], paths: Sequence[str]) -> list[Sheet]:
    """Joins the largest set of similar files into one sheet, so that a file added later is read too.

    `paths` also has the other files beside them. Triton writes a file for each plot, so even one Triton file
    counts as a set.
    """
    alike: dict[object, list[Sheet]] = defaultdict(list)
    for sheet in (sheet for sheet in sheets if FILE not in sheet.titles):
        alike[sheet.tool.name if sheet.tool else sheet.columns, _suffix(sheet.path)].append(sheet)
    members = max(alike.values(), key=len, default=[])
    own = {sheet.path for sheet in members}
    is_a_set = len(members) >= MIN_SIBLING_FILES or any(sheet.tool is TRITON for sheet in members)
    if not is_a_set or len(set(map(posixpath.basename, own))) < len(own):
        return list(sheets)
    folders = {posixpath.basename(posixpath.dirname(path)) for path in own}
    templates = [f"{{{FILE}}}{_suffix(members[0].path)}"]
    templates += [posixpath.join(folder, templates[0]) for folder in folders if len(folders) == 1]
    others = {t: [p for p in paths if p not in own and match_end(t, p, {}) is not None] for t in templates}
    template = min(templates, key=lambda template: len(others[template]))
    if len(others[template]) >= len(members):
        return list(sheets)
    whole = replace(joined(members, template), ignore=tuple(others[template]))
    return [whole, *(sheet for sheet in sheets if sheet.path not in own)]


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1]
