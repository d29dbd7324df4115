"""The steps that turn a benchmark tool's own records into one record for each measurement."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Context
from typing import Any

from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.records import (
    Record,
    objects_in,
    refuse_above_limits,
    refuse_long_name,
    text_in,
)

_NVBENCH_NO_AXIS = re.compile(r"benchmark|device|device name|skipped|samples|noise|bwutil|.* \(.*\)", re.I)
_TRITON_ARGUMENT = re.compile(r"[A-Z]{1,2}|(?i:.*(size|len|dim|head|batch|ctx|tokens).*)")


def google_benchmark_rows(path: str, records: Sequence[Record]) -> Iterator[Record]:
    """One record for each benchmark: its median if it has one. Skipped benchmarks are left out."""
    named = list(_with_statistics(records))
    with_median = {name for name, statistic, _ in named if statistic == "median"}
    for name, statistic, record in named:
        # The CSV marks a skip as an error that did not occur.
        is_skipped = record.get("skipped") == "true" or record.get("error_occurred") == "false"
        if record.get("error_occurred") == "true":
            yield record | {"name": name, "real_time": "", "cpu_time": ""}
        elif statistic == ("median" if name in with_median else "") and not is_skipped:
            yield record | {"name": name}


def _with_statistics(records: Sequence[Record]) -> Iterator[tuple[str, str, Record]]:
    """Each record's benchmark and statistic. The CSV shows a statistic only by the end of its name."""
    repeated: tuple[str, str] | None = None  # The benchmark whose statistics follow, and its repetitions.
    for index, record in enumerate(records):
        name, iterations = record.get("name", ""), record.get("iterations", "")
        stem, _, ending = name.rpartition("_")
        following = records[index + 1].get("name") if index + 1 < len(records) else None
        if ending == "mean" and following == f"{stem}_median":
            repeated = stem, iterations
        if "run_name" in record:
            yield record["run_name"], record.get("aggregate_name", ""), record
        elif repeated and iterations == repeated[1] and name.startswith(f"{repeated[0]}_"):
            yield repeated[0], name.removeprefix(f"{repeated[0]}_"), record
        elif ending in ("BigO", "RMS") and not iterations:
            yield stem, ending, record
        else:
            repeated = None
            yield name, "", record


def nvbench_records(document: Mapping[str, Any]) -> Iterator[Record]:
    """The states of nvbench's JSON, shaped like the rows of its CSV."""
    devices = {text_in(d.get("id")): text_in(d.get("name")) for d in objects_in(document.get("devices"))}
    for benchmark in objects_in(document.get("benchmarks")):
        name = text_in(benchmark.get("name"))
        for state in objects_in(benchmark.get("states")):
            device = text_in(state.get("device"))
            axes = {
                text_in(a.get("name")): text_in(a.get("value")) for a in objects_in(state.get("axis_values"))
            }
            summaries = {
                text_in(summary.get("tag")): text_in(datum.get("value"))
                for summary in objects_in(state.get("summaries"))
                for datum in objects_in(summary.get("data"))
                if datum.get("name") == "value"
            }
            yield summaries | {
                "Benchmark": name,
                "Device Name": devices.get(device, ""),
                "Skipped": "Yes" if state.get("is_skipped") else "No",
                "state": _state_name(device, axes),
            }


def nvbench_rows(path: str, records: Sequence[Record]) -> Iterator[Record]:
    """Each state that ran, named by its device and axes."""
    for record in records:
        if "state" not in record:
            for title in record:
                refuse_long_name(path, title)
            axes = {title: cell for title, cell in record.items() if not _NVBENCH_NO_AXIS.fullmatch(title)}
            record = record | {"state": _state_name(record.get("Device", ""), axes)}
        if record.get("Skipped") != "Yes":
            yield record


def _state_name(device: str, axes: Mapping[str, str]) -> str:
    """A name from the device and axes. Axes are sorted, since their order in the CSV can change."""
    return _arguments([("Device", device), *sorted(axes.items())])


def triton_rows(path: str, records: Sequence[Record]) -> Iterator[Record]:
    """One record for each size and provider, so that all of a project's plots have the same columns."""
    titles = list(records[0]) if records else []
    refuse_above_limits(path, len(records) * len(titles), 3)
    for title in titles:
        refuse_long_name(path, title)
    count = 1
    while count < len(titles) - 1 and _is_argument(titles[count], [r[titles[count]] for r in records]):
        count += 1
    for record in records:
        x = _arguments([(title, record[title]) for title in titles[:count]])
        for provider in titles[count:]:
            yield {"provider": provider, "x": x, "value": record[provider]}


def _is_argument(title: str, cells: Sequence[str]) -> bool:
    """Guesses whether a column is one of Triton's `x_names`: words, or whole numbers named like a size."""
    numbers = [parse_number(cell) for cell in cells]
    if all(number is None for number in numbers):
        return not {cell.lower() for cell in cells} & {"", "nan", "inf"}
    is_whole = all(number is not None and number == number.to_integral_value() for number in numbers)
    return is_whole and bool(_TRITON_ARGUMENT.fullmatch(title))


def _arguments(pairs: Sequence[tuple[str, str]]) -> str:
    """Joins the pairs, as in `M=1024 dtype=fp16`. It shortens numbers: 1024.000000 becomes 1024."""

    def short(cell: str) -> str:
        cell = re.sub(r"(?<=\d),0000+\Z", "", cell)  # With a decimal comma. `1,000` could be a thousand.
        number = parse_number(cell) if "." in cell else None
        return cell if number is None else plain(Context(prec=12).plus(number))

    return " ".join(f"{name}={short(cell)}" for name, cell in pairs if cell)
