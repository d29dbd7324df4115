"""Finds the workflows that people have skipped on a pull request."""

from bot.core.ci.pulls import Pull
from bot.core.review.review import Review
from bot.core.review.skips import skippable, with_skips
from bot.flows.context import Project
from bot.github import comments
from bot.report.commands.skips import recorded_in


def with_recorded_skips(project: Project, pull: Pull, review: Review) -> Review:
    """Applies the skips in the bot's own replies. GitHub is asked only if a cancellation blocks."""
    if not skippable(review.judgement.gaps):
        return review
    own = (each.body for each in comments.on(project.repo, pull.number) if each.author == project.user)
    return with_skips(review, recorded_in(own))
