"""Which branch and commit a run was merged with."""

from dataclasses import replace

import pytest

from bot.core.ci.tested import Change, PullHistory, Target, Unproven, target_of, tip_at
from tests.support.values import minute, run

OURS = PullHistory(1, minute(0), None, "main", "Faster")
OTHER = PullHistory(2, minute(0), None, "release", "Backport")


def rebased_at(time):
    return replace(OURS, base_changes=[Change(minute(time), "release", "main")])


@pytest.mark.parametrize(
    ("title", "of_branch", "target"),
    [
        ("Faster", [], Target("main")),
        ("Faster", [rebased_at(4)], Target("main")),
        ("Faster", [rebased_at(6)], Target("release", Unproven.FORMER_BASE)),
        ("Faster", [OURS, OTHER], Target("main")),
        ("Backport", [OURS, OTHER], None),
        ("Round 7", [OURS, OTHER], Target("main", Unproven.SHARED_BRANCH)),
        ("Faster", [OURS, replace(OTHER, title="Faster")], Target("main", Unproven.SHARED_BRANCH)),
        ("Round 7", [OURS, replace(OTHER, opened_at=minute(6))], Target("main")),
        ("Round 7", [OURS, replace(OTHER, closed_at=minute(4))], Target("main")),
        ("Round 7", [replace(OURS, opened_at=minute(6)), OTHER], None),
    ],
)
def test_the_branch_is_the_base_that_the_runs_pull_request_had_then(title, of_branch, target):
    assert target_of(replace(run(), created_at=minute(5), title=title), of_branch, 1, ["main"]) == target


@pytest.mark.parametrize(
    ("moves", "tip"),
    [
        ([(6, "b", "c"), (5, "a", "b"), (1, "", "a")], "b"),
        ([(7, "b", "c"), (6, "a", "b")], "a"),
        ([(7, "b", "fork point"), (1, "a", "b")], "fork point"),
        ([(6, "", "a")], None),
        ([(4, "a", "")], None),
        ([], None),
    ],
)
def test_the_commit_is_where_the_branch_stood_then(moves, tip):
    assert tip_at((Change(minute(at), *sides) for at, *sides in moves), minute(5), "fork point") == tip
