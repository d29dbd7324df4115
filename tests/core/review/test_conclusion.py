"""Which conclusion the check has."""

import pytest

from bot.core.review.conclusion import Caveat, conclude, needs_check
from tests.support.values import FLAKY, HEAD, assessed, judged, run


def untested(*conclusions, files=None):
    """A commit whose runs of one workflow, oldest first, ended like this and had no benchmark job."""
    runs = [run(number, conclusion) for number, conclusion in enumerate(conclusions, 1)]
    return assessed(judged(files or {}), runs={HEAD: runs})


@pytest.mark.parametrize(
    ("review", "state", "caveats"),
    [
        (untested("success"), "neutral", (Caveat.NOT_TESTED,)),
        (untested("skipped"), "neutral", (Caveat.NOT_TESTED,)),
        (untested("action_required"), "action_required", ()),
        (untested("skipped", "action_required"), "action_required", ()),
        (untested("action_required", "skipped"), "neutral", (Caveat.NOT_TESTED,)),
        (untested("skipped", files={FLAKY: "["}), "failure", ()),
    ],
)
def test_a_commit_without_results(review, state, caveats):
    assert needs_check(review)
    assert (conclude(review).state, conclude(review).caveats) == (state, caveats)
    assert conclude(review, advisory=True).state == "neutral"


def test_a_commit_that_no_watched_run_started_on_gets_no_check():
    assert not needs_check(untested())
