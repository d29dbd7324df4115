"""`init`. A config counts as working when `doctor` finds every job's results with it."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from bot.core.config.feeds import feeds_of
from bot.core.config.project import parse_config
from bot.presets import PRESETS
from tests.support import synthesis as torch
from tests.support.cli import writes
from tests.support.schemas import data_dir
from tests.support.world import CONFIG_PATH, CUDA, ROCM, csv

VISION, TEXT = csv(), csv(base={"bert": "pass,1", "gpt2": "pass,2"})
HALVES = (csv({"resnet50": None, "vision_maskrcnn": None}), csv({"alexnet": None, "hf_T5": None}))
NEW = "benchmarks/expected"


def config_of(shell):
    return parse_config(shell.read(CONFIG_PATH).encode(), PRESETS)


def play(repo, jobs, workflow="GPU tests"):
    """The jobs all run at once, so that times do not give away who uploaded what."""
    run = repo.start_run(workflow)
    started = {name: run.add_job(name) for name in ["build", *jobs]}
    started["build"].upload("wheel", {"kernels.whl": "binary"})
    for name, artifacts in jobs.items():
        for artifact, files in artifacts.items():
            started[name].upload(artifact.format(run=run.id, job=started[name].id, sha=run.head_sha), files)
    for job in started.values():
        job.finish()
    run.finish()


def matrix(name, artifact, file, *rows):
    return {name.format(*v): {artifact.format(*v): {file.format(*v): text}} for *v, text in rows}


PLATFORMS = matrix(
    "bench ({0}, {1}, 1)",
    "results-{0}-{1}-1",
    "out/{1}.csv",
    ("cuda", "vision", VISION),
    ("cuda", "text", TEXT),
    ("rocm", "vision", VISION),
)
# By name: the jobs' uploads, the checkout's files, and the baselines that each job should then feed.
RUNS = {
    "matrix, no baselines": (
        PLATFORMS,
        {},
        [f"{NEW}/cuda/vision.csv", f"{NEW}/cuda/text.csv", f"{NEW}/rocm/vision.csv"],
    ),
    "matrix, platform folders": (
        PLATFORMS,
        {CUDA: VISION, ROCM: VISION, "expected/cuda/text.csv": TEXT, "docs/old.csv": VISION},
        [CUDA, "expected/cuda/text.csv", ROCM],
    ),
    "matrix, one baseline so far": (PLATFORMS, {CUDA: VISION}, [CUDA, "expected/cuda/text.csv", ROCM]),
    "matrix, a folder for the second platform": (
        PLATFORMS,
        {"ci/vision.csv": VISION, "ci/text.csv": TEXT, "ci/rocm/vision.csv": VISION},
        ["ci/vision.csv", "ci/text.csv", "ci/rocm/vision.csv"],
    ),
    "one job": ({"benchmark": {"results": {"results.csv": VISION}}}, {}, [f"{NEW}/results.csv"]),
    "one job, stamped names": (
        {"benchmark": {"out-{sha}-{run}": {"run_2026-03-01.csv": VISION}}},
        {"perf/baseline.csv": VISION},
        ["perf/baseline.csv"],
    ),
    "one job, two files": (
        {"benchmark": {"results": {"a/out.csv": VISION, "b/out.csv": TEXT}}},
        {},
        [f"{NEW}/a-out.csv {NEW}/b-out.csv"],
    ),
    "a log beside the results, and a baseline of something else": (
        {
            "benchmark": {
                "results": {"r.csv": "name,graph_breaks\nalexnet,0\n", "log.csv": "name,frame\nf,1\n"}
            }
        },
        {CUDA: VISION},
        [f"{NEW}/r.csv"],
    ),
    "shards of a count": (
        matrix("test (cuda, {0}, 2)", "r-cuda-{0}-2_{{job}}", "shard{0}.csv", (2, HALVES[1]), (1, HALVES[0])),
        {CUDA: VISION},
        [CUDA, CUDA],
    ),
    "shards in a sentence": (
        matrix("GPU / perf (shard {0}/2)", "perf-{0}", "perf_{0}.csv", (1, HALVES[0]), (2, HALVES[1])),
        {},
        [f"{NEW}/perf.csv"] * 2,
    ),
    "numbers that are no shards": (
        matrix("scale ({0})", "scale-{0}", "r.csv", (1, VISION), (2, VISION)),
        {},
        [f"{NEW}/1/r.csv", f"{NEW}/2/r.csv"],
    ),
    "no brackets": (
        matrix("bench-{0}", "{0}-results", "r.csv", ("a100", VISION), ("mi300", VISION))
        | {"bench-summary": {}},
        {},
        [f"{NEW}/a100/r.csv", f"{NEW}/mi300/r.csv", ""],
    ),
    "dots and dashes": (
        matrix(
            "run ({0}, {1})", "{1}_{0}", "r.csv", ("cuda-12.4", "3.11", VISION), ("cuda-12.8", "3.11", VISION)
        ),
        {},
        [f"{NEW}/cuda-12.4/3.11/r.csv", f"{NEW}/cuda-12.8/3.11/r.csv"],
    ),
    "a version after a letter": (
        matrix("run ({0})", "r-py{0}", "r.csv", ("3.11", VISION), ("3.12", VISION)),
        {},
        [f"{NEW}/3.11/r.csv", f"{NEW}/3.12/r.csv"],
    ),
    "two kinds of job": (
        {"it's fast [gpu]": {"fast": {"r.csv": VISION}}, "memory": {"memory": {"r.csv": TEXT}}},
        {},
        [f"{NEW}/it-s/r.csv", f"{NEW}/memory/r.csv"],
    ),
}


@pytest.mark.parametrize("case", RUNS)
def test_it_infers_a_config_that_finds_the_next_runs_results(shell, hub, case):
    jobs, files, baselines = RUNS[case]
    repo = hub.create_repo("acme/kernels", files)
    play(repo, jobs)
    play(repo, {"ruff": {"log": {"log.txt": "fine"}}}, "lint")
    shell.write(files)
    shell.log_in(hub)

    assert shell("init --repo acme/kernels").code == 0

    config = config_of(shell)
    assert config.workflows == ("GPU tests",)
    assert [" ".join(feed.baseline for feed in feeds_of(config, name)) for name in jobs] == baselines
    assert not config.matches_job("build")
    repo.commit("main", {"src/a.py": "later"})
    play(repo, jobs)
    assert shell("doctor --repo acme/kernels").lines[-1] == "No problems."
    shell("update --repo acme/kernels --sha main")
    assert shell("check --repo acme/kernels --sha main").code == 0
    assert {path: shell.read(path) for path in files} == files
    assert writes(hub) == []


def test_the_usual_matrix_is_one_readable_entry(shell, hub):
    play(hub.create_repo("acme/kernels"), PLATFORMS)
    shell.log_in(hub)
    shell.git("init")
    shell.git("remote", "add", "origin", "git@github.com:someone/kernels.git")
    shell.git("remote", "add", "upstream", "https://github.com/acme/kernels")

    assert shell("init").lines[-1] == "Next: baseline-bot doctor --repo acme/kernels"

    assert [line for line in shell.read(CONFIG_PATH).splitlines() if "#" not in line] == [
        "version: 1",
        "workflows: ['GPU tests']",
        "benchmarks:",
        r"  - job: '^bench \((?P<platform>\w+), (?P<suite>\w+), (?P<shard>\d+)\)$'",
        "    artifact: 'results-{platform}-{suite}-{shard}'",
        "    actual: '{suite}.csv'",
        "    baseline: 'benchmarks/expected/{platform}/{suite}.csv'",
        "    key: [name]",
        "    metrics:",
        "      accuracy: {good: [pass]}",
        "      graph_breaks: {better: lower}",
    ]


def test_columns_become_keys_or_metrics(shell, hub):
    text = (
        "Kernel;dtype;batch_size;gpu;Status;latency_ms;tokens_per_sec;spills;foo\n"
        "gemm;fp16;8;A100;OK;1,5;900;0;3\ngemm;fp32;8;A100;OK;3,5;400;2;3\ngemm;fp32;16;A100;crash;7,0;410;2;3\n"
    )
    play(hub.create_repo("acme/kernels"), {"benchmark": {"results": {"r.csv": text}}})
    shell.log_in(hub)

    done = shell("init --repo acme/kernels")

    (entry,) = config_of(shell).benchmarks
    assert entry.key == ("Kernel", "dtype", "batch_size")
    assert {name: metric.model_dump(exclude_defaults=True) for name, metric in entry.metrics.items()} == {
        "Status": {"good": ("OK",)},
        "latency_ms": {"better": "lower", "tolerance": "auto"},
        "tokens_per_sec": {"better": "higher", "tolerance": "auto"},
        "spills": {"better": "lower"},
        "foo": {"better": "unknown"},
    }
    assert "Change `better: unknown` to `higher` or `lower` for: foo." in done.out


def test_repeats_of_a_measurement_are_one_model(shell, hub):
    text = "name,trial,timestamp,seconds\ngemm,1,2026-03-01T10:00,1.5\ngemm,2,2026-03-01T10:01,1.6\n"
    play(hub.create_repo("acme/kernels"), {"benchmark": {"results": {"r.csv": text}}})
    shell.log_in(hub)
    shell("init --repo acme/kernels")
    (entry,) = config_of(shell).benchmarks
    assert (entry.key, list(entry.metrics)) == (("name",), ["seconds"])


def test_offline_it_goes_by_the_csv_files_and_says_what_is_left(shell):
    shell.write({CUDA: VISION, ROCM: VISION, "expected/cuda/text.csv": TEXT, "data/cities.csv": "a,b\nx,1\n"})
    shell.write(
        {".github/workflows/b.yml": "name: Benchmarks\non: push\n", ".github/workflows/l.yml": "name: ["}
    )

    done = shell("init")

    config = config_of(shell)
    assert config.workflows == ("Benchmarks",)
    assert [entry.baseline for entry in config.benchmarks] == ["expected/{platform}/{suite}.csv"]
    assert "Fill in `job` and `artifact`" in done.out
    assert shell(f"check --actual {CUDA} --expected {ROCM}").code == 0


def test_without_a_token_the_remote_is_passed_over_but_repo_is_not(shell, hub):
    shell.git("init")
    shell.git("remote", "add", "origin", "https://github.com/acme/kernels.git")
    shell.export(GITHUB_API_URL=hub.api_url)
    shell.write({CUDA: VISION})

    assert shell("init --repo acme/kernels").code == 2
    assert not (shell.folder / CONFIG_PATH).exists()
    assert "acme/kernels could not be read (set GITHUB_TOKEN" in shell("init").out
    assert config_of(shell).workflows == ("TODO",)


def test_workflow_chooses_among_several(shell, hub):
    repo = hub.create_repo("acme/kernels")
    for name in ("benchmarks", "nightly"):
        play(repo, PLATFORMS, name)
    shell.log_in(hub)

    assert "it has: benchmarks, nightly" in shell("init --repo acme/kernels --workflow nitely").err
    shell("init --repo acme/kernels --workflow nightly")
    assert config_of(shell).workflows == ("nightly",)


def test_a_pytorch_checkout_gets_the_preset(shell):
    shell.write({f"{torch.EXPECTED}/inductor_timm_training.csv": VISION})
    shell("init")
    lines = shell.read(CONFIG_PATH).splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["version: 1", "preset: pytorch"]


def test_it_overwrites_only_with_force_and_hints_only_at_a_schema_that_exists(shell):
    shell.write({CONFIG_PATH: "mine", CUDA: VISION})
    assert (shell("init").code, shell.read(CONFIG_PATH)) == (2, "mine")

    assert shell("init --force").code == 0
    assert "$schema" not in shell.read(CONFIG_PATH)
    shell.write({".github/baseline-bot.schema.json": shell("schema").out})
    shell("init --force")
    assert shell.read(CONFIG_PATH).startswith("# yaml-language-server: $schema=baseline-bot.schema.json\n")


def test_real_files_give_a_config_that_loads(shell, hub):
    folder = data_dir() / "csv"
    jobs = {"benchmark": {"results": {file.name: file.read_bytes() for file in folder.glob("actual/*")}}}
    play(hub.create_repo("acme/kernels"), jobs)
    shell.log_in(hub)

    shell("init --repo acme/kernels")

    assert len(config_of(shell).benchmarks) == len(jobs["benchmark"]["results"])
    shell.write({CONFIG_PATH: shell.read(CONFIG_PATH).replace("better: unknown", "better: lower")})
    assert shell("doctor --repo acme/kernels").code == 0


@pytest.mark.parametrize(
    ("name", "artifact", "file", "globs"),
    [
        ("bench", "results", "bench_20261224_101500.csv", ("results", "bench_*.csv")),
        (
            "bench",
            "r-3f2b8c1e-9d4a-4e6b-a1c7-0b5d2e8f6a90",
            "r_2026-03-01T10-15-00.123456.csv",
            ("r-*", "r_*.csv"),
        ),
        ("bench", "results-main-41", "r.csv", ("results-*-*", "r.csv")),
    ],
)
def test_what_changes_from_run_to_run_becomes_a_glob(shell, hub, name, artifact, file, globs):
    play(hub.create_repo("acme/kernels", {"README.md": "x"}), {name: {artifact: {file: VISION}}})
    shell.log_in(hub)
    shell("init --repo acme/kernels")
    (entry,) = config_of(shell).benchmarks
    assert (entry.artifact, *entry.actual) == globs


TIMES = "name,latency_ms\ngemm,1.5\nnorm,2.5\n"


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    ("path", "baseline"), [("times.csv", f"{NEW}/times.csv"), ("expected/times.csv", "expected/times.csv")]
)
def test_an_untracked_file_is_a_baseline_only_if_its_path_says_so(shell, hub, has_run, path, baseline):
    shell.git("init")
    shell.write({path: TIMES})
    if has_run:
        play(
            hub.create_repo("acme/kernels", {"README.md": "Kernels"}),
            {"bench": {"out": {"times.csv": TIMES}}},
        )
        shell.log_in(hub)
    shell("init" + " --repo acme/kernels" * has_run)
    assert [(entry.actual, entry.baseline) for entry in config_of(shell).benchmarks] == [
        (("times.csv",), baseline)
    ]


def uploaded(shell, hub, files, workflow="GPU tests"):
    repo = hub.create_repo("acme/kernels", {"README.md": "Kernels"})
    play(repo, {"bench": {"out": files}}, workflow)
    shell.log_in(hub)
    return repo


def case(name, ms=1.5):
    return json.dumps([{"name": name, "latency_ms": ms}])


@pytest.mark.parametrize(
    ("path", "cases"),
    [
        ("{}.json", ["gemm"]),
        ("{}.json", ["gemm", "conv_2d"]),
        ("{}_{stamp}.json", ["gemm", "conv_2d"]),
        ("{}/result.json", ["gemm", "conv_2d", "rope"]),
    ],
)
def test_with_one_json_file_for_each_case_a_new_file_is_new(shell, hub, path, cases):
    repo = uploaded(shell, hub, {path.format(name, stamp="20260301_101500"): case(name) for name in cases})
    shell("init --repo acme/kernels")
    shell("update --repo acme/kernels --sha main")
    repo.commit("main", {"a.py": "later"})
    later = {path.format(name, stamp="20260302_091500"): case(name) for name in [*cases, "norm"]}
    play(repo, {"bench": {"out": later}})
    done = shell("check --repo acme/kernels --sha main --format json")
    assert (done.changes, json.loads(done.out)["gaps"]) == ([("NEW", "norm:norm", "latency_ms")], [])


def test_doctor_fails_until_every_direction_is_settled(shell, hub):
    uploaded(shell, hub, {"r.csv": "name,gsm8k,ms,exit_code\na,0.95,1.5,0\n"})
    shell("init --repo acme/kernels")
    text = shell.read(CONFIG_PATH)
    assert "gsm8k: {better: unknown, tolerance: 1%}  # TODO: higher or lower?" in text

    done = shell("doctor --repo acme/kernels")
    assert (done.code, done.lines[-1]) == (1, "1 problem.")
    assert done.out.split("benchmarks[0].metrics: ")[1].splitlines()[:2] == [
        "these have no direction, so a move either way fails. For each, change `better: unknown` "
        "to `better: higher` or `better: lower`. Give a timing `tolerance: auto` too.",
        "    gsm8k",
    ]

    shell.write({CONFIG_PATH: text.replace("unknown", "higher").replace("better: lower", "better: higher")})
    done = shell("doctor --repo acme/kernels")
    assert (done.code, "'ms' suggests that lower is better" in done.out) == (0, True)


def test_it_writes_the_workflow_files_and_never_replaces_them(shell, hub):
    uploaded(shell, hub, {"r.csv": TIMES}, "C++: benchmarks")
    main, deploy = ".github/workflows/baseline-bot.yml", Path(__file__).parents[3] / "deploy"

    shell("init --repo acme/kernels --server")
    assert not (shell.folder / ".github/workflows").exists()
    shell("init --repo acme/kernels --force --action acme/bot@v1")

    written = {file.name: file.read_text() for file in (shell.folder / ".github/workflows").iterdir()}
    assert len(written) == 3
    for name, text in written.items():
        template = (deploy / name).read_text().replace("- benchmarks ", r"- 'C\+\+: benchmarks' ")
        template = template.replace("OWNER/baseline-bot/deploy/action@REF", "acme/bot/deploy/action@v1")
        assert (YAML(typ="safe").load(text), "EDIT" in text) == (YAML(typ="safe").load(template), False)
    shell.write({main: "mine"})
    assert "It must watch: C++: benchmarks." in shell("init --repo acme/kernels --force").out
    assert shell.read(main) == "mine"


def test_where_nothing_is_readable_it_says_what_it_saw_and_writes_nothing(shell, hub):
    uploaded(shell, hub, {"log.txt": "1.5 ms", "r.json": '[{"name": "a"', "notes.csv": "name,team\na,x\n"})

    done = shell("init --repo acme/kernels")

    assert (done.code, (shell.folder / ".github").exists()) == (1, False)
    assert {"out: log.txt, r.json, notes.csv", "- uses: actions/upload-artifact@v4"} <= set(done.lines)
    assert "r.json, line 1: is not valid JSON (it is cut off)" in done.out
    assert "notes.csv: has no column of numbers or statuses" in done.out


def test_a_column_of_numbers_that_is_not_compared_is_named(shell, hub):
    results = "case,host,Iterations,solve_ms,solve_ms_std\ncg,a,42,12.1,0.2\nlu,a,1,4.2,0.1\n"
    uploaded(shell, hub, {"out.csv": results})
    done = shell("init --repo acme/kernels")
    assert list(config_of(shell).benchmarks[0].metrics) == ["Iterations", "solve_ms"]
    assert "Not compared: solve_ms_std. To compare a column, add it to `metrics`." in done.lines


def test_a_file_of_unknown_scores_is_compared_and_one_that_is_left_out_is_named(shell, hub):
    others = {"config.json": '{"dropout": 0.1, "layers": 12}', "log.csv": "name,frame\nf,1\n"}
    uploaded(shell, hub, {"times.csv": TIMES, "evals.csv": "model,gsm8k\ntiny,0.95\n", **others})
    done = shell("init --repo acme/kernels")
    assert [entry.actual for entry in config_of(shell).benchmarks] == [("times.csv",), ("evals.csv",)]
    assert "Not compared, since they look like logs or settings: config.json, log.csv." in done.lines
