"""CSV files, read as text and with the place of every row, so that one cell can be changed later."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from bot.core.errors import MAX_FILE_BYTES, BadInput, text_of

MAX_ROWS = 250_000
MAX_COLUMNS = 1_000
MAX_CELLS = 5_000_000
# Short rows under a long header would be filled up to far more than the file's size.
MAX_CELLS_PER_CHARACTER = 10
MAX_LINES_ABOVE_HEADER = 50
DELIMITERS = ",;\t"
BOM = "\ufeff"

csv.field_size_limit(MAX_FILE_BYTES)  # By default a cell, such as a traceback, may hold only 128 KiB.

# Before the delimiter is known, a quote after any of them opens a cell, which may hold line breaks.
_OPEN_QUOTE = re.compile(rf'(?<![^{DELIMITERS}{BOM}\r\n]) *+"')
_QUOTED = re.compile(rf'{_OPEN_QUOTE.pattern}(?:[^"]++|"")*+"')
_LINE = re.compile(r"[^\r\n]+")
_RECORD = re.compile(rf"[ \t]*+#[^\r\n]*+|(?:{_QUOTED.pattern}|[^\r\n])++")
# Concatenated shards may each bring a byte order mark.
_BLANK_LINES = re.compile(rf"[\s{BOM}]*(?:[\r\n]|\Z){BOM}*|{BOM}+")
_EMPTY_ROWS = {d: re.compile(rf'(?:[\s{d}]++|""(?!"))*+') for d in DELIMITERS}
_MERGE_MARKER = re.compile(r"(<{7}|>{7}|\|{7}|={7})(?: |[\r\n]|\Z)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+")
DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_WITH_COMMA = re.compile(rf"{DECIMAL_COMMA.pattern}|[+-]?[1-9]\d{{0,2}}([.\s]\d{{3}})+,\d+")
_COMMA_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_DECIMAL_POINT = re.compile(r"[+-]?[\d,]+\.\d+")
_UNIT = re.compile(
    r"[(\[]?([mnuµμ]?s(ec)?|[kmgt]?i?b|bytes|[gt]flops?|[\w ]{1,12}/s(ec)?|cycles|count|%|x)[)\]]?"
)
_NO_UNIT = ("", "-", "unit", "units")
_UNCLOSED = "a quote is opened and never closed"

Key = tuple[str, ...]
Cells = dict[str, str]


def model_name(key: Key) -> str:
    """A row's name as users see it: its key columns joined with `:`."""
    return ":".join(key)


def names_of(key: Key) -> set[str]:
    """What a user may call this row: its whole name, or its first key column."""
    return {key[0], model_name(key)}


class Layout(NamedTuple):
    key: tuple[str, ...]
    columns: tuple[str, ...] = ()  # For a file without a header.
    names_rows: bool = True  # False if `key` only serves to find the header, and may be blank in a row.


class Row(NamedTuple):
    key: Key
    cells: Cells


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Table:
    """A parsed CSV file with its text. Column names are in folded case.

    `spans[i]` is where `rows[i]` is in `text`. `header` includes a row of units under the names.
    """

    path: str
    text: str
    layout: Layout
    delimiter: str
    columns: tuple[str, ...]
    header: Span | None
    rows: tuple[Row, ...]
    spans: tuple[Span, ...]

    def line_of(self, index: int) -> int:
        """The line number of the row at this index, for error messages."""
        return _line_at(self.text, self.spans[index].start)


def read_table(path: str, data: bytes, layout: Layout, keep: frozenset[str] | None = None) -> Table:
    """The file's rows. `keep` names the columns wanted, if not all are."""
    is_small = len(data) < 2**15 and data.count(b"\n") + data.count(b"\r") < 1_000
    read = _read_cached if is_small else _read
    return read(path, data, layout, keep)


def titles_of(path: str, data: bytes, layout: Layout) -> tuple[str, ...]:
    """The columns' names as the file spells them, without reading its rows."""
    text = text_of(path, data)
    delimiter, _, header, _ = _find_header(path, text, layout)
    return _cells_in(text[slice(*header)], delimiter) if header else layout.columns


def _read(path: str, data: bytes, layout: Layout, keep: frozenset[str] | None) -> Table:
    text = text_of(path, data)
    if "\0" in text:
        raise BadInput(path, "holds NUL bytes; save it as UTF-8 text", _line_at(text, text.index("\0")))
    delimiter, columns, header, start = _find_header(path, text, layout)
    spans = list(islice(_records(path, text, start, delimiter), MAX_ROWS + 1))
    if len(spans) > MAX_ROWS or len(spans) * len(columns) > MAX_CELLS:
        raise BadInput(path, f"has more than the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
    if len(spans) * sum(map(bool, columns)) > MAX_CELLS_PER_CHARACTER * len(text):
        limit = f"the limit of {MAX_CELLS_PER_CHARACTER} cells for each character"
        raise BadInput(path, f"its rows are so much shorter than its header that it is above {limit}")
    heading = text[slice(*header)] if header else None
    # Concatenated shards repeat their header.
    spans = [span for span in spans if _holds_data(text[slice(*span)], heading, delimiter)]
    key = tuple(column.casefold() for column in layout.key)
    wanted = [c for c in columns if c and (keep is None or c in keep or c in key)]
    if twice := [name for name, times in Counter(wanted).items() if times > 1]:
        raise BadInput(path, f"has two columns named '{min(twice)}'", header and _line_at(text, header.start))
    units: Cells = {}
    if header and spans and _is_units_row(text[slice(*spans[0])], delimiter, columns.index(key[0])):
        units = _units_in(text[slice(*spans[0])], delimiter, columns, wanted)
        header = Span(header.start, spans.pop(0).end)
    records = [_trimmed(path, text, span, delimiter, len(columns)) for span in spans]
    rows = []
    for span, cells in zip(spans, _parse(records, delimiter, columns, wanted), strict=True):
        rows.append(Row(tuple(cells[column] for column in key), cells | units if units else cells))
        if layout.names_rows and not rows[-1].key[0]:
            raise BadInput(path, f"the row has no '{key[0]}'", _line_at(text, span.start))
    table = Table(path, text, layout, delimiter, columns, header, tuple(rows), tuple(spans))
    values = [column for column in wanted if column not in key]
    if not (delimiter == ";" and _read_decimal_commas(table, values)):
        read_thousands(rows, values)
    return table


def is_unit_cell(cell: str) -> bool:
    """Whether the cell, in folded case, could stand in a row of units under the header."""
    return cell in _NO_UNIT or bool(_UNIT.fullmatch(cell))


def _is_units_row(record: str, delimiter: str, key_index: int) -> bool:
    cells = _names_in(record, delimiter)
    units = [cell for cell in cells if cell not in _NO_UNIT]
    has_name = key_index < len(cells) and cells[key_index] not in _NO_UNIT
    is_dashes = key_index < len(cells) and not cells[key_index] and "-" in cells
    return not has_name and bool(units or is_dashes) and all(map(is_unit_cell, units))


def _units_in(record: str, delimiter: str, columns: Sequence[str], wanted: Sequence[str]) -> Cells:
    """The row of units as cells such as `time_unit`. Every row gets them, so a changed unit is noticed."""
    units = dict(zip(columns, _cells_in(record, delimiter), strict=False))
    return {
        f"{column}_unit": units[column].strip("()[]")
        for column in wanted
        if units.get(column, "").casefold() not in _NO_UNIT and f"{column}_unit" not in columns
    }


def read_thousands(rows: Sequence[Row], columns: Sequence[str]) -> None:
    """Removes thousands commas, if a cell in the column proves that `1,500` does not mean 1.5."""
    for column in columns:
        grouped = [cells for _, cells in rows if "," in cells[column]]
        grouped = [cells for cells in grouped if _COMMA_GROUPS.fullmatch(cells[column])]
        if grouped and (
            any(cells[column].count(",") > 1 for cells in grouped)
            or any(_DECIMAL_POINT.fullmatch(cells[column]) for _, cells in rows)
        ):
            for cells in grouped:
                cells[column] = cells[column].replace(",", "")


def _read_decimal_commas(table: Table, columns: Sequence[str]) -> bool:
    """Respells `1,5` and `1.250,75`. Returns whether the file has such numbers."""
    if not any(_WITH_COMMA.fullmatch(cells[column]) for _, cells in table.rows for column in columns):
        return False
    for index, (_, cells) in enumerate(table.rows):
        for column in columns:
            if _THOUSANDS.fullmatch(cells[column]):
                cause = (
                    f"'{cells[column]}' is ambiguous beside decimal commas; leave out thousands separators"
                )
                raise BadInput(table.path, cause, table.line_of(index))
            if _WITH_COMMA.fullmatch(cells[column]):
                cells[column] = re.sub(r"[.\s]", "", cells[column]).replace(",", ".")
    return True


_read_cached = lru_cache(maxsize=512)(_read)


def _parse(records: list[str], delimiter: str, columns: Sequence[str], wanted: list[str]) -> Iterator[Cells]:
    places = [(column, columns.index(column)) for column in wanted]
    for cells in csv.reader(records, delimiter=delimiter, skipinitialspace=True):
        yield {column: cells[place].strip() if place < len(cells) else "" for column, place in places}


def _find_header(path: str, text: str, layout: Layout) -> tuple[str, tuple[str, ...], Span | None, int]:
    """The delimiter, the columns, the header's place and where the rows start. Titles are passed over."""
    key = {column.casefold() for column in layout.key}
    given = tuple(column.casefold() for column in layout.columns)
    # A title may hold a stray quote; a first row may hold a quoted line break.
    pattern = _RECORD if given else _LINE
    lines = (line for line in pattern.finditer(text, text.startswith(BOM)) if line[0].strip())
    candidates = list(islice((line for line in lines if not _is_comment(line[0])), MAX_LINES_ABOVE_HEADER))
    first_row = None
    for line in candidates:
        _refuse_merge_marker(path, text, line.start())
        delimiter = _delimiter_of(line[0], key)
        names = _names_in(line[0], delimiter)
        if len(names) == MAX_COLUMNS and _end_of_cells(line[0], delimiter, MAX_COLUMNS) is None:
            cause = f"has more than the limit of {MAX_COLUMNS:,} columns"
            raise BadInput(path, cause, _line_at(text, line.start()))
        if given and _OPEN_QUOTE.search(_QUOTED.sub("", line[0])):
            raise BadInput(path, _UNCLOSED, _line_at(text, line.start()))
        if first_row is None and len(names) > len(key) and sum(map(bool, names)) >= len(key):
            first_row = delimiter, line.start()
        if sum(map(bool, names)) <= len(key):
            continue  # A title; or, if no header follows, a row whose values are blank.
        if key <= set(names):
            return delimiter, names, Span(*line.span()), line.end()
        if given:
            break
    if given and first_row:
        return first_row[0], given, None, first_row[1]
    if given and not candidates:
        return ",", given, None, len(text)
    if not candidates:
        raise BadInput(path, "is empty")
    found = f"its first line is '{candidates[0][0][:80]}'"
    raise BadInput(path, f"has no header with the key column '{', '.join(layout.key)}' and a metric; {found}")


def _delimiter_of(line: str, key: set[str]) -> str:
    """The line's delimiter: the one that gives the key columns, or else the commonest outside quotes."""
    bare = _QUOTED.sub("", line)
    decimal_commas = all(DECIMAL_COMMA.fullmatch(cell.strip()) for cell in bare.split(";") if "," in cell)
    if ";" in bare and decimal_commas:
        bare = bare.replace(",", "")
    present = filter(bare.__contains__, DELIMITERS)
    return max(present, key=lambda d: (key <= set(_names_in(line, d)), bare.count(d)), default=",")


def _names_in(line: str, delimiter: str) -> tuple[str, ...]:
    return tuple(map(str.casefold, _cells_in(line, delimiter)))


def _cells_in(line: str, delimiter: str) -> tuple[str, ...]:
    # A run's files share their header, and each one's is split several times.
    return (_split_cached if len(line) < 2**12 else _split)(line, delimiter)


def _split(line: str, delimiter: str) -> tuple[str, ...]:
    cells = (line[start:end].strip() for start, end in islice(cell_spans(line, delimiter), MAX_COLUMNS))
    return tuple(re.sub(r'(?s)\A"(.*)"\Z', r"\1", cell).strip() for cell in cells)


_split_cached = lru_cache(maxsize=64)(_split)


def _records(path: str, text: str, position: int, delimiter: str) -> Iterator[Span]:
    """Each row or comment. A quoted cell may hold line breaks, so a row is not always a line."""
    cell = _cell_pattern(delimiter).pattern
    record = re.compile(rf"[ \t]*+#[^\r\n]*+|{cell}(?:{delimiter}{cell})*+(?![^\r\n])")
    while True:
        if blank := _BLANK_LINES.match(text, position):
            position = blank.end()
        if position == len(text):
            return
        _refuse_merge_marker(path, text, position)
        match = record.match(text, position)
        if match is None:
            raise BadInput(path, _UNCLOSED, _line_at(text, position))
        yield Span(*match.span())
        position = match.end()


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    return re.compile(rf'(?:(?: *+"(?:[^"]++|"")*+"|(?! *+"))[^{delimiter}\r\n]*+)')


def cell_spans(record: str, delimiter: str) -> Iterator[Span]:
    """Where each cell of one CSV record starts and ends, quotes and spaces included."""
    position = 0
    while match := _cell_pattern(delimiter).match(record, position):
        yield Span(*match.span())
        if match.end() == len(record):
            return
        position = match.end() + 1


def _trimmed(path: str, text: str, span: Span, delimiter: str, width: int) -> str:
    """The record without empty cells past the last column."""
    record = text[slice(*span)]
    if record.count(delimiter) < width:
        return record
    end = _end_of_cells(record, delimiter, width)
    if end is None:
        cause = f"the row has more cells than the {width} columns; quote a cell that holds '{delimiter}'"
        raise BadInput(path, cause, _line_at(text, span.start))
    return record[:end]


def _end_of_cells(record: str, delimiter: str, count: int) -> int | None:
    """Where the first `count` cells end. None if a later cell holds anything."""
    cell = _cell_pattern(delimiter).pattern
    cells = re.match(rf"{cell}(?:{delimiter}{cell}){{0,{count - 1}}}", record)
    end = cells.end() if cells else 0
    return None if record[end:].strip(delimiter + ' "') else end


def _holds_data(record: str, heading: str | None, delimiter: str) -> bool:
    return not _EMPTY_ROWS[delimiter].fullmatch(record) and record != heading and not _is_comment(record)


def _is_comment(line: str) -> bool:
    return line.lstrip(" \t").startswith("#")


def _refuse_merge_marker(path: str, text: str, position: int) -> None:
    if marker := _MERGE_MARKER.match(text, position):
        cause = f"holds the merge conflict marker '{marker[1]}'; resolve the conflict"
        raise BadInput(path, cause, _line_at(text, position))


def _line_at(text: str, position: int) -> int:
    return len(re.findall(r"\r\n|\r|\n", text[:position])) + 1
