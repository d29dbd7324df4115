"""The files that ML projects write, with no config: one run is recorded, and another is checked."""

import json

import pytest

from tests.support.tools import sample


def jmh(time=12.5, rate=80.5, unit="us/op"):
    def result(mode, size, score, unit):
        primary = {"score": score, "scoreError": "NaN", "scoreUnit": unit, "rawData": [[score]]}
        about = {"jmhVersion": "1.37", "benchmark": "a.Sort", "mode": mode, "threads": 1, "forks": 1}
        return about | {"params": {"size": size}, "primaryMetric": primary, "secondaryMetrics": {}}

    modes = [("avgt", "10", time, unit), ("avgt", "99", 900.5, "us/op"), ("thrpt", "10", rate, "ops/ms")]
    return json.dumps([result(*each) for each in modes])


JMH_CSV = (
    '"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit","Param: size"\r\n'
    '"a.Sort","avgt",1,5,"{}","0,100000","us/op",10\r\n'
    '"a.Sort:gc.count","avgt",1,5,"7,000000",NaN,"counts",10\r\n'
).format


def lm_eval(match=0.75, perplexity=9.5, clock=100.5, folder="a1", **more):
    maths = {
        "alias": "maths",
        "sample_len": 50,
        "exact_match,strict": match,
        "exact_match_stderr,strict": "N/A",
    }
    run = {
        "results": {"maths": maths, "wiki": {"alias": " - wiki", "oddness,none": perplexity}},
        "n-shot": {"maths": 5, "wiki": 0},
        "higher_is_better": {"maths": {"exact_match": True}, "wiki": {"oddness": False}},
        "model_name": f"/tmp/{folder}/tiny",
        "end_time": clock,
    }
    return json.dumps(run | more)


def vllm(**changes):
    run = {"date": "20260101-010101", "backend": "vllm", "model_id": "org/tiny", "num_prompts": 200}
    run |= {"request_rate": "inf", "burstiness": 1.0, "max_concurrency": None, "completed": 200, "failed": 0}
    run |= {"total_input_tokens": 204_800, "total_output_tokens": 25_600, "request_throughput": 11.5}
    return json.dumps(run | {"output_throughput": 1500.5, "p99_ttft_ms": 80.5, "std_ttft_ms": 3.5} | changes)


def sglang(**changes):
    run = {"tag": None, "backend": "sglang", "dataset_name": "random", "request_rate": float("inf")}
    run |= {"random_input_len": 1024, "server_info": {"model_path": "org/tiny", "random_seed": len(changes)}}
    run |= {"completed": 64, "total_output_tokens": 900, "output_throughput": 150.5}
    runs = [run | {"max_concurrency": 1}, run | {"max_concurrency": 8, "output_throughput": 900.5} | changes]
    return "".join(f"{json.dumps(each)}\n" for each in runs)


def llama(gpu="Card A", n_gen=128, rate=128.5, folder="a1", slot=0):
    header = "gpu_info,model_filename,n_threads,main_gpu,flash_attn,n_prompt,n_gen,avg_ns,avg_ts\n"
    start = f"{gpu},/{folder}/tiny.gguf,{8 + slot},{slot}"
    return f"{header}{start},0,0,128,9,100.5\n{start},1,0,{n_gen},9,{rate}\n"


def hyperfine(median=0.5, codes=(0, 0)):
    def result(threads, median, codes):
        times = {"median": median, "user": 0.1, "system": 0.1}
        return {"command": "make", **times, "exit_codes": codes, "parameters": {"threads": threads}}

    return json.dumps({"results": [result("1", 0.7, [0]), result("2", 0.6, [0]), result("4", median, codes)]})


def nvbench(slot=0, time=0.5, peak="0.61234567891", kind="pair<int, int>"):
    header = "Benchmark,Device,Device Name,T,Skipped,Samples,GPU Time (sec),Noise,HBWPeak,Own Rate\n"
    return f"{header}copy,{slot},H100,{kind},No,{500 + slot},{time},0.01,{peak},{peak}7\n"


def nvbench_json(tag="nv/cpu_only/time/cpu/mean", time="0.5", device=None, **more):
    state = {"device": device, "summaries": [{"tag": tag, "data": [{"name": "value", "value": time}]}]}
    devices = [{"id": device or 0, "name": "H100"}]
    return json.dumps({"devices": devices, "benchmarks": [{"name": "copy", "states": [state | more]}]})


def pytest_benchmark(cpu="EPYC", median=0.5):
    stats = {"median": median, "data": [2.0135000227128e-06]}
    benchmarks = [{"fullname": "test_a", "stats": stats}]
    return json.dumps({"machine_info": {"cpu": {"brand_raw": cpu}}, "benchmarks": benchmarks})


GPU = "nv/cold/time/gpu/mean"
SHAPES = "M,causal,page,Triton (ms)\n8.0,0.0,16.0,1.51\n8.0,1.0,16.0,1.52\n8.0,1.0,32.0,{}\n".format
SPREADS = "N,Mine-GB/s,Mine-GB/s-min,Mine-CV,datetime\n256.000000,{},9.5,{},2026-01-0{} 01:01\n".format
LOAD = "org/tiny:backend=vllm num_prompts=200 request_rate=inf input~1024 output~128"
EIGHT = "org/tiny:backend=sglang dataset_name=random max_concurrency=8 random_input_len=1024 request_rate=inf"
FLASH = "tiny.gguf:tg{} flash_attn=1".format

# By case: the recorded file, the checked one, and every change that the check finds.
CASES = {
    "jmh, slower": (jmh(), jmh(time=37.5), [("FAIL", "a.Sort:avgt size=10", "score")]),
    "jmh, fewer": (jmh(), jmh(rate=26.5), [("FAIL", "a.Sort:thrpt size=10", "score")]),
    "jmh, another unit": (jmh(), jmh(time=12500, unit="ns/op"), []),
    "jmh, csv": (JMH_CSV("12,500000"), JMH_CSV("37,500000"), [("FAIL", "a.Sort:avgt size=10", "score")]),
    "lm-eval, collapse": (
        lm_eval(),
        lm_eval(0.0),
        [("FAIL", "maths:exact_match,strict:tiny 5-shot", "score")],
    ),
    "lm-eval, lower is better": (lm_eval(), lm_eval(perplexity=11), [("FAIL", "wiki:oddness:tiny", "loss")]),
    "lm-eval, clock and folder": (lm_eval(), lm_eval(clock=9000.5, folder="b2"), []),
    "vllm, slow tail": (vllm(), vllm(p99_ttft_ms=805.0), [("FAIL", LOAD, "p99_ttft_ms")]),
    "vllm, date and spread": (vllm(), vllm(date="20260202-020202", std_ttft_ms=35.5), []),
    "vllm, missing requests": (
        vllm(),
        vllm(completed=190),
        [("FAIL", LOAD, "completed"), ("FAIL", LOAD, "failed")],
    ),
    "sglang, slower": (sglang(), sglang(output_throughput=300.5), [("FAIL", EIGHT, "output_throughput")]),
    "sglang, missing requests": (sglang(), sglang(completed=60), [("FAIL", EIGHT, "completed")]),
    "llama-bench, slower": (llama(), llama(rate=42.7), [("FAIL", FLASH(128), "avg_ts")]),
    "llama-bench, another test": (llama(), llama(n_gen=32, rate=42.7), [("NEW", FLASH(32), "avg_ts")]),
    "llama-bench, another host": (llama(), llama(folder="b2", slot=3), []),
    "llama-bench, from a spreadsheet": (
        llama(n_gen=2048),
        llama(n_gen='"2,048"')
        .replace("_", " ")
        .replace("gpu info,model filename", "GPU Info,Model Filename"),
        [],
    ),
    "hyperfine, parameters": (hyperfine(), hyperfine(1.5), [("FAIL", "make (threads=4)", "median")]),
    "hyperfine, exit code": (
        hyperfine(),
        hyperfine(0.001, [0, 3]),
        [("NO_RESULT", "make (threads=4)", "median")],
    ),
    "hyperfine, killed": (hyperfine(), hyperfine(0.4, [None]), [("NO_RESULT", "make (threads=4)", "median")]),
    "triton, shapes": (SHAPES(1.53), SHAPES(4.59), [("FAIL", "Triton (ms):M=8 causal=1 page=32", "value")]),
    "triton, spreads": (SPREADS(470.5, 0.004, 1), SPREADS(470.5, 0.019, 2), []),
    "triton, beside spreads": (
        SPREADS(470.5, 0.1, 1),
        SPREADS(150.5, 0.1, 1),
        [("FAIL", "Mine-GB/s:N=256", "value")],
    ),
    "nvbench, slot and counters": (nvbench(), nvbench(slot=4, peak="0.59876543219"), []),
    "nvbench, type": (nvbench(), nvbench(time=1.5), [("FAIL", "copy:Device=0 T=pair<int, int>", "gpu_time")]),
    "nvbench, comma": (
        nvbench(kind="1,2"),
        nvbench(0, 1.5, kind="1,2"),
        [("FAIL", "copy:Device=0 T=1,2", "gpu_time")],
    ),
    "nvbench, slot in json": (nvbench_json(GPU, device=0), nvbench_json(GPU, device=4), []),
    "nvbench, cpu only": (nvbench_json(), nvbench_json(time="1.5"), [("FAIL", "copy:", "cpu_only_time")]),
    "nvbench, exception": (
        nvbench_json(GPU, device=0),
        nvbench_json("", device=0, is_skipped=True, skip_reason="Unexpected error: bad_alloc"),
        [("NO_RESULT", "copy:Device=0", "gpu_time")],
    ),
    "map to values": (
        '{"a_ms": 1.5, "b_ms": 2.5}',
        '{"a_ms": 4.5, "b_ms": 2.5}',
        [("FAIL", "a_ms", "value")],
    ),
    "map with units": (
        '{"a": "1.5 ms", "b": "2.5 ms"}',
        '{"a": "1.5 s", "b": "2.5 ms"}',
        [("FAIL", "a", "value")],
    ),
    "map with a failure": ('{"a_ms": 1.5}', '{"a_ms": "OOM"}', [("NO_RESULT", "a_ms", "value")]),
    "map to samples": ('{"a_ms": [1.5, 9]}', '{"a_ms": [1.5, 30, 31]}', [("FAIL", "a_ms", "value")]),
    "map to records": (
        '{"gpu": "H100", "a": {"ms": 1.5}, "b": {"ms": 2.5}}',
        '{"gpu": "H100", "a": {"ms": 1.5}, "b": {"ms": 7.5}}',
        [("FAIL", "b", "ms")],
    ),
    "map under results": (
        '{"gpu": "H100", "results": {"a_ms": 1.5, "timestamp": 1}}',
        '{"gpu": "H100", "results": {"a_ms": null, "timestamp": 9}}',
        [("NO_RESULT", "a_ms", "value")],
    ),
    "unit in a cell": ("name,time_ms\na,96.5\n", "name,time_ms\na,96.25 ms\n", []),
    "other unit in a cell": ("name,time_ms\na,96.5\n", "name,time_ms\na,0.5 s\n", [("FAIL", "a", "time_ms")]),
    "unit in every cell": ("name,time\na,96.5 ms\n", "name,time\na,0.5 s\n", [("FAIL", "a", "time")]),
    "unit in one file only": ("name,time\na,96.5\n", "name,time\na,96.5 s\n", [("NO_RESULT", "a", "time")]),
    "thousands and comma": ("name;ms\na;1250,75\n", "name;ms\na;1.250,75\n", []),
    "comma in a title": ('name,"ms, cold"\na,1.5\n', 'name,"ms, cold"\na,4.5\n', [("FAIL", "a", "ms, cold")]),
    "key as a float": (
        "name,n,ms\na,1024,1.5\na,2048,2.5\n",
        "name,n,ms\na,1024.0,1.5\na,2048.0,7.5\n",
        [("FAIL", "a:2048", "ms")],
    ),
    "only key as a float": (
        "n,ms\n1024,1.5\n2048,2.5\n",
        "n,ms\n1024.0,1.5\n2048.0,7.5\n",
        [("FAIL", "2048", "ms")],
    ),
}


def check(shell, before, after, options=""):
    """Records one file and checks the other."""
    suffix = "json" if before[0] in "[{" else "csv"
    shell.write({f"old/r.{suffix}": before, f"new/r.{suffix}": after})
    assert shell(f"update --actual old/r.{suffix} --expected e.csv").code == 0
    return shell(f"check --actual new/r.{suffix} --expected e.csv {options}")


@pytest.mark.parametrize("case", CASES)
def test_a_check_finds_what_changed_and_nothing_else(shell, case):
    before, after, changes = CASES[case]
    done = check(
        shell, before, after, "--complete --format json" if not changes else "--partial --format json"
    )
    assert (done.code, done.changes) == (int(bool(changes)), changes)


def test_a_server_that_answers_at_once_with_no_tokens_has_no_result(shell):
    empty = vllm(total_output_tokens=0, output_throughput=0.0, request_throughput=900.5, p99_ttft_ms=0.5)
    done = check(shell, vllm(), empty, "--format json")
    assert (done.code, {verdict for verdict, *_ in done.changes}) == (1, {"NO_RESULT"})


def test_a_failed_command_is_shown_with_its_exit_code_and_never_recorded(shell):
    assert "exit code 3" in check(shell, hyperfine(), hyperfine(0.001, [3])).out
    recorded = shell.read("e.csv")
    shell("update --actual new/r.json --expected e.csv")
    assert shell.read("e.csv") == recorded


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (llama(), llama("Card B"), "Card B, where the baseline has Card A"),
        (pytest_benchmark(), pytest_benchmark("Xeon", 1.5), "Xeon, where the baseline has EPYC"),
    ],
    ids=["llama-bench", "pytest-benchmark"],
)
def test_another_machine_is_a_gap_that_names_both(shell, before, after, words):
    done = check(shell, before, after)
    assert (done.code, words in " ".join(done.out.split()), "FAIL" in done.out) == (1, True, False)


def test_a_baseline_that_names_no_processor_is_still_compared(shell):
    shell.write({"e.csv": "name,median,unit\ntest_a,0.5,s\n", "r.json": pytest_benchmark(median=1.5)})
    assert shell("check --actual r.json --expected e.csv --format json").changes == [
        ("FAIL", "test_a", "median")
    ]


def test_llama_benchs_own_csv_and_json_name_the_same_rows(shell):
    for suffix in ("csv", "json"):
        shell.write({f"r.{suffix}": sample(f"llama-bench.{suffix}")})
        shell(f"update --actual r.{suffix} --expected {suffix}/e.csv")
        assert [line.split(",")[1] for line in shell.read(f"{suffix}/e.csv").splitlines()[1:]] == [
            "pp32 BLAS n_threads=1",
            "pp32 BLAS n_ubatch=16 n_threads=1",
            "tg8 BLAS n_threads=1",
            "tg8 BLAS n_ubatch=16 n_threads=1",
        ]


def test_a_unit_from_the_cells_gets_a_column_in_a_new_baseline(shell):
    check(shell, "name,time\na,96.5 ms\n", "")
    assert shell.read("e.csv") == "name,time,time_tolerance,time_unit\na,96.5,,ms\n"


def test_init_after_an_update_keeps_the_format_of_a_plot_with_one_line(shell):
    files = "--actual r.csv --expected expected/e.csv"
    shell.git("init")
    shell.write({"r.csv": SHAPES(1.53)})
    shell(f"update {files}")
    assert shell("init").code == 0
    shell.write({"r.csv": SHAPES(4.59)})
    assert [verdict for verdict, *_ in shell(f"check {files} --format json").changes] == ["FAIL"]


def test_an_empty_file_is_named_as_the_cause(shell):
    done = check(shell, "kernel,ms\na,1.5\n", "")
    assert (done.code, done.lines) == (1, ["NO_RESULT: new/r.csv: empty"])


SAVED_RUNS = "name,median,iqr,ops,rounds\n" + "test_a,0.05,0,20,5\n" * 2 + "test_a,0.15,0,6,5\n"


@pytest.mark.parametrize(
    ("baseline", "actual", "words"),
    [
        ("name,median,unit\ntest_a,0.05,s\n", SAVED_RUNS, "r.csv: holds 3 saved runs of 'test_a'"),
        ("name,ms,Ms Tolerance\na,1.5,50%\n", "name,ms\na,1.9\n", "is spelt 'ms_tolerance'"),
        ("name,ms\na,1.5\n", "Benchmark,Device,Device Name,Skipped,T\na,0,H100,No,1,2\n", "use --json"),
        ("model,load,completed\na,b,1\n", sglang() * 2 + sglang(output_throughput=1.5), "holds 3 runs of"),
        ("benchmark,primaryMetric.score\na.Sort,12.5\n", jmh(), "record it again"),
        ("model_name,end_time,seconds\ntiny,100.5,9.5\n", lm_eval(), "record it again"),
    ],
    ids=["saved runs", "tolerance", "comma", "appended runs", "0.2.0's jmh", "0.2.0's lm-eval"],
)
def test_a_file_that_cannot_be_read_safely_is_refused_with_the_cause(shell, baseline, actual, words):
    name = "r.json" if actual[0] in "[{" else "r.csv"
    shell.write({"e.csv": baseline, name: actual})
    done = shell(f"check --actual {name} --expected e.csv")
    assert (done.code, words in done.err) == (2, True), done


CONFIG = """version: 1
workflows: [benchmarks]
benchmarks:
  - job: bench
    artifact: results
    actual: r.json
    format: {}
    baseline: e.csv
    metrics:
      median: {{better: lower, tolerance: 5%}}
""".format


def test_a_format_brings_its_key(shell):
    shell.write({".github/baseline-bot.yml": CONFIG("hyperfine")})
    done = check(shell, hyperfine(), hyperfine(1.5), "--format json")
    assert done.changes == [("FAIL", "make (threads=4)", "median")]


def test_22_mib_of_raw_rounds_are_read_from_a_file_and_from_an_artifact(shell, hub):
    large = pytest_benchmark(median=1.5).replace(
        "[2.0135000227128e-06]", f"[{'2.0135000227128e-06, ' * 1_100_000}1.0]"
    )
    files = {".github/baseline-bot.yml": CONFIG("pytest-benchmark"), "e.csv": "name,median\ntest_a,0.5\n"}
    shell.write(files | {"r.json": large})
    repo = hub.create_repo("acme/kernels")
    repo.commit("main", files)
    run = repo.start_run("benchmarks")
    job = run.add_job("bench")
    job.upload("results", {"r.json": large})
    job.finish()
    run.finish()
    shell.log_in(hub)

    for source in ("--actual r.json --expected e.csv", "--repo acme/kernels --sha main"):
        assert shell(f"check {source} --format json").changes == [("FAIL", "test_a", "median")]
