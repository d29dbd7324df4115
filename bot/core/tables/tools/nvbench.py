"""nvbench."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.core.errors import BadInput
from bot.core.tables.records import Record, objects_in, text_in
from bot.core.tables.tools.naming import arguments, looks_measured

_NO_AXIS = re.compile(
    r"benchmark|device|device name|skipped|samples|noise|bwutil|hbwpeak|(load|store)eff|l[12]hitrate"
    r"|.* \((pow2|sec|elem/sec|bytes|bytes/sec|hz|%)\)",
    re.IGNORECASE,
)
_CPU_ONLY = "nv/cpu_only/time/cpu/mean"
# A float axis is rounded to 12 digits in a name, and a measurement is written with about 17.
_AXIS_DIGITS = 9


def records(path: str, document: Any) -> Iterator[Record]:
    """The states of the JSON, shaped like the rows of the CSV."""
    devices = {text_in(d.get("id")): text_in(d.get("name")) for d in objects_in(document.get("devices"))}
    for benchmark in objects_in(document.get("benchmarks")):
        name = text_in(benchmark.get("name"))
        for state in objects_in(benchmark.get("states")):
            device = text_in(state.get("device"))
            axes = (
                (text_in(a.get("name")), text_in(a.get("value")))
                for a in objects_in(state.get("axis_values"))
            )
            record = {
                text_in(summary.get("tag")): text_in(datum.get("value"))
                for summary in objects_in(state.get("summaries"))
                for datum in objects_in(summary.get("data"))
                if datum.get("name") == "value"
            }
            # nvbench reports an exception as a skip.
            has_crashed = text_in(state.get("skip_reason")).startswith("Unexpected error")
            if has_crashed:
                record = {"GPU Time (sec)": "error", "CPU Time (sec)": "error"}
            elif _CPU_ONLY in record:
                record["CPU Time (sec)"] = record[_CPU_ONLY]
            yield record | {
                "Benchmark": name,
                "Device": device,
                "Device Name": devices.get(device, ""),
                "Skipped": "Yes" if state.get("is_skipped") and not has_crashed else "No",
                "state": arguments(sorted(axes)),
            }


def rows(path: str, found: Sequence[Record]) -> Iterator[Record]:
    """Each state that ran, named by its device and axes.

    Devices are numbered from 0 in each file, since a job gets whichever of the host's slots is free.
    """
    slots = sorted({record.get("Device", "") for record in found} - {""}, key=lambda slot: (len(slot), slot))
    numbers = {slot: str(number) for number, slot in enumerate(slots)}
    axes = _axes(found) if found and "state" not in found[0] else []
    for record in (record for record in found if record.get("Skipped") != "Yes"):
        device = arguments([("Device", numbers.get(record.get("Device", ""), ""))])
        state = record.get("state") or arguments((axis, record[axis]) for axis in axes)
        record = record | {"state": f"{device} {state}".strip()}
        if not (record.get("GPU Time (sec)") or "nv/cold/time/gpu/mean" in record):
            record |= {"cpu_only_time": time} if (time := record.get("CPU Time (sec)")) else {}
        yield record if device else record | {"Device Name": "CPU"}


def _axes(found: Sequence[Record]) -> list[str]:
    """The CSV's axes, sorted. The first benchmark's precede `Skipped`; the others' lie among the results."""
    titles = list(found[0])
    first = set(titles[: titles.index("Skipped")]) if "Skipped" in titles else set()
    return sorted(
        title
        for title in titles
        if not _NO_AXIS.fullmatch(title)
        and (title in first or not looks_measured((record[title] for record in found), _AXIS_DIGITS))
    )


def quoted(path: str, text: str) -> str:
    """The CSV with quotes around each axis that holds a comma. nvbench quotes nothing."""
    header, *lines = text.split("\n")
    titles = header.strip().split(",")
    if "Skipped" not in titles:
        return text
    for index, line in enumerate(lines):
        if line.count(",") >= len(titles) and '"' not in line:
            cells = _cells(line.rstrip("\r"), len(titles), titles.index("Skipped"))
            if len(cells) != len(titles):
                raise BadInput(
                    path, "an axis holds a comma, which nvbench does not quote; use --json", index + 2
                )
            lines[index] = ",".join(f'"{cell}"' for cell in cells)
    return "\n".join([header, *lines])


def _cells(line: str, width: int, skipped: int) -> list[str]:
    """A line's cells. A comma in brackets, as in `pair<int, int>`, ends none."""
    groups: list[list[str]] = []
    depth = 0
    for piece in line.split(","):
        if depth <= 0:
            groups.append([])
            depth = 0
        groups[-1].append(piece)
        depth += sum(map(piece.count, "<([{")) - sum(map(piece.count, ">)]}"))
    cells = [",".join(group) for group in groups]
    # Where `Skipped` has moved by all the surplus cells, they belong to the axes before it.
    moved = skipped + len(cells) - width
    if moved > skipped and cells[moved] in ("Yes", "No"):
        cells[skipped - 1 : moved] = [",".join(cells[skipped - 1 : moved])]
    return cells
