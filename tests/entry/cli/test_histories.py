"""`calibrate` on a whole history in one file."""

import json

import pytest

from tests.entry.cli.test_ml_tools import jmh

# Ten runs around 100, then ten around 50: the order decides which level is recorded.
TIMES = [level + step / 10 for level in (100, 50) for step in (1, 4, 2, 9, 3, 7, 5, 8, 6, 1)]
RUNS = list(enumerate(TIMES, 1))


def table(header, line, runs=RUNS):
    lines = [line.format(n=n, ms=ms, hash=f"{n * 7919 % 97:02}abcde") for n, ms in runs]
    return "\n".join([header, *lines, ""])


def script(tool, bench, *more_suites):
    runs = [{"commit": {"id": f"{n:040}"}, "date": n, "tool": tool, "benches": bench(ms)} for n, ms in RUNS]
    entries = {"Benchmark": runs} | dict.fromkeys(more_suites, runs[:10])
    return f"window.BENCHMARK_DATA = {json.dumps({'lastUpdate': 1, 'entries': entries}, indent=2)}"


def custom(ms):
    return [{"name": "gemm", "value": ms, "unit": "ms", "range": f"± {ms / 99}", "extra": f"took {ms}"}]


def check(shell, name, text):
    shell.write({name: text})
    return shell(f"check --actual {name} --expected e.csv --format json").changes


@pytest.mark.parametrize(
    "history",
    [
        table("run,commit,date,name,ms", "{n},{hash},2026-01-{n:02}T10:00Z,gemm,{ms}"),
        table("commit,name,ms", "{hash},gemm,{ms}"),
        table("Run;Name;ms", "{n};gemm;{ms}", RUNS[::-1]),
        table("run,name,ms", "{n}.0,gemm,{ms}", RUNS[::-1]),
        table("sha,date,name,ms", "{hash},2026-01-{n:02},gemm,{ms}", RUNS[::-1]),
    ],
    ids=["all three", "commits", "newest first", "numbered by pandas", "newest first by date"],
)
def test_a_table_of_runs_gives_what_a_file_for_each_run_gives(shell, history):
    files = {f"{n:02}.csv": f"name,ms\ngemm,{ms}\n" for n, ms in RUNS}
    shell.write(files | {"history.csv": history})
    shell("calibrate --expected apart/e.csv", *files)

    assert shell("calibrate --expected whole/e.csv history.csv").code == 0

    assert shell.read("whole/e.csv").lower() == shell.read("apart/e.csv")
    assert shell.read("whole/e.csv").splitlines()[1].startswith("gemm,50.")


def test_a_tools_rows_are_named_within_each_run(shell):
    header = "build_commit,model_filename,n_prompt,n_gen,avg_ts"
    shell.write({"h.csv": table(header, "{hash},tiny.gguf,0,128,{ms}")})
    shell("calibrate --expected e.csv h.csv")
    assert shell.read("e.csv").splitlines()[1].startswith("tiny.gguf,tg128,50.")


def google(ms):
    return json.dumps({"benchmarks": [{"name": "gemm", "real_time": ms, "cpu_time": 1, "time_unit": "ms"}]})


def jmh_benches(us):
    named = [("10", us, "us/op"), ("99", 900.5, "us/op"), ("10", 80.5, "ops/ms")]
    return [{"name": f'a.Sort ( {{"size":"{n}"}} )', "value": v, "unit": unit} for n, v, unit in named]


@pytest.mark.parametrize(
    ("tool", "bench", "result", "cell"),
    [
        ("customSmallerIsBetter", custom, lambda ms: json.dumps(custom(ms)), ("gemm", "value")),
        ("googlecpp", lambda ms: [custom(ms)[0] | {"unit": "ms/iter"}], google, ("gemm", "real_time")),
        ("jmh", jmh_benches, jmh, ("a.Sort:avgt size=10", "score")),
        (
            "pytest",
            lambda s: [{"name": "test_a", "value": 1 / s, "unit": "iter/sec"}],
            lambda s: json.dumps({"benchmarks": [{"fullname": "test_a", "stats": {"mean": s, "median": 9}}]}),
            ("test_a", "mean"),
        ),
    ],
    ids=["custom", "googlecpp", "jmh", "pytest"],
)
def test_a_baseline_from_data_js_judges_the_tools_own_files(shell, tool, bench, result, cell):
    shell.write({"data.js": script(tool, bench)})
    assert shell("calibrate --expected e.csv data.js").code == 0
    # The action does not keep pytest-benchmark's median.
    new = [("NEW", "test_a", "median")] if tool == "pytest" else []
    assert check(shell, "r.json", result(50.5)) == new
    assert check(shell, "r.json", result(151.5)) == [("FAIL", *cell), *new]


def test_of_several_suites_one_must_be_named(shell):
    shell.write({"data.js": script("customSmallerIsBetter", custom, "Older")})
    assert (
        "--suite with one of its suites: Benchmark, Older" in shell("calibrate --expected e.csv data.js").err
    )
    assert shell("calibrate --expected e.csv --suite Older data.js").code == 0
    assert shell.read("e.csv").splitlines()[1].startswith("gemm,100.")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("data.js", "alert(1)", "should start with `window.BENCHMARK_DATA =`"),
        ("data.js", script("go", custom)[:-9], "does not hold valid JSON"),
        ("data.js", 'window.BENCHMARK_DATA = {"entries": {}}', "has no runs"),
        ("h.csv", "name,run,ms\na,1,1.5\na,,1.6\n", "has a row with no 'run'"),
    ],
    ids=["script", "cut off", "no runs", "no run"],
)
def test_a_damaged_history_is_refused_with_the_cause(shell, name, text, words):
    shell.write({name: text})
    done = shell(f"calibrate --expected e.csv {name}")
    assert (done.code, words in done.err) == (2, True)
