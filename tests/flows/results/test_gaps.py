"""Why a job left no results."""

import pytest

from tests.support.pytorch_ci import TorchCI
from tests.support.synthesis import EXPECTED, baseline_text, torch_job
from tests.support.world import (
    CONFIG,
    CONFIG_PATH,
    CUDA,
    ROCM,
    bench,
    docs_only_run,
    job,
    land,
    report,
    verdicts,
)

GPU = "RuntimeError: CUDA error: out of memory"
CANCELED = "##[error]The operation was canceled."
LOST = "The self-hosted runner: i-0abc lost communication with the server."
TOO_LONG = "The job running on runner i-0abc has exceeded the maximum execution time of 240 minutes."


def dies(where, log, conclusion="failure", notes=()):
    run = where.start_run("benchmarks")
    dead = run.add_job("bench (cuda, vision, 1)", runner="i-0abc")
    dead.finish(conclusion, log, notes)
    job(run, "rocm")
    run.finish()
    return dead


def gaps(pull):
    return [line for line in report(pull).partition("<details>")[0].splitlines() if "**NO RESULT**" in line]


@pytest.mark.parametrize(
    ("log", "conclusion", "notes", "cause"),
    [
        (
            f"Traceback\n{GPU}\n##[error]Process completed with exit code 1.",
            "failure",
            [],
            "ran out of GPU memory",
        ),
        (
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB",
            "failure",
            [],
            "ran out of GPU memory",
        ),
        ("\x1b[31mRuntimeError: HIP out of memory\x1b[0m", "failure", [], "ran out of GPU memory"),
        ("DefaultCPUAllocator: can't allocate memory", "failure", [], "ran out of host memory"),
        ("##[error]Process completed with exit code 137.", "failure", [], "ran out of host memory"),
        ("OSError: [Errno 28] No space left on device", "failure", [], "ran out of disk space"),
        ("##[error]The action 'Test' has timed out after 210 minutes.", "failure", [], "timed out"),
        (CANCELED, "cancelled", [TOO_LONG], "timed out"),
        (CANCELED, "timed_out", [], "timed out"),
        (None, "failure", [LOST], "lost its runner"),
        (f"The runner has received a shutdown signal.\n{CANCELED}", "failure", [], "lost its runner"),
        (CANCELED, "cancelled", [], "was cancelled"),
    ],
)
def test_the_cause_is_named_with_the_runner_and_a_link(world, log, conclusion, notes, cause):
    pull = world.repo().open_pull()
    dead = dies(pull, log, conclusion, notes)
    world.settle()

    (line,) = gaps(pull)
    assert line.startswith("⚠️ **NO RESULT** for 4 models")
    assert f"/actions/runs/{dead.run.id}/job/{dead.id}) {cause} (runner `i-0abc`)" in line
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize("on_trunk", [False, True])
def test_the_gap_quotes_the_log_and_says_whether_trunk_has_it_too(world, on_trunk):
    repo = world.repo()
    if on_trunk:
        dies(repo, GPU)
    pull = repo.open_pull()
    dies(pull, GPU)
    world.settle()

    (line,) = gaps(pull)
    assert f"`{GPU}`" in line
    assert ("Trunk has this gap too" in line) == on_trunk
    assert pull.check.conclusion == "failure"


def test_the_configs_patterns_come_before_the_built_in_ones(world):
    causes = "causes:\n  - {pattern: 'Xid \\d+', cause: lost its GPU}\n"
    pull = world.repo({CONFIG_PATH: CONFIG + causes}).open_pull()
    dies(pull, f"NVRM: Xid 79\n{GPU}")
    world.settle()

    assert "lost its GPU (runner `i-0abc`): `NVRM: Xid 79`" in report(pull)


def test_only_the_end_of_a_long_log_is_read_and_only_once(world, hub):
    pull = world.repo().open_pull()
    dead = dies(pull, f"{GPU}\n" + f"{'.' * 1000}\n" * 4_000 + "No space left on device")
    world.settle()
    world.restart()
    dead.run.announce("completed")
    world.settle()

    assert "ran out of disk space" in report(pull)
    assert sum(r.sent for r in hub.requests if r.host == "storage") < len(dead.log) / 10


@pytest.mark.parametrize("log", ["AssertionError", "", None])
def test_a_log_that_tells_nothing_still_leaves_the_gap(world, log):
    pull = world.repo().open_pull()
    dies(pull, log)
    world.settle()

    assert "left no results: found no `artifact results-cuda-vision-1`" in report(pull)


@pytest.mark.parametrize(("path", "status"), [("^/logs/", 503), (r"/jobs/\d+/logs", 403)])
def test_a_log_out_of_reach_holds_nothing_up_and_is_read_later(world, hub, path, status):
    pull = world.repo().open_pull()
    dead = dies(pull, GPU)
    hub.fail("GET", path, status, times=None)
    world.settle()
    assert "left no results" in report(pull)

    hub.clear_faults()
    dead.run.announce("completed")
    world.settle()
    assert "ran out of GPU memory" in report(pull)


def test_each_of_many_dead_jobs_gets_its_cause(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    for shard in range(20):
        run.add_job(f"bench (cuda, vision, {shard})").finish("failure", GPU)
    run.finish()
    world.settle()

    assert "**19 more jobs** have the same cause" in gaps(pull)[0]
    assert report(pull).partition("<details>")[2].count("ran out of GPU memory") == 20


def test_a_cancelled_run_is_one_line_and_hides_no_timeout(world, hub):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    jobs = [run.add_job(f"bench (cuda, vision, {shard})") for shard in range(30)]
    jobs[-1].finish("cancelled", CANCELED, [TOO_LONG])
    run.finish()
    world.settle()

    slow, rest = gaps(pull)
    assert "timed out" in slow
    assert "and 28 other jobs were cancelled" in rest
    assert sum(request.path.endswith("/logs") for request in hub.requests) <= 12


INFERENCE, TRAINING = "inductor_timm_inference.csv", "inductor_timm_training.csv"


def without_training(world, planted, log=""):
    baselines = {f"{EXPECTED}/{name}": baseline_text("levit_128,pass,7") for name in (INFERENCE, TRAINING)}
    ci = TorchCI(world.hub, baselines, [torch_job("inductor_timm")])
    pull = ci.repo.open_pull()
    (run,) = ci.start(pull)
    (stopped,) = run.jobs
    ci.upload(stopped, {p: text for p, text in ci.reports(stopped, planted).items() if "training" not in p})
    stopped.finish("failure", log)
    run.finish()
    world.settle()
    return ci, pull


def test_training_is_not_reached_when_the_inference_check_stops_the_job(world):
    ci, pull = without_training(world, {INFERENCE: {"levit_128": {"graph_breaks": 6}}})
    assert "so `inductor_timm_training` was not reached" in report(pull)

    assert "a second round may be needed" in world.ask(pull, "@bot update-expected")
    assert "was not reached" in report(pull)
    assert (verdicts(pull), pull.check.conclusion) == ([], "failure")

    ci.play(pull, {TRAINING: {"levit_128": {"graph_breaks": 6}}})
    assert "second round" not in world.ask(pull, "@bot update-expected")
    assert pull.check.conclusion == "success"


def test_a_crash_after_clean_inference_is_not_blamed_on_the_check(world):
    _, pull = without_training(world, {}, GPU)

    (line,) = gaps(pull)
    assert "ran out of GPU memory" in line


def test_a_failed_build_is_one_line_however_many_jobs_it_skips(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    build = run.add_job("build")
    build.finish("failure")
    for shard in range(5):
        run.add_job(f"bench (cuda, vision, {shard})").finish("skipped")
    run.finish()
    world.settle()

    (line,) = gaps(pull)
    assert f"/job/{build.id}) failed before any benchmark ran" in line


def rocm_build_breaks(where):
    run = where.start_run("benchmarks")
    job(run, "cuda")
    run.add_job("build (rocm)").finish("failure")
    run.finish()


TRUNKS = {
    "unknown": [],
    "last changed its docs": [bench, docs_only_run],
    "has had the fault for a while": [bench, *[land, rocm_build_breaks] * 4],
}


@pytest.mark.parametrize("trunk", TRUNKS)
def test_a_platforms_broken_build_is_a_gap_when_trunk(world, trunk):
    repo = world.repo()
    for step in TRUNKS[trunk]:
        step(repo)
    pull = repo.open_pull()
    rocm_build_breaks(pull)
    world.settle()
    (line,) = gaps(pull)
    assert (pull.check.conclusion, f"for `{ROCM}`" in line, "build (rocm)" in line) == ("failure", True, True)


def test_a_trunk_run_without_benchmarks_does_not_share_a_failed_build(world):
    repo = world.repo()
    docs_only_run(repo)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    run.add_job("build").finish("failure")
    run.finish()
    world.settle()
    assert gaps(pull)[0].endswith("failed before any benchmark ran.")


@pytest.mark.parametrize("ending", ["cancelled", "failure"])
def test_a_run_that_broke_with_no_job_to_show_for_it_is_a_gap(world, ending):
    repo = world.repo()
    bench(repo)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda")
    run.finish(ending)
    world.settle()
    assert (pull.check.conclusion, ROCM in gaps(pull)[0]) == ("failure", True)


def test_a_job_of_which_no_row_counts_is_a_gap(world):
    config = CONFIG.replace("    metrics:", "    partial: true\n    new_models: ignore\n    metrics:")
    pull = world.repo({CONFIG_PATH: config}).open_pull()
    bench(pull, cuda="name,accuracy,graph_breaks\nvision/alexnet,fail_to_run,0\n")
    world.settle()
    assert pull.check.conclusion == "failure"
    assert gaps(pull)[0].endswith(f"left only models that `{CUDA}` does not list.")


@pytest.mark.parametrize(
    ("on_trunk", "edited", "ending", "conclusion"),
    [
        (True, ".github/workflows/benchmarks.yml", "success", "failure"),
        (True, ".github/workflows/benchmarks.yml", "skipped", "neutral"),
        (True, "README.md", "success", "neutral"),
        (False, ".github/workflows/benchmarks.yml", "success", "neutral"),
    ],
    ids=["renamed here", "skipped", "a computed matrix", "never matched"],
)
def test_a_run_in_which_no_job_matches(world, on_trunk, edited, ending, conclusion):
    repo = world.repo()
    if on_trunk:
        bench(repo)
    pull = repo.open_pull({edited: "x"})
    run = pull.start_run("benchmarks")
    world.settle()
    run.add_job("gpu tests").finish(ending)
    run.finish()
    world.settle()
    assert (pull.check.conclusion, "`baseline-bot doctor`" in pull.check.summary) == (conclusion, True)


@pytest.mark.parametrize(
    ("on_trunk", "then", "conclusion"),
    [(True, None, "neutral"), (True, "skipped", "failure"), (False, "failure", "neutral")],
    ids=["alone", "a job that waited for it", "a job that sums up"],
)
def test_whether_a_job_that_cis_checker_failed_explains_an_absent_platform(world, on_trunk, then, conclusion):
    repo = world.repo()
    if on_trunk:
        bench(repo)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda", {"hf_T5": "pass,4"}, conclusion="failure")
    if then:
        run.add_job("next").finish(then)
    run.finish()
    world.ask(pull, "@bot update-expected")
    assert pull.check.conclusion == conclusion
