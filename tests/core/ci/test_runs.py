"""A job's executions, and trunk's runs."""

from dataclasses import replace

import pytest

from bot.core.ci.runs import executions
from tests.support.values import job, minute, run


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
