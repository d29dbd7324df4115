"""Remembers a pull request's flakes, and finds the other pull requests that they have hit."""

from dataclasses import replace

from bot.core.ci.pulls import Pull
from bot.core.review.review import Review
from bot.core.review.sightings import Branch, seen_elsewhere, sightings_in
from bot.flows.context import Project
from bot.flows.trunk import sightings


def with_known_flakes(project: Project, pull: Pull, review: Review) -> Review:
    """A review without a flake costs no request."""
    own = Branch.STACK if review.stacked else Branch.OWN
    branch, findings = own if pull.head_repo == project.repo.name else Branch.FORK, review.judgement.findings
    seen = sightings_in(findings, pull.number, branch, project.store.clock())
    # A release branch has other code, so its flakes say nothing of the default branch.
    if not seen or not (review.stacked or pull.base == project.default_branch):
        return review
    return replace(
        review, known_flakes=seen_elsewhere(findings, pull.number, sightings.remember(project, seen))
    )
