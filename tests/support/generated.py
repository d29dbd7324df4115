"""Result files of every supported shape, made from a seed, with the way in which each column gets worse."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

UP, DOWN, EITHER = (3,), (1 / 3,), (3, 1 / 3)
KNOWN = {
    **dict.fromkeys(
        ["latency_ms", "Time (s)", "peak_mem_mb", "lm_loss", "graph_breaks", "p99_us", "wer"], UP
    ),
    **dict.fromkeys(
        ["tokens_per_sec", "GB/s", "accuracy", "f1", "pass@1", "hbm_gbs", "tokens_s", "top1"], DOWN
    ),
    # Each holds a word that points the other way.
    **dict.fromkeys(["accuracy_drop", "speedup_loss", "errors_per_sec", "score_gap"], UP),
    **dict.fromkeys(["memory_saved", "latency_reduction", "ms_ssim", "pass_count", "sd_throughput"], DOWN),
}
UNITS = {"ms": UP, "us/op": UP, "MB": UP, "ops/s": DOWN, "Hz": DOWN, "req/min": DOWN, "zorks": EITHER}


@dataclass(frozen=True)
class Generated:
    """`write` takes one dict for each row, from each measured column to its value. None is a blank."""

    name: str
    write: Callable[[list[dict]], str]
    rows: list[dict]
    worse: dict[str, tuple[float, ...]]  # The factors that make each column worse.


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def word(random):
    return "".join(random.choice("bdgklmvz") + random.choice("aeiou") for _ in range(3))


def values(random, columns, count):
    """Each column is of fractions, of round or whole numbers, or of whole numbers with a decimal point."""
    styles = [
        lambda: round(random.uniform(0.1, 900), 4),
        lambda: random.randint(1, 9) / 10,
        lambda: 3 * random.randint(1, 40),
        lambda: 3.0 * random.randint(1, 10**6),
    ]
    chosen = {column: random.choice(styles) for column in columns}
    return [{column: style() for column, style in chosen.items()} for _ in range(count)]


def own_shapes(random: Random, *, nonsense: bool) -> dict[str, Generated]:
    """Files that no known tool writes."""
    names = [word(random) for _ in range(3)] if nonsense else random.sample(sorted(KNOWN), 3)
    worse = {name: KNOWN.get(name, EITHER) for name in names[: random.randint(1, 3)]}
    label, size = (word(random), word(random)) if nonsense else ("kernel", "batch_size")
    count, unit = random.randint(1, 4), random.choice(sorted(UNITS))
    rows, first = values(random, worse, count), names[0]

    def named(rows):
        return [{label: f"case_{'abcd'[index]}", **row} for index, row in enumerate(rows)]

    def sized(rows):
        about = [{"date": f"2026-03-0{index + 1}", "gpu_id": index} for index in range(count)]
        return [{label: "gemm", size: 64 << i, **about[i], **row} for i, row in enumerate(rows)]

    def long(rows):
        cells = ((row[label], name, row[name]) for row in named(rows) for name in worse)
        return as_csv([{"model": model, "metric": name, "value": value} for model, name, value in cells])

    def with_unit(rows):
        return as_csv([{label: row[label], "value": row[first], "unit": unit} for row in named(rows)])

    def nested(rows):
        return json.dumps({"task": "sts", "seconds": 1.5, "scores": {"test": named(rows)}})

    def with_totals(rows):
        return json.dumps(rows[0] | {"classes": [{"name": "cat", "share": 0.5}]})

    def by_name(rows):
        return json.dumps({f"case{index}": row for index, row in enumerate(rows)})

    return {
        "csv": Generated("r.csv", lambda rows: as_csv(named(rows)), rows, worse),
        "semicolons": Generated(
            "r.csv", lambda rows: as_csv(named(rows), ";").replace(".", ","), rows, worse
        ),
        "sizes": Generated("r.csv", lambda rows: as_csv(sized(rows)), rows, worse),
        "a row for each metric": Generated("r.csv", long, rows, worse),
        "units": Generated("r.csv", with_unit, rows, {first: UNITS[unit]}),
        "records": Generated("r.json", lambda rows: json.dumps({"results": named(rows)}), rows, worse),
        "lines": Generated("r.jsonl", lambda rows: as_lines(sized(rows)), rows, worse),
        "map of values": Generated("r.json", lambda rows: json.dumps(rows[0]), rows[:1], worse),
        "nested lists": Generated("r.json", nested, rows, worse),
        "totals beside a list": Generated("r.json", with_totals, rows[:1], worse),
        "map of records": Generated("r.json", by_name, rows, worse),
    }


def tool_shapes(random: Random, *, nonsense: bool) -> dict[str, Generated]:
    """Files of the known tools. Only Triton and lm-evaluation-harness let users name a column."""

    def file(suffix, worse, record, whole=json.dumps):
        def write(rows):
            return whole([record(f"case{index}", row) for index, row in enumerate(rows)])

        return Generated(f"r.{suffix}", write, values(random, worse, random.randint(1, 3)), worse)

    def under(key):
        return lambda records: json.dumps({key: records})

    def google(name, row):
        return {"name": name, "iterations": 9, **row, "cpu_time": 1.5, "time_unit": "ns"}

    def hyperfine(name, row):
        return {"command": name, **row, "user": 0.5, "system": 0.5}

    def nvbench(name, row):
        summary = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": row["time"]}]}
        return {"name": name, "states": [{"device": 0, "summaries": [summary]}]}

    def nvbench_row(name, row):
        return {"Benchmark": name, "Device": 0, "Device Name": "H100", "Skipped": "No", **row}

    def jmh(mode, unit):
        return lambda name, row: {"benchmark": name, "mode": mode, "primaryMetric": row | {"scoreUnit": unit}}

    def llama(name, row):
        return {"model_filename": f"{name}.gguf", "gpu_info": "H100", "n_prompt": 0, "n_gen": 128, **row}

    def serving(name, row):
        return {"model_id": name, "total_output_tokens": 900, "completed": 200, **row}

    def lm_eval(tasks):
        stated = {name: {score: True, loss: False} for name, _ in tasks}
        results = {name: {f"{metric},none": value for metric, value in row.items()} for name, row in tasks}
        return json.dumps({"results": results, "higher_is_better": stated})

    score, loss = (word(random), word(random)) if nonsense else ("exact_match", "word_perplexity")
    plots = {word(random): EITHER} if nonsense else {"Ours (ms)": UP, "Torch (GB/s)": DOWN}
    served = {"output_throughput": DOWN, "p99_ttft_ms": UP, "median_itl_ms": UP}
    return {
        "google-benchmark": file("json", {"real_time": UP}, google, under("benchmarks")),
        "google-benchmark csv": file("csv", {"real_time": UP}, google, as_csv),
        "pytest-benchmark": file(
            "json", {"median": UP}, lambda name, row: {"fullname": name, "stats": row}, under("benchmarks")
        ),
        "pytest-benchmark csv": file(
            "csv",
            {"median": UP},
            lambda name, row: {"name": name, **row, "iqr": 1, "ops": 9, "rounds": 5},
            as_csv,
        ),
        "hyperfine": file("json", {"median": UP}, hyperfine, under("results")),
        "hyperfine csv": file("csv", {"median": UP}, hyperfine, as_csv),
        "nvbench": file("json", {"time": UP}, nvbench, under("benchmarks")),
        "nvbench csv": file("csv", {"GPU Time (sec)": UP}, nvbench_row, as_csv),
        "triton": file("csv", plots, lambda name, row: {"N": f"{64 << int(name[4:])}.000000", **row}, as_csv),
        "jmh time": file("json", {"score": UP}, jmh("avgt", "us/op")),
        "jmh rate": file("json", {"score": DOWN}, jmh("thrpt", "ops/s")),
        "llama-bench": file("json", {"avg_ts": DOWN}, llama),
        "llama-bench csv": file("csv", {"avg_ts": DOWN}, llama, as_csv),
        "serving": file("jsonl", served, serving, as_lines),
        "lm-eval": file("json", {score: DOWN, loss: UP}, lambda name, row: (name, row), lm_eval),
    }


def shapes(seed: int) -> dict[str, Generated]:
    """One file of each shape. Odd seeds have nonsense for names."""
    random, nonsense = Random(seed), bool(seed % 2)
    return own_shapes(random, nonsense=nonsense) | tool_shapes(random, nonsense=nonsense)
