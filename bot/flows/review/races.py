"""Keeps an outdated report from replacing a newer one when Actions jobs run at the same time.

GitHub has no conditional write for comments and checks. So a job checks that its data is current
before it writes, and again afterwards. The job that writes last either had the newest data, or starts again.
A server needs none of this, since it works on one pull request at a time.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.core.ci.runs import RunSeen
from bot.core.review.review import Review
from bot.flows.context import Project
from bot.github import runs
from bot.github.errors import BranchMoved

MARKED_RUNS = 10  # Only the newest can be missing from the listing.


class Overtaken(BranchMoved):
    """The pull request, its runs or its report changed after they were read, so the work starts again."""


@contextmanager
def confirmed(
    project: Project, review: Review, has_written: Callable[[], bool] = lambda: True
) -> Iterator[None]:
    """Checks before and after the block that the review's runs are current, if another job could report."""
    if project.install.has_rivals:
        _confirm_runs(project, review)
    yield
    if project.install.has_rivals and has_written():
        _confirm_runs(project, review)


def _confirm_runs(project: Project, review: Review) -> None:
    """Raises `Overtaken` if a watched run has appeared, ended or started again since the review read it."""
    for sha, read in review.runs.items():
        known = {run.id: run.seen for run in read}
        for run in runs.of_commit(project.repo, sha):
            if project.config.watches(run.workflow) and (run.id not in known or run.seen > known[run.id]):
                raise Overtaken("a run has moved on since its results were read")


def runs_marker(review: Review) -> str:
    """Hidden text for the report. It tells the next job of runs that GitHub's listing may not show yet."""
    newest = sorted(run.seen for run in review.runs.get(review.head, ()))[-MARKED_RUNS:]
    words = " ".join(f"{run.id}/{run.attempt}/{run.has_ended:d}" for run in newest)
    return f"<!-- runs of {review.head}: {words} -->"


def runs_marked_in(comment: str, head: str) -> list[RunSeen]:
    """The runs in a report's `runs_marker`, if that report was about this head."""
    marked = comment.partition("\n")[0].partition(f"<!-- runs of {head}: ")[2]
    found = re.findall(r"([0-9]+)/([0-9]+)/([01])", marked)
    return [RunSeen(int(run_id), head, int(attempt), ended == "1") for run_id, attempt, ended in found]
