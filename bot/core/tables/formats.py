"""The files that benchmark tools write: how each is recognised, and which table it stands for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context
from typing import Any, Literal

from bot.core.errors import BadInput
from bot.core.spelling import nearest
from bot.core.tables import tools
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.reader import BOM, DELIMITERS, Layout, titles_of
from bot.core.tables.records import (
    Record,
    csv_records,
    fields_in,
    is_json,
    json_records,
    load_json,
    objects_in,
    write_csv,
)
from bot.core.tables.statements import Stated

FormatName = Literal["google-benchmark", "pytest-benchmark", "hyperfine", "nvbench", "triton"]

NAME_COLUMNS = ("name", "model", "model_name", "benchmark", "test", "kernel", "op", "case")

# The tools write up to 17 digits, which make a baseline hard to read.
_SIX_DIGITS = Context(prec=6)


@dataclass(frozen=True)
class Format:
    """How to recognise and read one benchmark tool's output."""

    name: FormatName
    key: tuple[str, ...]
    metrics: tuple[Stated, ...]  # A file need not have them all.
    group: tuple[str, ...] = ()
    hardware: str = ""
    unit: str = ""  # For a tool that always uses one unit and does not write it.
    json_list: str = ""  # The top-level key of the JSON's records,
    json_fields: tuple[str, ...] = ()  # and the fields by which the first of them is recognised.
    csv_columns: tuple[str, ...] = ()  # The columns by which the CSV is recognised.
    optional_columns: tuple[str, ...] = ()  # Further ones that `reshape` reads.
    renamed: Mapping[str, str] = field(default_factory=dict)  # From the tool's field to the column.
    unnest: Callable[[Mapping[str, Any]], Iterable[Record]] | None = None
    reshape: Callable[[str, Sequence[Record]], Iterable[Record]] | None = None

    @property
    def value(self) -> str:
        """The column of the main result."""
        return self.metrics[0].column

    def metrics_in(self, columns: Collection[str]) -> list[Stated]:
        """The metrics that a file with these columns has."""
        return [metric for metric in self.metrics if metric.column in columns]


_FORMATS = (
    Format(
        "google-benchmark",
        key=("name",),
        metrics=(Stated("real_time", "lower"),),
        json_list="benchmarks",
        json_fields=("name", "real_time", "cpu_time", "time_unit"),
        csv_columns=("name", "iterations", "real_time", "cpu_time", "time_unit"),
        optional_columns=("error_occurred",),
        renamed={"aggregate_unit": "aggregate_kind"},  # It holds no unit, and would be taken for one.
        reshape=tools.google_benchmark_rows,
    ),
    Format(
        "pytest-benchmark",
        key=("name",),
        metrics=(Stated("median", "lower"),),
        unit="s",
        json_list="benchmarks",
        json_fields=("fullname", "stats"),
        csv_columns=("name", "median", "iqr", "ops", "rounds"),
        renamed={
            "fullname": "name",
            **{f"stats.{name}": name for name in ("median", "mean", "min", "max", "stddev", "ops")},
        },
    ),
    Format(
        "hyperfine",
        key=("command",),
        metrics=(Stated("median", "lower"),),
        unit="s",
        json_list="results",
        json_fields=("command", "median", "user", "system"),
        csv_columns=("command", "median", "user", "system"),
    ),
    Format(
        "nvbench",
        key=("benchmark", "state"),
        metrics=(Stated("gpu_time", "lower"),),
        group=("benchmark",),
        hardware="device_name",
        unit="s",
        json_list="benchmarks",
        json_fields=("name", "states"),
        csv_columns=("Benchmark", "Device", "Device Name", "Skipped"),
        renamed={
            "Benchmark": "benchmark",
            "Device Name": "device_name",
            "GPU Time (sec)": "gpu_time",
            "nv/cold/time/gpu/mean": "gpu_time",
            "CPU Time (sec)": "cpu_time",
            "nv/cold/time/cpu/mean": "cpu_time",
            "Batch GPU (sec)": "batch_gpu_time",
            "nv/batch/time/gpu/mean": "batch_gpu_time",
        },
        unnest=tools.nvbench_records,
        reshape=tools.nvbench_rows,
    ),
    Format(
        "triton",
        key=("provider", "x"),
        metrics=(Stated("value", None, labels=("provider",)),),
        group=("provider",),
        reshape=tools.triton_rows,
    ),
)
FORMATS: Mapping[str, Format] = {each.name: each for each in _FORMATS}
TRITON = FORMATS["triton"]


def as_csv(path: str, data: bytes, format_name: str | None, key: Sequence[str] = ()) -> bytes:
    """Converts a result file to CSV. A CSV file with no format named is left as it is."""
    if not data.strip() or not (format_name or is_json(path, data)):
        return data
    _, records = read_records(path, data, FORMATS.get(format_name or ""))
    _check_key(path, records, key)
    return write_csv(path, records)


def read_records(path: str, data: bytes, named: Format | None = None) -> tuple[Format | None, list[Record]]:
    """The tool that wrote this JSON or CSV file, if it is a known one, and the file's records."""
    if is_json(path, data):
        document = load_json(path, data)
        found = next((each for each in _FORMATS if _wrote_json(each, document)), None)
        records = list(found.unnest(document)) if found and found.unnest else json_records(path, document)
    else:
        # Triton's files have no column in common, so any CSV file is one if the config says so.
        found = TRITON if named is TRITON else next((f for f in _FORMATS if _wrote_csv(f, path, data)), None)
        first = found.csv_columns[0] if found and found.csv_columns else _name_column(path, data)
        records = _respelt(csv_records(path, data, first), found)
        found = found or (TRITON if _looks_like_triton(records) else None)
    if named and records and found is not named:
        seen = f"looks like the output of {found.name}" if found else "lacks that tool's fields"
        raise BadInput(path, f"should have the format {named.name}, but {seen}")
    return found, _rows(path, found, records) if found else records


def _respelt(records: list[Record], tool: Format | None) -> list[Record]:
    """The records under the tool's own spelling of its columns, whatever case the header has."""
    if tool is None:
        return records
    known = {name.casefold(): name for name in (*tool.csv_columns, *tool.renamed, *tool.optional_columns)}
    return [{known.get(name.casefold(), name): cell for name, cell in each.items()} for each in records]


def _rows(path: str, tool: Format, records: list[Record]) -> list[Record]:
    rows = []
    for record in tool.reshape(path, records) if tool.reshape else records:
        row = {tool.renamed.get(name, name): cell for name, cell in record.items()}
        # A renamed field wins over one that has the new name already.
        row |= {column: record[name] for name, column in tool.renamed.items() if name in record}
        if (number := parse_number(row.get(tool.value, ""))) is not None:
            row[tool.value] = plain(_SIX_DIGITS.plus(number))
        rows.append(row | {"unit": tool.unit} if tool.unit else row)
    return rows


def _wrote_json(tool: Format, document: object) -> bool:
    listed = objects_in(document.get(tool.json_list)) if tool.json_list and isinstance(document, dict) else []
    return bool(listed) and set(tool.json_fields) <= listed[0].keys()


def _wrote_csv(tool: Format, path: str, data: bytes) -> bool:
    wanted = set(map(str.casefold, tool.csv_columns))
    return bool(wanted) and wanted <= _columns_beside(tool.csv_columns[0], path, data)


def _columns_beside(column: str, path: str, data: bytes) -> set[str]:
    """The columns of the header that has this one, if there is such a header."""
    try:
        return set(map(str.casefold, titles_of(path, data, Layout((column,)))))
    except BadInput:
        return set()


def _name_column(path: str, data: bytes) -> str:
    """A column by which to find the header: one with a usual name, or else the first."""
    lines = data[:4096].decode(errors="replace").removeprefix(BOM).splitlines()
    rows = ([cell.strip(' "') for cell in re.split(f"[{DELIMITERS}]", line)] for line in lines)
    filled = (list(filter(None, cells)) for cells in rows if not cells[0].startswith("#"))
    first = next((cells[0] for cells in filled if len(cells) > 1), NAME_COLUMNS[0])
    return next((name for name in NAME_COLUMNS if _columns_beside(name, path, data)), first)


def _looks_like_triton(records: Sequence[Record]) -> bool:
    """Whether the first column has sizes written as Triton writes them: 1024.000000."""
    firsts = [next(iter(record.values()), "") for record in records]
    return bool(firsts) and all(re.fullmatch(r"\d+(\.0+|,0{4,})", cell) for cell in firsts)


def _check_key(path: str, records: Sequence[Record], key: Sequence[str]) -> None:
    """Raises BadInput if a key field is missing. The CSV reader's error would give a wrong line number."""
    fields = {name.casefold(): name for name in fields_in(records)}
    for column in key if records else ():
        if column.casefold() not in fields:
            guess = nearest(column, list(fields.values())[:1_000], 0)
            raise BadInput(path, f"has no field '{column}' for the key (the nearest is '{guess}')")
    for number, record in enumerate(records if key else (), 1):
        if not record.get(fields[key[0].casefold()]):
            raise BadInput(path, f"its record {number} has no '{key[0]}'")
