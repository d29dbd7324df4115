"""Which jobs count for a commit."""

import pytest

from bot.core.ci.evidence import workflow_state
from bot.core.ci.job_sets import with_sets_joined
from bot.core.ci.runs import Job
from tests.support.values import HEAD, config, job, result, run, table

OK, RED, CUT, SKIP, NONE = "success", "failure", "cancelled", "skipped", "absent"


def stand(runs, *, same_commit=False):
    """Each run is its conclusion and those of its shards, newest first; the first is on the head."""
    made = []
    for age, (conclusion, *shards) in enumerate(runs):
        of_run = run(9 - age, conclusion, sha=HEAD if same_commit or not age else f"old{age}")
        jobs = [
            job(shard=index, run=of_run, conclusion=end) for index, end in enumerate(shards) if end != NONE
        ]
        made.append((of_run, [Job("build", of_run, conclusion=conclusion), *jobs]))
    found = workflow_state(config(), made)
    jobs = sorted(found.jobs, key=lambda each: each.name)
    return [(9 - j.run.id, j.conclusion) for j in jobs], found.running, found.failed_before_benchmarks


@pytest.mark.parametrize(
    ("runs", "jobs", "running", "failed_before_benchmarks"),
    [
        ([[OK, OK]], [(0, OK)], False, False),
        ([[None]], [], True, False),
        ([[None, OK]], [(0, OK)], True, False),
        ([[RED]], [], False, True),
        ([[CUT, SKIP]], [], False, True),
        ([[OK, SKIP]], [], False, False),
        ([[RED, RED, SKIP]], [(0, RED), (0, SKIP)], False, False),
        ([[CUT, OK, None]], [(0, OK), (0, CUT)], False, False),
        ([[None], [RED, RED]], [(1, RED)], False, False),
        ([[None, OK, None], [RED, RED, CUT]], [(0, OK), (0, None)], True, False),
        ([[None, None], [CUT, CUT], [RED, RED]], [(2, RED)], False, False),
        ([[CUT, CUT], [OK, OK]], [(1, OK)], False, False),
        ([[None], [RED]], [], True, True),
        ([[OK, OK], [RED, OK, RED]], [(0, OK), (1, RED)], False, False),
        ([[None], [CUT, OK]], [(1, OK)], True, False),
    ],
)
def test_results_outlive_commits_that_change_only_baselines(runs, jobs, running, failed_before_benchmarks):
    assert stand(runs) == (jobs, running, failed_before_benchmarks)


@pytest.mark.parametrize(
    ("runs", "jobs", "running", "failed_before_benchmarks"),
    [
        ([[OK, OK], [RED, RED]], [(0, OK)], False, False),
        ([[RED, RED], [OK, OK]], [(0, RED)], False, False),
        ([[OK, NONE, OK], [RED, RED]], [(1, RED), (0, OK)], False, False),
        ([[OK, SKIP, OK], [RED, RED]], [(1, RED), (0, OK)], False, False),
        ([[CUT, CUT], [RED, RED]], [(1, RED)], False, False),
        ([[None, None], [RED, RED]], [(1, RED)], True, False),
        ([[OK, OK], [RED]], [(0, OK)], False, False),
        ([[OK, SKIP], [RED]], [], False, True),
        ([[OK, SKIP], [CUT, CUT]], [(1, CUT)], False, False),
    ],
)
def test_only_a_newer_execution_displaces_one_on_the_same_commit(
    runs, jobs, running, failed_before_benchmarks
):
    assert stand(runs, same_commit=True) == (jobs, running, failed_before_benchmarks)


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("bench (cuda, timm, 1, linux.g5)", "bench (cuda, timm, 1, lf.linux.g5)", True),
        ("bench (cuda, timm, 1, mt-linux.g5)", "bench (cuda, timm, 1, linux.g5)", True),
        ("bench (cuda, timm, 1, g5)", "bench (cuda, timm, 1, g5, unstable)", True),
        ("bench (cuda, timm, 1, a100)", "bench (cuda, timm, 1, h100)", False),
        ("12.4 / bench (cuda, timm, 1)", "12.6 / bench (cuda, timm, 1)", False),
        ("bench (cuda, timm, 1)", "bench (rocm, timm, 1)", False),
    ],
)
def test_which_names_are_the_same_job(old, new, is_same):
    runs = [(of_run, [Job(name, of_run)]) for of_run, name in ((run(1), old), (run(2), new))]
    assert {each.name for each in workflow_state(config(), runs).jobs} == ({new} if is_same else {old, new})


@pytest.mark.parametrize(
    ("jobs", "sets"),
    [
        (["a 1 g5", "a 2 a100"], [{0, 1}]),
        (["a 1 g5", "a 2 g5", "a 1 a100", "a 2 a100"], [{0, 1}, {2, 3}]),
        (["a 1 g5", "a 2 g5", "b 1 g5"], [{0, 1}, {2}]),
        (["a 1 g5", "b 1 g5", "b 2 lf.g5", "a 2 lf.g5"], [{0, 3}, {1, 2}]),
    ],
)
def test_shards_whose_numbers_complete_each_other_are_one_set(jobs, sets):
    names = ["{} / bench (cuda, timm, {}, {})".format(*each.split()) for each in jobs]
    joined = with_sets_joined([result(table("a,pass,0"), Job(name, run())) for name in names])
    found = {frozenset(i for i, other in enumerate(joined) if other.set_id == one.set_id) for one in joined}
    assert found == set(map(frozenset, sets))
