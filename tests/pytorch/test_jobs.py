"""The preset on PyTorch's real jobs and baselines."""

import pytest

from bot.core.ci.evidence import workflow_state
from bot.core.ci.results import Gap, Why, run_values
from bot.core.ci.runs import Job
from bot.core.config.feeds import feeds_of, feeds_of_path
from bot.core.config.templates import fill, match_end
from bot.core.review.due import Due, missing_files, shortfalls
from bot.core.verdicts.judge_commit import Checkout, judge_all
from bot.core.verdicts.stopped_jobs import checker_stops, mark_not_reached
from tests.support import synthesis as torch
from tests.support.schemas import data_dir
from tests.support.values import changes, parsed, planned, results_of, run, texts

PRESET = parsed(torch.CONFIG)


def results(jobs, files, planted=None):
    return [
        result
        for job in jobs
        for result in results_of(
            PRESET, Job(job.name, run(workflow=job.workflow)), job.reports(files, planted)
        )
    ]


def judge(files, found):
    return judge_all(PRESET, Checkout(torch.encoded(torch.repo_files(files))), found)


def fed(name):
    return [
        (feed.platform, feed.baseline.removeprefix(f"{torch.EXPECTED}/")) for feed in feeds_of(PRESET, name)
    ]


def test_every_real_job_feeds_its_baselines_from_where_its_zip_is():
    jobs = torch.real_jobs(data_dir())
    assert len(jobs) == 86
    for job in jobs:
        feeds = feeds_of(PRESET, job.name)
        assert PRESET.watches(job.workflow)
        assert tuple(feed.baseline for feed in feeds if feed.benchmark.baseline) == job.baselines
        for feed in feeds:
            values = run_values(feed, Job(job.name, run(7), id=99, attempt=2), "pytorch/pytorch")
            url = f"https://gha-artifacts.s3.amazonaws.com/{job.bucket_key('pytorch/pytorch', 7, 99, 2)}"
            assert (feed.platform, feed.misdirected) == (job.platform, False)
            assert fill(feed.benchmark.url or "", values) == (url if job.store == "s3" else "")
            assert match_end(feed.benchmark.artifact, job.artifact_name(99, 2), values) is not None
            assert match_end(feed.benchmark.artifact, job.artifact_name(199, 2), values) is None


def test_a_clean_run_of_every_real_job_is_green():
    files = torch.real_baselines(data_dir())
    judgement = judge(files, results(torch.real_jobs(data_dir()), files))
    assert (changes(judgement), judgement.gaps, judgement.errors) == ([], [], [])
    accuracy = {path for job in torch.real_jobs(data_dir()) for path in job.baselines if "accuracy" in path}
    rows = sum(len(torch.rows_of(files[path])) for path in accuracy)
    assert sum(finding.baseline in accuracy for finding in judgement.findings) == 2 * rows
    assert planned(judgement).files == {}


def test_planted_changes_show_once_and_go_to_the_right_files():
    files = torch.real_baselines(data_dir())
    planted = {
        "inductor_timm_training.csv": {"cspdarknet53": {"accuracy": "fail_accuracy"}},
        "rocm/aot_eager_huggingface_inference.csv": {"CamemBert": {"graph_breaks": 2}},
        # Fed by an AVX2 job and an AMX job.
        "cpu_inductor_freezing_timm_inference.csv": {"dla102": {"graph_breaks": 3}},
    }
    lines = ["cspdarknet53,pass,7", "CamemBert,pass,0", "dla102,pass,0"]
    wanted = ["cspdarknet53,fail_accuracy,7", "CamemBert,pass,2", "dla102,pass,3"]
    judgement = judge(files, results(torch.real_jobs(data_dir()), files, planted))
    assert changes(judgement) == [
        ("CamemBert", "graph_breaks", "FAIL"),
        ("cspdarknet53", "accuracy", "FAIL"),
        ("dla102", "graph_breaks", "FAIL"),
    ]
    assert texts(planned(judgement)) == {
        path: files[path].replace(old, new)
        for path, old, new in zip(map(torch.full_path, planted), lines, wanted, strict=True)
    }


def both(platform, stem):
    return [(platform, f"{stem}_inference.csv"), (platform, f"{stem}_training.csv")]


G5 = "linux.g5.4xlarge.nvidia.gpu"


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        (
            f"cuda12.1-py3.10-gcc9-sm86 / test (aot_inductor_torchbench, 1, 2, {G5})",
            [("cuda", "aot_inductor_torchbench_inference.csv")],
        ),
        (
            f"periodic-dynamo-benchmarks-test / test (dynamic_inductor_timm, 1, 2, {G5})",
            both("cuda", "dynamic_inductor_timm"),
        ),
        (
            "inductor-test-cuda132 / test-osdc (inductor_timm, 2, 2, mt-l-x86aavx2-29-113-a10g)",
            both("cuda", "inductor_timm"),
        ),
        (f"unit-test / inductor-test / test (inductor_timm, 1, 2, lf.{G5})", both("cuda", "inductor_timm")),
        (f"inductor-test / test (inductor_timm, 1, 2, {G5}, unstable)", both("cuda", "inductor_timm")),
        (
            "rocm-periodic-dynamo-benchmarks-test / "
            "test (dynamic_inductor_timm, 1, 2, linux.rocm.gpu.gfx950.1)",
            both("rocm", "rocm/dynamic_inductor_timm"),
        ),
        (
            "rocm-periodic-dynamo-benchmarks-test / test (aot_inductor_timm, 1, 2, linux.rocm.gpu.gfx950.1)",
            [("rocm", "rocm/aot_inductor_timm_inference.csv")],
        ),
        (
            "cpu-test / test (cpu_inductor_freezing_avx512_timm, 1, 2, lf-linux.12xlarge)",
            [("cpu", "cpu_inductor_freezing_timm_inference.csv")],
        ),
        (
            "nightly / test (dynamic_cpu_max_autotune_inductor_amp_freezing_torchbench, 1, 2, linux.amx)",
            [("cpu", "dynamic_cpu_max_autotune_inductor_amp_freezing_torchbench_inference.csv")],
        ),
        (
            "inductor-cpu-test / "
            "test-osdc (inductor_torchbench_cpu_smoketest_perf, 1, 1, mt-l-bx86iamx-92-167)",
            [("cpu", torch.CPU_TARGETS)],
        ),
        (
            "linux-jammy-cuda13.0-py3.10-gcc11 / "
            "test (pr_time_benchmarks, 1, 1, lf.linux.g4dn.metal.nvidia.gpu)",
            [("cuda", torch.PR_TIME)],
        ),
        (torch.OPERATORS_JOB.name, [("cpu", torch.OPERATORS)]),
        (
            "aarch64-opbenchmark-test / test (cpu_operator_benchmark_short, 1, 1, linux.arm64.m8g.4xlarge)",
            [("aarch64", torch.OPERATORS.replace("x86_64", "aarch64"))],
        ),
        ("xpu-n-py3.10-inductor-benchmark / test (inductor_timm_perf_xpu, 1, 6, linux.idc.xpu)", []),
        (f"cuda12.4 / test (inductor_timm_perf_compare, 1, 2, {G5})", []),
        (f"cuda12.4 / test (inductor_huggingface_perf, 1, 3, {G5})", []),
        (f"cuda12.4 / test (inductor_huggingface_unbacked_parity, 1, 1, {G5})", []),
        (f"cuda12.4 / test (torchbench_gcp_smoketest, 1, 1, {G5})", []),
        (f"unit-test / inductor-test / test (inductor, 1, 2, {G5})", []),
        ("cuda12.4-py3.10-gcc9-sm86 / build", []),
    ],
)
def test_job_names_as_they_have_been_spelled(name, wanted):
    assert fed(name) == wanted


def test_the_warm_start_check_does_not_narrow_what_its_baseline_is_compared_by():
    whole, warm = feeds_of_path(PRESET, torch.WARM_START)
    assert ("graph_breaks" in whole.benchmark.metrics, whole.benchmark.partial) == (True, False)
    assert warm.benchmark.actual == ("inductor_warm_start_smoketest_*.csv",)


def test_the_bucket_key_follows_the_step_and_leaves_out_flags():
    job = Job("inductor-test / test-osdc (inductor_timm, 2, 2, mt-l-a10g, unstable)", run(5), id=6)
    feed = feeds_of(PRESET, job.name)[0]
    url = fill(feed.benchmark.url, run_values(feed, job, "o/r"))
    assert url.endswith("/o/r/5/1/artifact/test-reports-test-osdc-inductor_timm-2-2-mt-l-a10g_6.zip")
    assert feed.unstable


SMALL = {
    torch.full_path(f"{folder}inductor_timm_{mode}.csv"): torch.baseline_text(
        "alexnet,pass,0", "dla102,pass,7", "moondream,pass,0", "yolov3,pass,2"
    )
    for folder in ("", "rocm/")
    for mode in ("inference", "training")
}


def test_an_avx2_job_set_hides_no_row_that_the_other_job_lost():
    jobs = [torch.torch_job(f"cpu_inductor{cpu}_timm", platform="cpu") for cpu in ("", "_avx2")]
    files = {jobs[0].baselines[0]: torch.baseline_text("a,pass,0", "b,pass,0")}
    found = results(jobs[:1], files, {jobs[0].baselines[0]: {"b": None}}) + results(jobs[1:], files)
    assert changes(judge(files, found)) == [
        ("b", "accuracy", "NO_RESULT"),
        ("b", "graph_breaks", "NO_RESULT"),
    ]


@pytest.mark.parametrize(
    ("platform", "model", "cells", "flaky"),
    [
        ("cuda", "yolov3", {"accuracy": "fail_accuracy"}, True),
        ("cuda", "yolov3", {"graph_breaks": 9}, True),
        ("cuda", "moondream", {"accuracy": "fail_accuracy"}, True),
        ("cuda", "moondream", {"graph_breaks": 9}, False),
        ("cuda", "alexnet", {"accuracy": "fail_accuracy"}, False),
        ("rocm", "alexnet", {"accuracy": "fail_accuracy"}, True),
        ("rocm", "dla102", {"accuracy": "fail_accuracy"}, False),
    ],
)
def test_each_script_lists_flakes_for_its_own_metrics_and_platforms(platform, model, cells, flaky):
    job = torch.torch_job("inductor_timm", platform=platform)
    judgement = judge(SMALL, results([job], SMALL, {job.baselines[0]: {model: cells}}))
    assert [(f.model, f.flaky) for f in judgement.findings if f.changed] == [(model, flaky)]
    assert judgement.blocks is not flaky


@pytest.mark.parametrize(("breaks", "why"), [(6, Why.NOT_REACHED), (7, Why.NO_FILE)])
def test_training_is_not_reached_only_if_the_inference_check_stopped_the_job(breaks, why):
    job = torch.torch_job("inductor_timm")
    reports = job.reports(SMALL, {job.baselines[0]: {"dla102": {"graph_breaks": breaks}}})
    del reports["test/test-reports/training_timm_models.csv"]
    found = results_of(PRESET, Job(job.name, run(), conclusion="failure"), reports)
    marked = mark_not_reached(found, checker_stops(PRESET, Checkout(torch.encoded(SMALL)), found))
    assert [gap.cause.why for gap in judge(SMALL, marked).gaps] == [why]


@pytest.mark.parametrize(
    ("tag", "number"), [("ciflow/inductor/123", 123), ("ciflow/inductor-periodic/9", 9), ("v2.7.0", None)]
)
def test_a_ciflow_tag_names_its_pull_request(tag, number):
    assert PRESET.tagged_pull(tag) == number


@pytest.mark.parametrize(
    ("config", "is_named"),
    [
        ("inductor_timm_perf", False),
        ("inductor_torchbench_perf_xpu", False),
        ("inductor_huggingface_unbacked_parity", False),
        ("inductor_cpp_wrapper", False),
        ("inductor-timm", True),
    ],
)
def test_only_an_accuracy_job_is_taken_for_a_renamed_benchmark(config, is_named):
    own = run(workflow="inductor")
    state = workflow_state(PRESET, [(own, [Job(f"cuda13 / test ({config}, 1, 1, linux.g5)", own)])])
    due = Due(missing_files(PRESET, [], dict.fromkeys(torch.real_baselines(data_dir()), b"")))
    assert (
        any(isinstance(each, Gap) for each in shortfalls(PRESET, state, due, edits_workflows=False))
        == is_named
    )
