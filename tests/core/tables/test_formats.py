"""What each tool's file stands for."""

import json

import pytest

from bot.core.ci.reading import read_rows
from bot.core.config.benchmarks import Benchmark
from bot.core.config.feeds import feed_for_file
from bot.core.errors import BadInput
from bot.core.tables.formats import FORMATS, read_records
from bot.core.tables.records import fields_in, rows_of
from tests.support.tools import real, sample, triton_files


def rows_in(path, data, named=None, key=("name",)):
    _, records = read_records(path, data, named, key)
    return rows_of(path, records, key, set(fields_in(records)))


def values(path, data):
    """Each row's central value by its name, read as the bot reads it once `init` has named the tool."""
    tool, _ = read_records(path, data)
    rows = rows_in(path, data, tool, tool.key)
    assert len(dict(rows)) == len(rows)
    return {":".join(key): cells[tool.value] for key, cells in rows}


@pytest.mark.parametrize(
    ("name", "median"), [("google-benchmark.json", "32073"), ("google-benchmark.csv", "32970.7")]
)
def test_google_benchmark_gives_one_value_for_each_benchmark_and_none_for_an_error(name, median):
    found = values(name, sample(name))
    sizes = [f"sum_range/{size}" for size in (256, 512, 4096, 16384)]
    assert list(found) == [*sizes, "sort/repeats:3", "sort_mean", "needs_gpu"]
    assert (found["sort/repeats:3"], found["needs_gpu"]) == (median, "")


@pytest.mark.parametrize(
    ("name", "row", "median"),
    [
        ("pytest-benchmark.json", "test_ops.py::test_sum[2048]", "0.0000502888"),
        ("hyperfine.json", "sleep 0.01", "0.0141065"),
        ("hyperfine.csv", "sleep 0.01", "0.0141065"),
    ],
)
def test_the_median_is_the_central_value(name, row, median):
    assert values(name, sample(name))[row] == median


def test_nvbench_gives_the_same_times_as_json_and_as_csv_with_its_two_noise_columns():
    from_json = values("r.json", real("nvbench/test_ref.json.gz"))
    from_csv = values("r.csv", real("nvbench/synthesised_ref.csv"))
    assert list(from_json.values()) == list(from_csv.values())
    name = "copy_sweep_grid_shape:Device=0 BlockSize=64 NumBlocks=64"
    assert from_json[name] == from_csv[name] == "0.00648569"
    assert not any("In=I8 Out=I8" in name for name in from_json), "that state was skipped"


def test_every_real_triton_file_gives_a_row_for_each_size_and_provider():
    for name, data in triton_files().items():
        assert len(values(name, data)) == 2 * (len(data.splitlines()) - 1)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "M,N,cuBLAS,Triton\n256.0,512.0,4.0,3.5\n",
            {"cuBLAS:M=256 N=512": "4", "Triton:M=256 N=512": "3.5"},
        ),
        ("size,dtype,Triton (GB/s)\n8.000000,fp16,1.500000\n", {"Triton (GB/s):size=8 dtype=fp16": "1.5"}),
        ("N,Torch,Triton\n8.000000,,1.500000\n", {"Torch:N=8": "", "Triton:N=8": "1.5"}),
    ],
)
def test_triton_sizes_are_told_from_providers(text, rows):
    assert values("plot.csv", text.encode()) == rows


RECORDS = [
    {"name": "#a,b", "shape": [8, 16], "time": {"ms": 1.5}, "ok": True},
    {"name": "c", "time": {"ms": None}},
]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("r.json", json.dumps(RECORDS)),
        ("r.json", "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n")),
        ("r.json", json.dumps({"date": "today", "cases": RECORDS})),
        ("r.json", json.dumps({"devices": [{"id": 0}], "results": RECORDS})),
        ("r.jsonl", "".join(f"{json.dumps(record)}\n" for record in RECORDS)),
        ("output.txt", json.dumps(RECORDS)),
    ],
)
def test_any_json_list_of_records_is_a_table(path, text):
    rows = rows_in(path, text.encode())
    assert [list(cells.values()) for _, cells in rows] == [
        ["#a,b", "[8, 16]", "1.5", "true"],
        ["c", "", "", ""],
    ]
    assert tuple(rows[0].cells) == ("name", "shape", "time.ms", "ok")


BAD = {
    "is not valid JSON (it is cut off)": '{"benchmarks": [\n{"name": "a"},\n',
    "line 2: is not valid JSON": '[\n{"name": oops}]',
    "should hold a list of records": "[1, 2]",
    "several lists of records (a, b)": '{"a": [{"name": 1}], "b": [{"name": 2}]}',
    "no field 'name' for the key (the nearest is 'names')": '[{"names": "a", "ms": 1}]',
    "its record 2 has no 'name'": '[{"name": "a"}, {"ms": 1}]',
    "nested too deeply": "[" * 100_000,
    "limit of 500,000 objects": "[" + "{}," * 500_000,
    "limit of 200 characters": json.dumps([{"name": "a", "x" * 150: {"y" * 150: 1}}]),
    "1,000 columns": json.dumps([{"name": "a", f"field{index}": 1} for index in range(1_001)]),
}


@pytest.mark.parametrize("words", BAD)
def test_bad_json_is_refused_with_its_cause(words):
    with pytest.raises(BadInput) as refused:
        rows_in("r.json", BAD[words].encode())
    assert words in str(refused.value)


def test_a_file_of_another_tool_than_the_configs_is_refused():
    with pytest.raises(
        BadInput, match="should have the format nvbench, but looks like the output of hyperfine"
    ):
        rows_in("r.json", sample("hyperfine.json"), FORMATS["nvbench"])


def test_a_csv_file_keeps_its_rows_unless_the_config_names_a_format():
    entry = Benchmark(
        job="", artifact="*", actual="*", baseline="e.csv", metrics={"real_time": {"better": "lower"}}
    )
    rows = read_rows(feed_for_file(entry, "e.csv", {}), "r.csv", sample("google-benchmark.csv"), {})
    assert ("sort/repeats:3_stddev",) in dict(rows)


@pytest.mark.parametrize("name", FORMATS)
def test_a_run_without_benchmarks_is_an_empty_file(name):
    assert rows_in("r.json", b'{"context": {}, "benchmarks": []}', FORMATS[name]) == []


def test_a_title_that_every_row_would_copy_is_refused_if_it_is_long():
    text = f"command,median,user,system,parameter_{'n' * 200}\na,1,1,1,1\n"
    with pytest.raises(BadInput, match="limit of 200 characters"):
        read_records("r.csv", text.encode())


@pytest.mark.parametrize(
    ("record", "key", "column"),
    [
        (
            {"benchmark": "a", "mode": "avgt", "primaryMetric": {"score": 1.5}},
            "benchmark",
            "primarymetric.score",
        ),
        (
            {"model_id": "a", "completed": 2, "output_throughput": 9, "mean_ttft_ms": 1.5},
            "model_id",
            "mean_ttft_ms",
        ),
        ({"model_filename": "a", "n_prompt": 0, "n_gen": 8, "avg_ts": 1.5}, "model_filename", "avg_ts"),
    ],
)
def test_a_config_may_still_name_a_tools_own_fields(record, key, column):
    _, records = read_records("r.json", json.dumps([record]).encode(), None, [key])
    assert [(name, cells[column]) for name, cells in rows_of("r.json", records, [key], {column})] == [
        (("a",), "1.5")
    ]
