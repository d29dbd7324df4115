"""Which jobs `rerun` starts."""

from dataclasses import replace

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.repeats.plan import restarted_since
from bot.core.review.reruns import jobs_to_repeat
from bot.core.verdicts.rules import Verdict
from tests.support.values import CUDA, FLAKY, ROCM, job, judged, minute, result, run, table

A, B = table("a,pass,0"), table("b,pass,0")
BOTH = table("a,pass,0", "b,pass,0")


@pytest.mark.parametrize(
    ("attempt", "started_at", "is_restarted"),
    [
        (2, minute(6), True),
        (2, minute(5), True),
        (2, minute(4), False),
        (2, None, False),
        (1, minute(6), False),
    ],
)
def test_a_run_is_restarted_if_a_later_attempt_began_since(attempt, started_at, is_restarted):
    assert restarted_since(replace(run(), attempt=attempt, started_at=started_at), minute(5)) is is_restarted


@pytest.mark.parametrize(
    ("second", "flaky", "shards"),
    [
        pytest.param(B, "", [], id="all pass"),
        pytest.param(table("b,fail_accuracy,1"), "", [2], id="two findings of one job"),
        pytest.param(table("b,pass,1"), "all: [b]", [], id="an excused finding"),
        pytest.param(A, "", [1, 2], id="a lost row could be any shard's"),
        pytest.param(Cause(Why.TIMED_OUT), "", [2], id="a gap that may go away"),
        pytest.param(Cause(Why.NOT_REACHED), "", [], id="a gap that would come again"),
    ],
)
def test_which_shards_are_repeated(second, flaky, shards):
    results = result(A), result(second, job(shard=2)), result(BOTH, job("rocm"))
    judgement = judged({CUDA: BOTH, ROCM: BOTH, FLAKY: flaky}, *results)
    assert jobs_to_repeat(judgement) == ({run(): [job(shard=n) for n in shards]} if shards else {})


def test_an_unsure_finding_is_repeated_though_it_does_not_block():
    judgement = judged("name,speedup\nm,1\n", "name,speedup\nm,0.9\n")
    unsure = replace(judgement, findings=[replace(f, verdict=Verdict.UNSURE) for f in judgement.findings])
    assert (unsure.blocks, jobs_to_repeat(unsure)) == (False, {run(): [job()]})


def test_jobs_are_grouped_by_run_and_a_local_file_has_none():
    jobs = job(), job("rocm", run=run(2)), job("xpu", run=None)
    judgement = judged({}, *(result(A, each) for each in jobs))
    assert jobs_to_repeat(judgement) == {run(): [jobs[0]], run(2): [jobs[1]]}
