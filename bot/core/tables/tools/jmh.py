"""JMH, the Java Microbenchmark Harness."""

from collections.abc import Iterator, Sequence

from bot.core.tables.records import Record
from bot.core.tables.tools.naming import arguments, with_prefix


def rows(path: str, found: Sequence[Record]) -> Iterator[Record]:
    """Each benchmark's primary result, with its mode, parameters and threads as one cell."""
    for record in found:
        # The CSV lists a profiler's results as `benchmark:label`.
        if ":" in record.get("benchmark", ""):
            continue
        settings = sorted(with_prefix(record, "params.", "param: ").items())
        settings += [("threads", record["threads"])] if record.get("threads", "1") != "1" else []
        # The CSV has the decimal sign of the machine's locale, and no thousands separators.
        score = record.get("primaryMetric.score", record.get("score", "")).replace(",", ".")
        unit = record.get("primaryMetric.scoreUnit", record.get("unit", ""))
        case = f"{record.get('mode', '')} {arguments(settings)}".strip()
        yield record | {"case": case, "score": score, "unit": unit}
