"""Which executions and runs speak for a commit."""

from dataclasses import replace

import pytest

from bot.core.ci.evidence import workflow_state
from bot.core.ci.runs import Job, executions, newest_runs
from tests.support.values import HEAD, config, job, minute, run


def execution(shard, number, attempt, start, conclusion="success"):
    times = {"started_at": minute(start), "finished_at": conclusion and minute(start + 1)}
    return job(shard=shard, id=number, attempt=attempt, conclusion=conclusion, **times)


@pytest.mark.parametrize("conclusion", ["success", None])
def test_the_newest_execution_decides_and_a_carried_over_job_keeps_its_first(conclusion):
    listed = [
        execution(1, 31, 3, 0),
        execution(2, 32, 3, 20, conclusion),
        execution(1, 11, 1, 0),
        execution(2, 12, 1, 0, "failure"),
        execution(1, 21, 2, 0),
        execution(2, 22, 2, 10, "failure"),
    ]
    assert [(j.id, j.attempt, j.listed_id, j.conclusion) for j in executions(listed)] == [
        (11, 1, 31, "success"),
        (32, 3, 32, conclusion),
    ]


def test_only_each_watched_workflows_newest_run_counts():
    runs = [run(2), run(1), run(3, "skipped"), run(4, workflow="lint"), run(5, None, workflow="bench-rocm")]
    assert [r.id for r in newest_runs(config(), runs)] == [2, 5]


@pytest.mark.parametrize(
    ("fields", "wanted"),
    [
        ({}, True),
        ({"head_repo": "fork/r"}, False),
        ({"event": "pull_request"}, False),
        ({"branch": "x"}, False),
    ],
)
def test_a_trunk_run_is_of_this_repository_and_branch(fields, wanted):
    assert replace(run(), **{"branch": "main", "head_repo": "o/r"} | fields).is_on("o/r", "main") is wanted


def stand(*runs):
    """Each run is its conclusion and those of its shards, newest first; the first is on the head."""
    made = []
    for age, (conclusion, *shards) in enumerate(runs):
        of_run = run(9 - age, conclusion, sha=f"old{age}" if age else HEAD)
        jobs = [job(shard=index, run=of_run, conclusion=end) for index, end in enumerate(shards)]
        made.append((of_run, [Job("build", of_run, conclusion=conclusion), *jobs]))
    found = workflow_state(config(), made, HEAD)
    return [(9 - j.run.id, j.conclusion) for j in found.jobs], found.running, found.failed_before_benchmarks


OK, RED, CUT = "success", "failure", "cancelled"


@pytest.mark.parametrize(
    ("runs", "jobs", "running", "failed_before_benchmarks"),
    [
        ([[OK, OK]], [(0, OK)], False, False),
        ([[None]], [], True, False),
        ([[None, OK]], [(0, OK)], True, False),
        ([[RED]], [], False, True),
        ([[CUT, "skipped"]], [], False, True),
        ([[OK, "skipped"]], [], False, False),
        ([[RED, RED, "skipped"]], [(0, RED), (0, "skipped")], False, False),
        ([[CUT, OK, None]], [(0, OK), (0, CUT)], False, False),
        ([[None], [RED, RED]], [(1, RED)], False, False),
        ([[None, OK, None], [RED, RED, CUT]], [(0, OK), (1, CUT)], False, False),
        ([[None, None], [CUT, CUT], [RED, RED]], [(2, RED)], False, False),
        ([[CUT, CUT], [OK, OK]], [(0, CUT)], False, False),
        ([[None], [RED]], [], True, False),
        ([[OK, OK], [RED, OK, RED]], [(0, OK)], False, False),
        ([[None], [CUT, OK]], [(1, OK)], True, False),
    ],
)
def test_each_jobs_newest_finished_result_stands(runs, jobs, running, failed_before_benchmarks):
    assert stand(*runs) == (jobs, running, failed_before_benchmarks)
