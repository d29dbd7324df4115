"""GitHub's listings of runs and jobs are not the whole truth."""

import pytest

from tests.support.world import CUDA, bench, csv, job, report, run_of, verdicts

BROKEN_MODEL = {"resnet50": "fail_accuracy,7"}


def test_the_events_own_run_counts_though_the_listing_lacks_it(world):
    pull = world.repo().open_pull({CUDA: csv({"hf_T5": "pass,4"}), "a.py": "x"})
    run = bench(pull, cuda=BROKEN_MODEL | {"hf_T5": "pass,4"})
    run.is_indexed = False
    world.settle()
    assert (pull.check.conclusion, verdicts(pull)) == ("failure", [("FAIL", "resnet50", "cuda")])

    world.ask(pull, "@bot refresh")
    assert pull.check.conclusion == "failure"


@pytest.mark.parametrize("conclusion", ["failure", "success", None])
def test_a_check_among_the_jobs_is_not_a_job(world, conclusion):
    repo = world.repo()
    run_of(repo, cuda=None)
    pull = repo.open_pull()
    run = pull.start_run("benchmarks")
    job(run, "cuda")
    run.add_check("baselines", conclusion)
    run.add_check("bench (rocm, vision, 1) summary", conclusion)
    run.finish()
    world.settle()
    assert (pull.check.conclusion, "1 of 1 job finished" in report(pull)) == ("success", True)


def test_a_failed_check_among_the_jobs_does_not_keep_rerun_to_one_shard(world):
    pull = world.repo().open_pull()
    run = pull.start_run("benchmarks")
    for shard in (1, 2, 3):
        run.add_job(f"bench (cuda, vision, {shard})").finish("failure")
    run.add_check("baselines", "failure")
    run.finish()
    world.ask(pull, "@bot rerun")
    assert [each.conclusion for each in run.jobs] == [None] * 3
