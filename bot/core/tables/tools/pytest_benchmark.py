"""pytest-benchmark."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from bot.core.errors import BadInput
from bot.core.tables.records import Record, flatten, object_in, objects_in, text_in


def records(path: str, document: Any) -> Iterator[Record]:
    """The JSON's benchmarks, each with the processor that ran it."""
    cpu = object_in(object_in(document.get("machine_info")).get("cpu"))
    name = text_in(cpu.get("brand_raw") or cpu.get("brand"))
    for benchmark in objects_in(document["benchmarks"]):
        yield flatten(path, benchmark) | ({"cpu": name} if name else {})


def rows(path: str, found: Sequence[Record]) -> Sequence[Record]:
    """Refuses several saved runs in one file. `compare --csv` sorts by time, and names no run."""
    for name, times in Counter(each.get("fullname") or each.get("name") for each in found).most_common(1):
        if times > 1:
            cause = f"holds {times} saved runs of '{name}', and does not say which is the newest"
            raise BadInput(path, f"{cause}; give `compare` one run, or use --benchmark-json")
    return found
