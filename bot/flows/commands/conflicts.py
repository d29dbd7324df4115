"""Finds the rows that an update must leave alone, because it would cause a merge conflict with trunk."""

from bot.core.ci.pulls import Candidate
from bot.core.review.review import Review
from bot.core.update.conflicts import Conflicts, find_conflicts
from bot.flows.context import Project
from bot.flows.review.ancestry import ancestry_of
from bot.flows.snapshots import snapshot
from bot.github import commits


def conflicts_with_trunk(project: Project, pull: Candidate, review: Review) -> Conflicts:
    """The changed rows that would conflict with trunk if they were updated on the branch.

    It compares with trunk's tip, not the commit that CI built on, since the branch must merge with the tip.
    """
    if not any(finding.changed for finding in review.judgement.findings):
        return frozenset()
    ancestry = ancestry_of(project, pull)
    tip = None if ancestry.is_on_trunk else commits.tip(project.repo, ancestry.trunk)
    if tip is None or tip == ancestry.fork_point.sha:
        return frozenset()
    fork_point, trunk = snapshot(project, ancestry.fork_point.sha), snapshot(project, tip)
    return project.compute(find_conflicts, review.judgement, review.files, fork_point, trunk)
