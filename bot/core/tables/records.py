"""Records, which are rows of named text: read from JSON or CSV."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from bot.core.errors import MAX_FILE_BYTES, BadInput, text_of
from bot.core.spelling import nearest
from bot.core.tables.durations import is_time_of_day
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.quantities import is_quantity
from bot.core.tables.reader import (
    BOM,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    Layout,
    Row,
    read_table,
    read_thousands,
    titles_of,
)

MAX_JSON_CONTAINERS = 500_000
MAX_FIELD_NAME = 200
# A longer list inside a record holds samples.
MAX_NESTED_OBJECTS = 32
MAX_TOTALS = 16
# Records with different fields make a table that is mostly blank, and far larger than their file.
MAX_CELLS_PER_VALUE = 100
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
LEFT_OUT = b"[null,"  # Starts a list whose samples were not read. Lines then have other numbers.

_STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*+(\{\s*+"|\[\s*+[{\]])')
_SPACE = re.compile(r"\s*")
_USUAL_LISTS = ("benchmarks", "results", "records", "rows", "data")
_NO_NUMBER = ("", "n/a", "nan", "inf", "error", "failed", "oom", "timeout")
_OF_THE_RUN = re.compile(
    r"(.*[_ .])?(date(time)?|timestamp|commit|sha|version|(start|end)_time)", re.IGNORECASE
)

Record = dict[str, str]


def is_json(path: str, data: bytes) -> bool:
    """Whether the file is JSON, by its suffix or, with an unknown suffix, by its first characters."""
    name = path.lower()
    return name.endswith(JSON_SUFFIXES) or (not name.endswith(".csv") and bool(_STARTS_AS_JSON.match(data)))


def load_json(path: str, data: bytes) -> Any:
    """The file's value. Several values in a row, as in JSON Lines, come as a list."""
    text = text_of(path, data).removeprefix(BOM)
    if text.count("{") + text.count("[") > MAX_JSON_CONTAINERS:
        raise BadInput(path, f"has more than the limit of {MAX_JSON_CONTAINERS:,} objects and lists")
    try:
        values = list(_values_in(text))
    except json.JSONDecodeError as error:
        why = "it is cut off" if not text[error.pos :].strip() else error.msg.removesuffix(" at").lower()
        line = None if LEFT_OUT in data else error.lineno
        raise BadInput(path, f"is not valid JSON ({why})", line) from None
    except (RecursionError, ValueError):
        raise BadInput(path, "is nested too deeply, or holds a number of thousands of digits") from None
    return values[0] if len(values) == 1 else values


def _values_in(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield value


def objects_in(value: object) -> list[dict[str, Any]]:
    """The objects of a JSON list. Anything that is not a list has none."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def object_in(value: object) -> dict[str, Any]:
    """A JSON object. Anything else counts as an empty one."""
    return value if isinstance(value, dict) else {}


def text_in(value: object) -> str:
    """A JSON value as a cell. Null, a list and an object are blank."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).strip() if isinstance(value, str | int | float) else ""


def flatten(path: str, item: Mapping[str, Any], prefix: str = "") -> Record:
    """An object's fields, with nested ones named as in `stats.median`."""
    record: Record = {}
    for name, value in item.items():
        refuse_long_name(path, prefix + name)
        if isinstance(value, dict):
            record |= flatten(path, value, f"{prefix}{name}.")
        elif isinstance(value, list) and (nested := _by_name(value)):
            for part, each in nested.items():
                record |= flatten(path, each, f"{prefix}{name}.{part}")
        elif isinstance(value, list):
            # A short list, such as a shape, can name a row. A long one holds samples.
            record[prefix + name] = json.dumps(value) if len(value) <= 8 else ""
        else:
            record[prefix + name] = text_in(value)
    return record


def _by_name(values: list[Any]) -> dict[str, dict[str, Any]]:
    """A short list of objects, each under the start of its fields' names. Empty for any other list.

    An object is named by its first text that no other has, or else by its place.
    """
    items = objects_in(values) if len(values) <= MAX_NESTED_OBJECTS else []
    if len(items) <= 1:
        return {"": items[0]} if items else {}
    for field in items[0]:
        texts = [each for item in items if isinstance(each := item.get(field), str) and 0 < len(each) < 50]
        if len(set(texts)) == len(items) and not _OF_THE_RUN.fullmatch(field):
            return {f"{text}.": item for text, item in zip(texts, items, strict=True)}
    return {f"{place}.": item for place, item in enumerate(items)}


def refuse_long_name(path: str, name: str) -> None:
    """Raises BadInput if a column's name is too long. It may be copied into every row."""
    if len(name) > MAX_FIELD_NAME:
        raise BadInput(path, f"names a column with more than the limit of {MAX_FIELD_NAME} characters")


def json_records(path: str, document: object, key: Sequence[str] = ()) -> list[Record]:
    """The records of a JSON list, of the list that an object holds, or of a map from names.

    `key` is the config's, if there is one.
    """
    if isinstance(document, dict):
        lists = [name for name, value in document.items() if objects_in(value)]
        usual = [name for name in _USUAL_LISTS if isinstance(document.get(name), list)]
        if not usual and len(lists) > 1:
            found = ", ".join(lists)[:200]
            raise BadInput(path, f"holds several lists of records ({found}); name the right one 'results'")
        document = (
            _with_totals(document, (usual or lists)[0]) if usual or lists else _items_of(path, document, key)
        )
    if not isinstance(document, list) or len(objects_in(document)) < len(document):
        raise BadInput(path, 'should hold a list of records, such as [{"name": "gemm", "ms": 1.5}]')
    return [flatten(path, item) for item in document]


def _with_totals(document: dict[str, Any], name: str) -> list[Any]:
    """The list's records, each with the numbers that stand beside the list, such as an overall accuracy."""
    totals = {
        field: value
        for field, value in document.items()
        if type(value) in (int, float) and not _OF_THE_RUN.fullmatch(field)
    }
    own = {field.casefold() for item in objects_in(document[name]) for field in item} if totals else set()
    totals = {field: value for field, value in totals.items() if field.casefold() not in own}
    # More than a few describe the run's settings, and would be copied into every row.
    if not 0 < len(totals) <= MAX_TOTALS:
        return list(document[name])
    return [item | totals if isinstance(item, dict) else item for item in document[name]]


def _items_of(path: str, document: dict[str, Any], key: Sequence[str]) -> list[dict[str, Any]]:
    """An object as one record, as in JSON Lines of one line, or else as a map from names to results."""
    inner = next((document[name] for name in _USUAL_LISTS if object_in(document.get(name))), None)
    entries = {
        name: value
        for name, value in (inner or document).items()
        if not (_OF_THE_RUN.fullmatch(name) or is_time_of_day(name, text_in(value)))
    }
    nested = sum(isinstance(value, dict) for value in entries.values())
    if key:
        is_record = key[0].casefold() != "name" or "name" in map(str.casefold, document)
    else:
        labels = [v for v in entries.values() if isinstance(v, str) and not _is_a_result(v)]
        is_record = "name" in map(str.casefold, document) or (not inner and nested < 2 and bool(labels))
    if is_record:
        return [document]
    refuse_above_limits(path, len(entries), 2)
    # Beside records, a text describes the run. Among numbers, it stands where a number failed.
    return [_named(name, value) for name, value in entries.items() if not (nested and isinstance(value, str))]


def _is_a_result(text: str) -> bool:
    return parse_number(text) is not None or is_quantity(text) or text.casefold() in _NO_NUMBER


def _named(name: str, value: object) -> dict[str, Any]:
    if isinstance(value, dict):
        return {"name": name} | {field: each for field, each in value.items() if field != "name"}
    if isinstance(value, list):
        samples = [parse_number(text_in(each)) for each in value]
        numbers = [sample for sample in samples if sample is not None]
        value = plain(median(numbers)) if 0 < len(numbers) == len(samples) else None
    return {"name": name, "value": value}


def csv_records(path: str, data: bytes, first_column: str) -> list[Record]:
    """A CSV file's rows under the header's own spelling. Columns that share a name are left out."""
    layout = Layout((first_column,), names_rows=False)
    titles = titles_of(path, data, layout)
    times = Counter(map(str.casefold, titles))
    columns = {title: title.casefold() for title in titles if title and times[title.casefold()] == 1}
    table = read_table(path, data, layout, frozenset(columns.values()))
    return [{title: cells[column] for title, column in columns.items()} for _, cells in table.rows]


def fields_in(records: Sequence[Record]) -> list[str]:
    """Every field that some record has, in the order first seen."""
    return list(dict.fromkeys(field for record in records for field in record))


def refuse_above_limits(path: str, rows: int, columns: int) -> None:
    """Raises BadInput if a converted file would be above the size limits for a CSV file."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        raise BadInput(path, f"has more than the limit of {limits}")


def size_of(records: Sequence[Record]) -> int:
    """How many characters the cells hold."""
    return sum(len(cell) for record in records for cell in record.values())


def refuse_large_table(path: str, records: Sequence[Record]) -> None:
    """Raises BadInput if the records, with their blanks filled in, are above the limits for a CSV file."""
    fields = len(fields_in(records))
    refuse_above_limits(path, len(records), fields)
    if len(records) * fields > MAX_CELLS_PER_VALUE * sum(map(len, records)):
        limit = f"the limit of {MAX_CELLS_PER_VALUE} cells for each value"
        raise BadInput(path, f"its records share so few fields that their table is above {limit}")
    if size_of(records) > MAX_FILE_BYTES:
        raise BadInput(path, f"has records above the limit of {MAX_FILE_BYTES:,} bytes")


def rows_of(path: str, records: Sequence[Record], key: Sequence[str], keep: Collection[str]) -> list[Row]:
    """The records as rows, with the key's columns and those in `keep`, which is in folded case."""
    folded, titles = [column.casefold() for column in key], fields_in(records)
    wanted: dict[str, str] = {}
    for title in (title for title in titles if title.casefold() in keep or title.casefold() in folded):
        if wanted.setdefault(title.casefold(), title) != title:
            raise BadInput(path, f"has two columns named '{title.casefold()}'")
    for column in key if records else ():
        if column.casefold() not in wanted:
            guess = nearest(column, titles, 0)
            raise BadInput(path, f"has no field '{column}' for the key (the nearest is '{guess}')")
    rows = []
    for number, record in enumerate(records, 1):
        cells = {column: _storable(record.get(title, "")) for column, title in wanted.items()}
        if not cells[folded[0]]:
            raise BadInput(path, f"its record {number} has no '{key[0]}'")
        rows.append(Row(tuple(cells[column] for column in folded), cells))
    read_thousands(rows, [column for column in wanted if column not in folded])
    return rows


def _storable(text: str) -> str:
    """JSON can spell NUL and half of a surrogate pair, and a baseline can hold neither."""
    return text.encode(errors="replace").decode().replace("\0", "?")
