"""The files that benchmark tools write, from `init` to a verdict, with a config and without one."""

import json
import re

import pytest

from bot.core.config.project import parse_config
from bot.presets import PRESETS
from tests.support.synthesis import operators_baseline
from tests.support.tools import real, sample, triton_files
from tests.support.values import layout
from tests.support.world import CONFIG_PATH

REPO = "--repo acme/kernels"
BASELINE = "benchmarks/expected/results.csv"

# By file: the baseline's header, a row, its central value in the file, and a far slower one.
TOOLS = {
    "google-benchmark.json": ("name,real_time,time_unit", "sum_range/256", r"6\.20638\d+e\+00", "62"),
    "google-benchmark.csv": ("name,real_time,time_unit", "sum_range/256", r"4\.77549", "47"),
    "pytest-benchmark.json": ("name,median,unit", "test_ops.py::test_sort", r"6\.23624\d+e-05", "6e-4"),
    "pytest-benchmark.csv": ("name,median,unit", "test_x.py::TestK::test_sort", r"1\.401999\d+e-06", "2e-5"),
    "hyperfine.json": ("command,median,unit", "sleep 0.02", r"0\.021737262", "0.2"),
}


def working(name):
    """The sample without its benchmark that fails."""
    text = sample(name).decode()
    return re.sub(r',\s*\{\s*"name": "needs_gpu"[^}]*\}|"needs_gpu",,.*\n', "", text)


def upload(repo, files):
    repo.commit("main", {"src/step.py": f"{repo.hub.next_id()}\n"})
    run = repo.start_run("benchmarks")
    job = run.add_job("benchmark")
    job.upload("results", files)
    job.finish()
    run.finish()


def set_up(shell, hub, files):
    repo = hub.create_repo("acme/kernels")
    upload(repo, files)
    shell.log_in(hub)
    assert shell(f"init {REPO}").code == 0
    (entry,) = parse_config(shell.read(CONFIG_PATH).encode(), PRESETS).benchmarks
    return repo, entry


def columns(text):
    return {column for column in text.splitlines()[0].split(",") if not column.endswith("_tolerance")}


@pytest.mark.parametrize("name", TOOLS)
def test_init_gates_one_central_value_and_a_slowdown_fails(shell, hub, name):
    header, row, value, slower = TOOLS[name]
    repo, entry = set_up(shell, hub, {name: working(name)})
    metric = header.split(",")[1]
    assert (entry.format, list(entry.metrics)) == (name.partition(".")[0], [metric])
    assert shell(f"update {REPO} --sha main").code == 0
    assert columns(shell.read(entry.baseline)) == set(header.split(","))

    upload(repo, {name: re.sub(value, slower, working(name))})

    assert shell(f"check {REPO} --sha main --format json").changes == [("FAIL", row, metric)]


@pytest.mark.parametrize("name", TOOLS)
def test_update_and_check_need_no_config(shell, name):
    header, row, value, slower = TOOLS[name]
    files = f"--actual {name} --expected expected_results.csv"
    shell.write({name: working(name)})
    assert shell(f"update {files}").code == 0
    same = shell(f"check {files}")
    assert (same.code, same.err) == (0, "")

    shell.write({name: re.sub(value, slower, working(name))})

    assert shell(f"check {files} --format json").changes == [("FAIL", row, header.split(",")[1])]


def test_a_benchmark_that_reports_an_error_has_no_result_and_not_a_time_of_zero(shell):
    shell.write({"r.json": sample("google-benchmark.json"), "e.csv": "name,real_time\nneeds_gpu,5.5\n"})
    done = shell("check --actual r.json --expected e.csv --format json")
    assert ("NO_RESULT", "needs_gpu", "real_time") in done.changes


def test_json_records_need_no_config_and_the_guess_is_shown(shell):
    def results(tflops):
        return json.dumps([{"op": "gemm", "cols": size, "tflops": tflops} for size in (16384, 2048)])

    shell.write({"old.json": results(600.5), "new.json": results(200.5), "cut.json": results(1)[:-1]})
    shell("update --actual old.json --expected e.csv")

    done = shell("check --actual new.json --expected e.csv")

    assert [line.split(",")[:2] for line in shell.read("e.csv").split()[1:]] == [
        ["gemm", "2048"],
        ["gemm", "16384"],
    ]
    assert done.code == 1
    assert "comparing tflops (higher is better) for each op, cols" in done.err
    assert "is not valid JSON (it is cut off)" in shell("check --actual cut.json --expected e.csv").err


def test_two_real_nvbench_runs_need_no_config(shell):
    shell.write({"ref.json": real("nvbench/test_ref.json.gz"), "cmp.json": real("nvbench/test_cmp.json.gz")})
    shell("update --actual ref.json --expected e.csv")
    done = shell("check --actual cmp.json --expected e.csv --complete --format json")
    assert columns(shell.read("e.csv")) == {"benchmark", "state", "gpu_time", "unit", "device_name"}
    assert (done.code, len(json.loads(done.out)["findings"])) == (
        0,
        len(shell.read("e.csv").splitlines()) - 1,
    )


def test_triton_plots_are_told_apart_by_their_files_names_without_a_config(shell):
    plot = "N,Triton\n1024.000000,{}\n"
    shell.write({"add.csv": plot.format(1.5), "mul.csv": plot.format(9.5)})
    shell("update --actual add.csv --actual mul.csv --expected e.csv")
    shell.write({"add.csv": plot.format(9.5)})
    done = shell("check --actual add.csv --expected e.csv --partial --format json")
    assert done.changes == [("FAIL", "add:Triton:N=1024", "value")]


def test_29_files_are_one_entry_and_the_30th_is_new(shell, hub):
    files = triton_files()
    last = files.pop("swiglu-full-speed-benchmark.csv")
    repo, entry = set_up(shell, hub, {**files, "gpus.csv": "index,bus\n0,a\n"})
    assert (entry.actual, entry.ignore, entry.key) == (
        ("{file}.csv",),
        ("gpus.csv",),
        ("file", "provider", "x"),
    )
    # The names say "speed" and "memory", and only the second has a direction.
    assert shell(f"doctor {REPO}").code == 1
    shell.write({CONFIG_PATH: shell.read(CONFIG_PATH).replace("better: unknown", "better: lower")})
    assert shell(f"doctor {REPO}").code == shell(f"update {REPO} --sha main").code == 0

    upload(repo, {**files, "swiglu-full-speed-benchmark.csv": last})

    changes = shell(f"check {REPO} --sha main --format json").changes
    assert [(verdict, name.split(":")[0]) for verdict, name, _ in changes] == [
        ("NEW", "swiglu-full-speed-benchmark")
    ] * 8


def test_a_new_baseline_has_the_actuals_spelling(shell, hub):
    set_up(shell, hub, {"results.csv": "Kernel,N,Spills\ngemm,16384,0\ngemm,2048,1\n"})
    shell(f"update {REPO} --sha main")
    assert shell.read(BASELINE) == "Kernel,N,Spills\ngemm,2048,1\ngemm,16384,0\n"


def test_init_on_ligers_file_tells_every_row_apart_and_finds_its_device(shell, hub):
    data = real("liger/2025-11-28_0a62700.csv.gz")
    _, entry = set_up(shell, hub, {"results.csv": data})

    assert list(entry.metrics) == ["y_value_50"]
    assert (entry.metrics["y_value_50"].better, entry.metrics["y_value_50"].has_auto) == ("lower", True)
    assert (entry.group, entry.hardware) == (("kernel_name", "kernel_provider"), "gpu_name")
    assert (
        len(re.findall(r"(?m)^ +(key|group|hardware|y_value_50):.*# a guess$", shell.read(CONFIG_PATH))) == 4
    )
    shell.write({"r.csv": data})
    shell(f"update --actual r.csv --expected {BASELINE}")
    assert len(shell.read(BASELINE).splitlines()) == len(data.splitlines())
    assert "metric_unit" in columns(shell.read(BASELINE))


def test_without_a_run_init_goes_by_a_tools_file_in_the_checkout(shell):
    shell.git("init")
    shell.write(
        {"package.json": '{"name": "x", "timeout_ms": 5}', "out/times.json": sample("hyperfine.json")}
    )
    shell.git("add", "package.json")
    shell("init")
    (entry,) = parse_config(shell.read(CONFIG_PATH).encode(), PRESETS).benchmarks
    assert (entry.format, entry.actual, entry.baseline) == (
        "hyperfine",
        ("times.json",),
        "benchmarks/expected/times.csv",
    )


def test_a_halved_throughput_fails_where_each_row_names_its_metric(shell):
    text = (
        "test_name,threshold,metric_type,perf_metric\na,0.1,INFERENCE_TIME,12.5\nb,-0.1,TOKEN_THROUGHPUT,{}\n"
    )
    shell.write({"old.csv": text.format(900.5), "new.csv": text.format(400.5)})
    shell("update --actual old.csv --expected e.csv")
    done = shell("check --actual new.csv --expected e.csv --format json")
    assert done.changes == [("FAIL", "b:TOKEN_THROUGHPUT", "perf_metric")]
    assert "threshold" not in shell.read("e.csv")


def test_a_label_that_all_rows_share_is_neither_name_nor_group(shell, hub):
    _, entry = set_up(shell, hub, {"results.csv": operators_baseline(sizes=2)})
    assert entry.key == ("Benchmarking Module Name", "Case Name")
    assert entry.group == ("Benchmarking Module Name",)


def test_a_file_with_one_of_pytorchs_columns_is_calibrated_and_checked_by_its_tolerances(shell):
    text = "name,graph_breaks,latency_ms\ngemm,0,{}\nconv,1,5.0\n".format
    shell.write({f"{run}.csv": text(f"10.0{run}") for run in range(5)} | {"slow.csv": text("30.5")})
    assert shell("calibrate --expected e.csv 0.csv 1.csv 2.csv 3.csv 4.csv").code == 0
    done = shell("check --actual slow.csv --expected e.csv --format json")
    assert done.changes == [("FAIL", "gemm", "latency_ms")]


@pytest.mark.parametrize(
    ("example", "name", "text", "before", "after"),
    [
        ("tool", "results.json", working("google-benchmark.json"), r"6\.20638\d+e\+00", "62"),
        ("file-for-each-kernel", "add.csv", "N,Liger\n1024.000000,5.5\n", r"5\.5", "55"),
        ("json-records", "results.json", '[{"name": "a", "unit": "tokens/s", "value": 90.5}]', "90", "9"),
    ],
    ids=["tool", "triton", "records"],
)
def test_the_manuals_examples_catch_a_slowdown(shell, example, name, text, before, after):
    files = f"--actual {name} --expected expected/results.csv"
    shell.write({CONFIG_PATH: layout(example).model_dump_json(exclude_unset=True), name: text})
    assert shell(f"update {files}").code == 0
    shell.write({name: re.sub(before, after, text)})
    assert [verdict for verdict, *_ in shell(f"check {files} --format json").changes] == ["FAIL"]


@pytest.mark.parametrize("saved", ["N,Triton\r\n1024,9.5\r\n", "N;Triton\n1024,000000;9,500000\n"])
def test_a_triton_file_that_a_spreadsheet_saved_fits_its_baseline(shell, saved):
    shell.write({"old.csv": "N,Triton\n1024.000000,1.5\n", "new.csv": saved})
    shell("update --actual old.csv --expected e.csv")
    done = shell("check --actual new.csv --expected e.csv --format json")
    assert done.changes == [("FAIL", "Triton:N=1024", "value")]


@pytest.mark.parametrize(
    "text",
    [
        "name,iterations,real_time,cpu_time,time_unit,error_occurred\na,9,1.5,1.5,ns,\nskip,,,,,false\n",
        "Benchmark,Device,Device Name,Skipped,GPU Time (sec),N\ncopy,0,H100,No,0.5,64\n",
    ],
)
def test_a_tools_header_may_have_another_case(shell, text):
    header, _, rows = text.partition("\n")
    shell.write({"own.csv": text, "upper.csv": f"{header.upper()}\n{rows}"})
    assert [shell(f"update --actual {n}.csv --expected {n}/e.csv").code for n in ("own", "upper")] == [0, 0]
    assert shell.read("upper/e.csv") == shell.read("own/e.csv")


def test_init_after_a_first_update_pairs_the_tools_file_with_its_baseline(shell):
    shell.git("init")
    shell.write({"r.json": sample("google-benchmark.json")})
    assert "`--remove NAME`" in shell("update --actual r.json --expected expected/cpp.csv").out
    assert "expected=None" in shell("check --actual r.json --expected expected/cpp.csv").out
    shell("init")
    (entry,) = parse_config(shell.read(CONFIG_PATH).encode(), PRESETS).benchmarks
    assert (entry.actual, entry.baseline) == (("r.json",), "expected/cpp.csv")
