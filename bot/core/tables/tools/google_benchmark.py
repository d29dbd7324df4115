"""Google Benchmark."""

from collections.abc import Iterator, Sequence

from bot.core.tables.records import Record


def rows(path: str, records: Sequence[Record]) -> Iterator[Record]:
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
