"""The files that benchmark tools write: how each is recognised, and which table it stands for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context
from itertools import islice
from typing import Any, Literal, NamedTuple

from bot.core.errors import BadInput, text_of
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.quantities import with_bare_numbers
from bot.core.tables.reader import BOM, DELIMITERS, MAX_ROWS, Layout, titles_of
from bot.core.tables.records import (
    Record,
    csv_records,
    fields_in,
    is_json,
    json_records,
    load_json,
    object_in,
    objects_in,
    refuse_large_table,
    refuse_long_name,
)
from bot.core.tables.statements import Stated
from bot.core.tables.tools import (
    google_benchmark,
    hyperfine,
    jmh,
    llama_bench,
    lm_eval,
    nvbench,
    pytest_benchmark,
    serving,
    triton,
)

FormatName = Literal[
    "google-benchmark",
    "pytest-benchmark",
    "hyperfine",
    "nvbench",
    "triton",
    "jmh",
    "llama-bench",
    "serving",
    "lm-eval",
]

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
    json_list: str = ""  # The top-level key of the JSON's records, unless they are at the top,
    json_fields: tuple[str, ...] = ()  # and the fields by which the first is recognised; `a|b` is either.
    csv_columns: tuple[str, ...] = ()  # The columns by which the CSV is recognised.
    optional_columns: tuple[str, ...] = ()  # Further ones that `reshape` reads.
    renamed: Mapping[str, str] = field(default_factory=dict)  # From the tool's field to the column.
    repair: Callable[[str, str], str] | None = None  # For a tool that writes invalid CSV.
    unnest: Callable[[str, Any], Iterable[Record]] | None = None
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
        reshape=google_benchmark.rows,
    ),
    Format(
        "pytest-benchmark",
        key=("name",),
        metrics=(Stated("median", "lower"),),
        hardware="cpu",
        unit="s",
        json_list="benchmarks",
        json_fields=("fullname", "stats"),
        csv_columns=("name", "median", "iqr", "ops", "rounds"),
        renamed={
            "fullname": "name",
            **{f"stats.{name}": name for name in ("median", "mean", "min", "max", "stddev", "ops")},
        },
        unnest=pytest_benchmark.records,
        reshape=pytest_benchmark.rows,
    ),
    Format(
        "hyperfine",
        key=("command",),
        metrics=(Stated("median", "lower"),),
        unit="s",
        json_list="results",
        json_fields=("command", "median", "user", "system"),
        csv_columns=("command", "median", "user", "system"),
        unnest=hyperfine.records,
        reshape=hyperfine.rows,
    ),
    Format(
        "nvbench",
        key=("benchmark", "state"),
        metrics=(Stated("gpu_time", "lower"), Stated("cpu_only_time", "lower")),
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
        repair=nvbench.quoted,
        unnest=nvbench.records,
        reshape=nvbench.rows,
    ),
    Format(
        "triton",
        key=("provider", "x"),
        metrics=(Stated("value", None, labels=("provider",)),),
        group=("provider",),
        reshape=triton.rows,
    ),
    Format(
        "jmh",
        key=("benchmark", "case"),
        metrics=(Stated("score", "lower", higher_where={"case": ("thrpt*",)}),),
        group=("benchmark",),
        json_fields=("benchmark", "mode", "primaryMetric"),
        csv_columns=("benchmark", "mode", "threads", "samples", "score", "unit"),
        reshape=jmh.rows,
    ),
    Format(
        "llama-bench",
        key=("model", "test"),
        metrics=(Stated("avg_ts", "higher"),),
        hardware="device",
        json_fields=("model_filename", "n_prompt", "n_gen", "avg_ts"),
        csv_columns=("model_filename", "n_prompt", "n_gen", "avg_ts"),
        optional_columns=llama_bench.COLUMNS,
        reshape=llama_bench.rows,
    ),
    Format(
        "serving",
        key=("model", "load"),
        metrics=(
            Stated("output_throughput", "higher"),
            Stated("request_throughput", "higher"),
            *(
                Stated(f"{statistic}_{latency}_ms", "lower")
                for latency in ("ttft", "tpot", "itl", "e2el", "e2e_latency")
                for statistic in ("median", "p99")
            ),
            Stated("completed", "higher", "count"),
            Stated("failed", "lower", "count"),
        ),
        json_fields=("completed", "output_throughput|request_throughput"),
        unnest=serving.records,
        reshape=serving.rows,
    ),
    Format(
        "lm-eval",
        key=("task", "metric", "model"),
        metrics=(
            Stated("score", "higher", "score"),
            Stated("loss", "lower", "score"),
            Stated("value", None, "score", labels=("metric",)),
        ),
        json_fields=("results", "higher_is_better|n-shot"),
        unnest=lm_eval.records,
    ),
)
FORMATS: Mapping[str, Format] = {each.name: each for each in _FORMATS}
TRITON = FORMATS["triton"]


class Parsed(NamedTuple):
    """A file's own records, and the tool that wrote them if it is a known one."""

    tool: Format | None
    records: list[Record]


# A file's bytes, or records that were read already, such as one run of a history.
Content = bytes | Parsed


def is_blank(data: Content) -> bool:
    return isinstance(data, bytes) and not data.strip()


def read_records(
    path: str, data: Content, named: Format | None = None, key: Sequence[str] = ()
) -> tuple[Format | None, list[Record]]:
    """The tool that wrote a JSON or CSV file, if it is a known one, and a record for each measurement.

    `named` and `key` are the config's. Without a key, cells that look like results become bare numbers.
    """
    tool, records = data if isinstance(data, Parsed) else parse(path, data, named, key)
    if tool:
        records = _rows(path, tool, records)
    elif not key:
        refuse_large_table(path, records)
        records = with_bare_numbers(records)
    refuse_large_table(path, records)
    return tool, records


def parse(path: str, data: bytes, named: Format | None = None, key: Sequence[str] = ()) -> Parsed:
    """Recognises a file's format, and gives its records as the tool wrote them."""
    if is_blank(data):
        raise BadInput(path, "is empty")
    if is_json(path, data):
        document = load_json(path, data)
        found = next((each for each in _FORMATS if _wrote_json(each, document)), None)
        records = (
            list(islice(found.unnest(path, document), MAX_ROWS + 1))
            if found and found.unnest
            else json_records(path, document, key)
        )
    else:
        # Triton's files have no column in common, so any CSV file is one if the config says so.
        found, first = (TRITON, "") if named is TRITON else _tool_of_csv(path, data)
        first = first or _name_column(path, data)
        data = found.repair(path, text_of(path, data)).encode() if found and found.repair else data
        records = _respelt(csv_records(path, data, first), found)
        found = found or (TRITON if triton.has_its_sizes(records) else None)
    if named and records and found is not named:
        seen = f"looks like the output of {found.name}" if found else "lacks that tool's fields"
        raise BadInput(path, f"should have the format {named.name}, but {seen}")
    return Parsed(found, records)


def _respelt(records: list[Record], tool: Format | None) -> list[Record]:
    """The records under the tool's own spelling of its columns, whatever case and spacing the header has."""
    if tool is None:
        return records
    known = {_letters(name): name for name in (*tool.csv_columns, *tool.renamed, *tool.optional_columns)}
    titles = {title: known.get(_letters(title), title) for title in fields_in(records)}
    return [{titles[title]: cell for title, cell in each.items()} for each in records]


def _letters(title: str) -> str:
    return re.sub(r"[ _]", "", title.casefold())


def _rows(path: str, tool: Format, records: list[Record]) -> list[Record]:
    """One record for each measurement, under the columns that the format states."""
    for title in fields_in(records):
        refuse_long_name(path, title)
    rows = []
    for record in tool.reshape(path, records) if tool.reshape else records:
        row = {tool.renamed.get(name, name): cell for name, cell in record.items()}
        # A renamed field wins over one that has the new name already.
        row |= {column: record[name] for name, column in tool.renamed.items() if name in record}
        for metric in tool.metrics:
            if metric.kind != "count" and (number := parse_number(row.get(metric.column, ""))) is not None:
                row[metric.column] = plain(_SIX_DIGITS.plus(number))
        rows.append(row | {"unit": tool.unit} if tool.unit else row)
    return rows


def _wrote_json(tool: Format, document: object) -> bool:
    listed = objects_in(object_in(document).get(tool.json_list) if tool.json_list else document)
    first = listed[0] if listed else {} if tool.json_list else object_in(document)
    return bool(tool.json_fields) and all(first.keys() & field.split("|") for field in tool.json_fields)


def _tool_of_csv(path: str, data: bytes) -> tuple[Format | None, str]:
    """The tool whose columns the header has, and the first of those as the file spells it."""
    for tool in (tool for tool in _FORMATS if tool.csv_columns):
        for first in dict.fromkeys([tool.csv_columns[0], tool.csv_columns[0].replace("_", " ")]):
            if set(map(_letters, tool.csv_columns)) <= set(map(_letters, _columns_beside(first, path, data))):
                return tool, first
    return None, ""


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
