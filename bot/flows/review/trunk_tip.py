"""What trunk has changed since a pull request's runs, in the rows that the pull request is about."""

from dataclasses import replace

from bot.core.review.review import Review
from bot.core.update.conflicts import Conflicts, changed_on_both, find_conflicts
from bot.flows.configs import present_tip
from bot.flows.context import Project
from bot.flows.review.ancestry import Ancestry
from bot.flows.snapshots import snapshot


def with_trunks_tip(project: Project, ancestry: Ancestry, review: Review) -> Review:
    """Adds what needs a rebase. While runs are going, that is not worth a request for each report."""
    if review.running or not review.has_results:
        return review
    if any(finding.can_be_recorded for finding in review.judgement.blocking):
        review = replace(review, conflicts=conflicts_with_trunk(project, ancestry, review))
    # In a stack, trunk gets the same edits when a pull request below lands.
    if review.edits and not (ancestry.stacked or review.unproven) and (tip := _moved_tip(project, ancestry)):
        bases = {result.base for result in review.judgement.results} - {tip, ""}
        tested = {sha: snapshot(project, sha) for sha in bases}
        if tested:
            fork_point, now = snapshot(project, ancestry.fork_point.sha), snapshot(project, tip)
            cells = project.compute(changed_on_both, review.judgement, review.files, fork_point, tested, now)
            review = replace(review, changed_on_trunk=cells)
    return review


def conflicts_with_trunk(project: Project, ancestry: Ancestry, review: Review) -> Conflicts:
    """The changed rows that would conflict with trunk if they were updated on the branch.

    It compares with trunk's tip, not the commit that CI built on, since the branch must merge with the tip.
    """
    if not (review.judgement.changed and (tip := _moved_tip(project, ancestry))):
        return frozenset()
    fork_point, trunk = snapshot(project, ancestry.fork_point.sha), snapshot(project, tip)
    return project.compute(find_conflicts, review.judgement, review.files, fork_point, trunk)


def _moved_tip(project: Project, ancestry: Ancestry) -> str | None:
    tip = None if ancestry.is_on_trunk else present_tip(project, ancestry.trunk)
    return None if tip == ancestry.fork_point.sha else tip
