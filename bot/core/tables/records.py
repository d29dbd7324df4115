"""Records, which are rows of named text: read from JSON or CSV, and written as CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bot.core.errors import MAX_FILE_BYTES, BadInput, text_of
from bot.core.tables.reader import BOM, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Layout, read_table, titles_of

MAX_JSON_CONTAINERS = 500_000
MAX_FIELD_NAME = 200
# Records with different fields make a table that is mostly blank, and far larger than their file.
MAX_CELLS_PER_VALUE = 100
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")

_STARTS_AS_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*+(\{\s*+"|\[\s*+[{\]])')
_SPACE = re.compile(r"\s*")
_USUAL_LISTS = ("benchmarks", "results", "records", "rows", "data")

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
        raise BadInput(path, f"is not valid JSON ({why})", error.lineno) from None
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
        elif isinstance(value, list):
            # A short list, such as a shape, can name a row. A long one holds samples.
            record[prefix + name] = json.dumps(value) if len(value) <= 8 else ""
        else:
            record[prefix + name] = text_in(value)
    return record


def refuse_long_name(path: str, name: str) -> None:
    """Raises BadInput if a column's name is too long. It may be copied into every row."""
    if len(name) > MAX_FIELD_NAME:
        raise BadInput(path, f"names a column with more than the limit of {MAX_FIELD_NAME} characters")


def json_records(path: str, document: object) -> list[Record]:
    """The records of a JSON list, or of the list that an object holds."""
    if isinstance(document, dict):
        lists = [name for name, value in document.items() if objects_in(value)]
        usual = [name for name in _USUAL_LISTS if isinstance(document.get(name), list)]
        if not usual and len(lists) > 1:
            found = ", ".join(lists)[:200]
            raise BadInput(path, f"holds several lists of records ({found}); name the right one 'results'")
        # JSON Lines with one line is one record.
        document = document[(usual or lists)[0]] if usual or lists else [document]
    if not isinstance(document, list) or len(objects_in(document)) < len(document):
        raise BadInput(path, 'should hold a list of records, such as [{"name": "gemm", "ms": 1.5}]')
    return [flatten(path, item) for item in document]


def csv_records(path: str, data: bytes, first_column: str) -> list[Record]:
    """A CSV file's rows under the header's own spelling. Columns that share a name are left out."""
    layout = Layout((first_column,))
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


def write_csv(path: str, records: Sequence[Record]) -> bytes:
    """The records as a CSV file, which is empty if there are none."""
    fields = fields_in(records)
    refuse_above_limits(path, len(records), len(fields))
    if len(records) * len(fields) > MAX_CELLS_PER_VALUE * sum(map(len, records)):
        limit = f"the limit of {MAX_CELLS_PER_VALUE} cells for each value"
        raise BadInput(path, f"its records share so few fields that their table is above {limit}")
    if sum(len(cell) for record in records for cell in record.values()) > MAX_FILE_BYTES:
        raise BadInput(path, f"has records above the limit of {MAX_FILE_BYTES:,} bytes")
    text = io.StringIO()
    writer = csv.DictWriter(text, fields, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    # JSON can spell half of a surrogate pair, and UTF-8 cannot.
    return text.getvalue().encode(errors="replace") if records else b""
