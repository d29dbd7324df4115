"""Many runs in one file: a table with a column for the run, or github-action-benchmark's `data.js`."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Context

from bot.core.errors import BadInput, text_of
from bot.core.tables.formats import FORMATS, TRITON, Parsed, parse
from bot.core.tables.numbers import parse_number, plain
from bot.core.tables.records import Record, fields_in, flatten, load_json, object_in, objects_in, text_in

# The action never drops a run by default, so years of them add up.
MAX_SCRIPT_BYTES = 256 * 2**20

_SCRIPT_START = re.compile(r"\ufeff?\s*window\.BENCHMARK_DATA\s*=\s*")
_RUN = re.compile(r"(?i)(run|build)([_ .]?(id|number))?")
COMMIT = re.compile(r"(?i)((git|build)[_ .]?)?(commit([_ .]?(id|sha|hash))?|sha|revision)")
_DATE = re.compile(r"(?i)date(time)?|timestamp")
_JMH_NAME = re.compile(r"(?s)(\S+) \( (\{.*\}) \)")

# Runs by what to call them, oldest first.
History = dict[str, Parsed]


def runs_in_table(path: str, data: bytes) -> History:
    """The file's runs, without the columns that tell them apart. It is empty unless there are several."""
    try:
        tool, records = parse(path, data)
    except BadInput:
        return {}  # It may be one run that only the config can read. If not, reading it will say why.
    fields = fields_in(records)
    naming = [field for pattern in (_RUN, COMMIT) for field in fields if pattern.fullmatch(field)]
    dates = list(filter(_DATE.fullmatch, fields))
    runs: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in records:
        runs[tuple(record.get(field, "") for field in naming)].append(record)
    if len(runs) < 2:
        return {}
    if ("",) * len(naming) in runs:
        raise BadInput(path, f"has a row with no '{naming[0]}'; every row of a history needs one")
    # Runs numbered `1.0` look like Triton's sizes.
    tool = None if tool is TRITON and fields[0] in naming else tool
    order = _oldest_first({name: rows[0] for name, rows in runs.items()}, dates)
    kept = [field for field in fields if field not in naming and field not in dates]
    return {
        f"{path}, {naming[0]} {' '.join(name)}": Parsed(
            tool, [{f: row[f] for f in kept if f in row} for row in runs[name]]
        )
        for name in order
    }


def _oldest_first(
    first_rows: Mapping[tuple[str, ...], Record], dates: Sequence[str]
) -> list[tuple[str, ...]]:
    """In the order of their dates, then of their numbers, then of the file."""
    names = list(first_rows)
    numbers = {name: number for name in names if (number := parse_number(name[0])) is not None}
    if len(set(numbers.values())) == len(names):
        names.sort(key=numbers.__getitem__)
    with suppress(ValueError):
        return sorted(names, key=lambda name: [_time(first_rows[name].get(field, "")) for field in dates])
    return names


def _time(cell: str) -> float:
    if parse_number(cell) is not None:
        return float(cell)
    time = datetime.fromisoformat(cell)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def runs_in_script(path: str, data: bytes, suite: str | None) -> History:
    """The runs of one suite of `data.js`. The file is JSON after an assignment, and is never run."""
    text = text_of(path, data, MAX_SCRIPT_BYTES)
    start = _SCRIPT_START.match(text)
    if not start:
        raise BadInput(path, "should start with `window.BENCHMARK_DATA =`, as github-action-benchmark's does")
    try:
        document, _ = json.JSONDecoder().raw_decode(text, start.end())
    except (ValueError, RecursionError) as error:
        raise BadInput(path, "does not hold valid JSON", getattr(error, "lineno", None)) from None
    suites = object_in(object_in(document).get("entries"))
    suite = next(iter(suites)) if suite is None and len(suites) == 1 else suite
    if suites and suite not in suites:
        raise BadInput(path, f"needs --suite with one of its suites: {', '.join(suites)[:500]}")
    runs = {}
    for number, entry in enumerate(objects_in(suites.get(suite or "")), 1):
        commit = text_in(object_in(entry.get("commit")).get("id"))[:7]
        if benches := [flatten(path, bench) for bench in objects_in(entry.get("benches"))]:
            runs[f"{path}, run {number} {commit}"] = _as_its_tool_writes(
                path, text_in(entry.get("tool")), benches
            )
    if not runs:
        raise BadInput(path, "has no runs")
    return runs


def _as_its_tool_writes(path: str, tool: str, benches: Sequence[Record]) -> Parsed:
    """A run with the columns that the tool's own files give, so that the baseline fits later results."""
    rows = [{field: bench.get(field, "") for field in ("name", "value", "unit")} for bench in benches]
    if tool == "googlecpp":
        times = [
            {"name": row["name"], "real_time": row["value"], "time_unit": row["unit"].removesuffix("/iter")}
            for row in rows
        ]
        return Parsed(FORMATS["google-benchmark"], times)
    if tool == "jmh":
        return Parsed(FORMATS["jmh"], [_jmh_record(path, bench) for bench in benches])
    if tool == "pytest":
        return Parsed(
            None, [{"name": row["name"], "mean": _inverse(row["value"]), "unit": "s"} for row in rows]
        )
    return Parsed(None, rows)


def _jmh_record(path: str, bench: Record) -> Record:
    """The action keeps no mode, so a time is taken for `avgt`. It adds the parameters to the name as JSON."""
    name, unit = bench.get("name", ""), bench.get("unit", "")
    found = _JMH_NAME.fullmatch(name)
    params = load_json(path, found[2].encode(errors="replace")) if found else {}
    threads = re.search(r"threads: (\d+)", bench.get("extra", ""))
    return flatten(path, object_in(params), "params.") | {
        "benchmark": found[1] if found else name,
        "mode": "thrpt" if unit.startswith("ops/") else "avgt",
        "threads": threads[1] if threads else "1",
        "score": bench.get("value", ""),
        "unit": unit,
    }


def _inverse(rate: str) -> str:
    """Of pytest-benchmark's statistics the action keeps only calls per second: one over the mean."""
    number = parse_number(rate)
    return plain(Context(prec=6).divide(1, number)) if number else ""
