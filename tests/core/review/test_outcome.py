"""Which conclusion the check has once jobs have run, and what the review says was tested."""

from dataclasses import replace

import pytest

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import Cause, Why
from bot.core.review.conclusion import Caveat, Conclusion, State, carry_over, conclude, needs_check
from bot.core.review.siblings import Siblings, only_fed
from bot.core.verdicts.findings import Below
from tests.support.values import CUDA, HEAD, ROCM, assessed, job, judged, result, run, table

SEVEN = table("m,pass,7")
PASSES, FAILS, NOTHING = judged(SEVEN, SEVEN), judged(SEVEN, table("m,pass,8")), judged({})
FAILS_BELOW = replace(FAILS, findings=[replace(f, below=Below(1, "")) for f in FAILS.findings if f.changed])
UNSTABLE_GAP = judged(SEVEN, result(Cause(Why.EMPTY), job(prefix="unstable ")))
ENDED, GOING = WorkflowState(run(), (job(),), (), False), WorkflowState(run(), (), (), True)
UNAPPROVED = run(2, "action_required", workflow="bench-rocm")


def neutral(*caveats):
    return Conclusion(State.NEUTRAL, caveats)


@pytest.mark.parametrize(
    ("review", "wanted"),
    [
        (assessed(PASSES, [ENDED]), Conclusion(State.SUCCESS)),
        (assessed(FAILS, [ENDED]), Conclusion(State.FAILURE)),
        (assessed(FAILS, [ENDED, GOING]), Conclusion(None)),
        (assessed(FAILS_BELOW, [ENDED]), neutral(Caveat.BELOW)),
        (assessed(UNSTABLE_GAP), neutral(Caveat.UNSTABLE_GAP)),
        (
            assessed(NOTHING, unmatched_workflows=["bench"]),
            neutral(Caveat.NOT_TESTED, Caveat.NO_MATCHING_JOB),
        ),
        (assessed(PASSES, [ENDED], unmatched_workflows=["bench-docs"]), Conclusion(State.SUCCESS)),
        (assessed(PASSES, [ENDED], runs={HEAD: [run(), UNAPPROVED]}), Conclusion(State.SUCCESS)),
        (assessed(NOTHING, runs={HEAD: [run(3), UNAPPROVED]}), Conclusion(State.ACTION_REQUIRED)),
        (assessed(NOTHING, edited_files=[CUDA]), neutral(Caveat.NOT_TESTED)),
    ],
)
def test_the_conclusion_and_an_advisory_checks(review, wanted):
    blocks = wanted.state in (State.FAILURE, State.ACTION_REQUIRED)
    assert conclude(review) == wanted
    assert conclude(review, advisory=True) == (neutral(Caveat.ADVISORY) if blocks else wanted)


@pytest.mark.parametrize(
    ("of_pull", "advisory", "wanted"),
    [
        ("success", False, neutral(Caveat.NOT_TESTED_TOGETHER)),
        ("neutral", True, neutral(Caveat.NOT_TESTED_TOGETHER)),
        ("failure", False, Conclusion(State.FAILURE)),
        (None, False, Conclusion(State.FAILURE)),
        ("failure", True, neutral(Caveat.ADVISORY)),
    ],
)
def test_a_merge_group_without_benchmarks_follows_its_pull_request(of_pull, advisory, wanted):
    assert carry_over(of_pull, advisory=advisory) == wanted


@pytest.mark.parametrize(
    "fields", [{"workflows": [ENDED]}, {"runs": {HEAD: [run()]}}, {"edited_files": [CUDA]}]
)
def test_inherited_results_a_run_or_an_edit_is_enough_for_a_check(fields):
    assert needs_check(assessed(NOTHING, **fields))


def test_a_commit_was_tested_if_one_of_its_jobs_has_ended():
    jobs = job(), job(shard=2), job(run=run(sha="old")), job(run=run(sha="going"), conclusion=None)
    assert assessed(PASSES, [replace(ENDED, jobs=jobs)]).tested == [HEAD, "old"]


@pytest.mark.parametrize(("fed", "named"), [(None, (ROCM, CUDA)), ({CUDA}, (CUDA,)), (set(), ())])
def test_a_forgotten_file_is_named_unless_no_job_reads_it(fed, named):
    found = Siblings(("m",), "graph_breaks", "7", (ROCM, CUDA))
    assert only_fed([found], fed) == ([replace(found, baselines=named)] if named else [])
