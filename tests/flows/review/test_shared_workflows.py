"""A workflow that holds benchmarks among many unrelated jobs."""

import pytest

from tests.support.world import CONFIG, CONFIG_PATH, CUDA, job, report, run_of

SHARED = CONFIG.replace("[benchmarks]", "[benchmarks]\nshared_workflows: [trunk]")
BENCH = "bench (cuda, vision, 1)"


@pytest.fixture
def pull(world):
    """On trunk, the shared workflow feeds CUDA's baseline and the other one feeds ROCm's."""
    repo = world.repo({CONFIG_PATH: SHARED})
    run = repo.start_run("trunk")
    run.add_job("build").finish()
    run.add_job("macos tests").finish()
    job(run, "cuda")
    run.finish()
    run_of(repo, rocm=None)
    return repo.open_pull()


def test_unrelated_jobs_neither_hold_up_nor_fail_the_report(world, pull):
    run = pull.start_run("trunk")
    run.add_job("build").finish()
    slow = run.add_job("macos tests")
    run.add_job("windows build").finish("failure")
    run.add_job("windows tests").finish("skipped")
    world.settle()
    assert pull.check.conclusion is None

    job(run, "cuda")
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("success", "All as expected")

    slow.finish("failure")
    run.finish()
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("success", "All as expected")


def test_a_lost_row_counts_while_unrelated_jobs_are_going(world, pull):
    run = pull.start_run("trunk")
    run.add_job("macos tests")
    job(run, "cuda", {"hf_T5": None})
    world.settle()
    assert (pull.check.conclusion, pull.check.title) == ("failure", "1 missing result")


@pytest.mark.parametrize("listed_as", [BENCH, "bench", None])
def test_a_benchmark_that_a_failure_kept_from_running_is_a_gap(world, pull, listed_as):
    run_of(pull, rocm=None)
    run = pull.start_run("trunk")
    run.add_job("macos tests").finish()
    run.add_job("build").finish("failure")
    if listed_as:
        run.add_job(listed_as).finish("skipped")
    run.finish()
    world.settle()
    assert (pull.check.conclusion, "**NO RESULT**" in report(pull)) == ("failure", True)


@pytest.mark.parametrize("listed_as", [BENCH, "bench"])
def test_a_benchmark_that_was_skipped_by_choice_is_no_gap_when_another_job_fails_later(
    world, pull, listed_as
):
    run_of(pull, rocm=None)
    run = pull.start_run("trunk")
    run.add_job(listed_as).finish("skipped")
    run.add_job("macos tests").finish("failure")
    run.finish()
    world.settle()
    assert (pull.check.conclusion, f"- `{CUDA}`" in report(pull)) == ("neutral", True)


def test_a_renamed_benchmark_is_known_by_its_files(world, pull):
    run = pull.start_run("trunk")
    renamed = run.add_job("nvidia")
    renamed.upload("results-cuda-vision-1", {"vision.csv": "name,accuracy\n"})
    renamed.finish()
    run.finish()
    world.settle()
    assert (pull.check.conclusion, "nvidia" in report(pull)) == ("failure", True)


def test_without_trunk_a_failed_build_that_skipped_a_benchmark_is_still_a_gap(world):
    pull = world.repo({CONFIG_PATH: SHARED}).open_pull()
    run_of(pull, rocm=None)
    run = pull.start_run("trunk")
    run.add_job("build").finish("failure")
    run.add_job(BENCH).finish("skipped")
    run.finish()
    world.settle()
    assert pull.check.conclusion == "failure"


def test_without_trunk_the_report_waits_while_a_baseline_has_no_job(world):
    pull = world.repo({CONFIG_PATH: SHARED}).open_pull()
    run = pull.start_run("trunk")
    run.add_job("build (rocm)")
    job(run, "cuda")
    world.settle()
    assert pull.check.conclusion is None

    job(run, "rocm")
    world.settle()
    assert pull.check.conclusion == "success"
