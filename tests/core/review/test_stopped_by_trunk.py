"""When trunk excuses a file that a job did not reach."""

import pytest

from bot.core.ci.results import Cause, Why
from bot.core.review.conclusion import Caveat, Conclusion, State, conclude
from bot.core.review.not_reached import excuse_not_reached
from tests.support.evidence import trunk_with
from tests.support.values import CUDA, HEAD, as_bytes, assessed, job, judged, result, table

LATER = "expected/cuda/hf.csv"
FILES = as_bytes({CUDA: table("a,pass,0", "b,pass,0"), LATER: table("c,pass,0")})
TRUNKS = table("a,pass,1", "b,pass,0")
NO_FILE = Cause(Why.NO_FILE)
STOPPED = result(NO_FILE, job(suite="hf"))


def excused(stopped_at=TRUNKS, on_trunk=(STOPPED,), fork_point=FILES, why=Why.NOT_REACHED, **fields):
    """The job stopped at the CUDA baseline, where trunk has changed the model `a`."""
    own = job(suite="hf", **fields)
    judgement = judged(FILES, result(table("c,pass,0"), job(suite="hf", shard=2)), result(Cause(why), own))
    stops = {own: [finding for finding in judged(FILES, stopped_at).findings if finding.blocks]}
    trunk = trunk_with(FILES, [result(TRUNKS)], of_stopped_jobs=on_trunk)
    return excuse_not_reached(judgement, stops, trunk, {HEAD: FILES}, fork_point)


def test_a_file_that_trunks_change_kept_the_job_from_is_listed_and_does_not_block():
    review = assessed(excused())
    assert (review.not_reached, conclude(review)) == (
        [LATER],
        Conclusion(State.NEUTRAL, (Caveat.NOT_REACHED,)),
    )


@pytest.mark.parametrize(
    "case",
    [
        pytest.param({"stopped_at": table("a,pass,1", "b,pass,1")}, id="its own change stopped it too"),
        pytest.param({"fork_point": as_bytes({CUDA: table("a,pass,5")})}, id="it edited the cell"),
        pytest.param({"why": Why.NO_FILE}, id="another gap"),
        pytest.param({"run": None}, id="a local file"),
        pytest.param({"on_trunk": []}, id="trunk lacks the job"),
        pytest.param({"on_trunk": [result(table("c,pass,0"), job(suite="hf"))]}, id="trunk's job went on"),
        pytest.param({"on_trunk": [result(Cause(Why.TIMED_OUT), job(suite="hf"))]}, id="trunk's timed out"),
        pytest.param({"on_trunk": [result(NO_FILE, job(suite="hf", shard=2))]}, id="another shard"),
        pytest.param({"on_trunk": [result(NO_FILE, job(suite="hf", prefix="x "))]}, id="another job set"),
        pytest.param({"on_trunk": [result(NO_FILE)]}, id="another baseline"),
    ],
)
def test_otherwise_it_blocks(case):
    review = assessed(excused(**case))
    assert (review.not_reached, [gap.blocks for gap in review.judgement.gaps]) == ([], [True])
