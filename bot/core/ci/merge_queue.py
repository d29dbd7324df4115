"""Merge groups: the temporary commits on which a merge queue needs the check."""

import re
from dataclasses import dataclass

from bot.core.ci.pulls import Candidate
from bot.core.ci.runs import Run

_BRANCH = re.compile(r"gh-readonly-queue/(?P<base>.+)/pr-(?P<number>[1-9][0-9]{0,8})-[0-9a-f]+")


@dataclass(frozen=True)
class MergeGroup(Candidate):
    """A pull request on top of its base and of the pull requests ahead of it in the queue."""

    number: int  # Of that pull request.


def group_at(repo: str, branch: str, sha: str) -> MergeGroup | None:
    """The merge group that this branch holds, if it is one of a merge queue's branches."""
    match = _BRANCH.fullmatch(branch)
    return MergeGroup(sha, branch, repo, match["base"], int(match["number"])) if match else None


def group_of(repo: str, run: Run) -> MergeGroup | None:
    """The merge group that a run tests, if any. A pull request's branch may only be named like one."""
    return group_at(repo, run.branch, run.sha) if run.event in ("merge_group", "push") else None
