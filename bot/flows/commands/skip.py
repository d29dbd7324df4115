"""`skip WORKFLOW` on a pull request."""

from bot.core.ci.pulls import Pull
from bot.core.events import Look
from bot.core.review.skips import Skip, skippable
from bot.flows.commands.context import CommandContext
from bot.flows.review.gather import gather_review
from bot.report.commands import skips as words
from bot.store.inbox import Arrival


def skip(call: CommandContext, pull: Pull) -> str:
    """Answers `skip`. The reply records the skip, so the report is updated after it is posted."""
    project, (workflow,) = call.project, call.parsed.arguments
    review = gather_review(project, pull, call.comment.created_at)
    cancelled = skippable(review.judgement.gaps)
    if workflow not in cancelled:
        return words.nothing_to_skip(workflow, cancelled)
    # Each try queues a look of its own, since an earlier try may have failed to reply.
    look = Look(repo=call.comment.repo, number=pull.number, run_sha=pull.head)
    project.store.inbox.add([Arrival(f"{call.tag}>report {project.store.clock()}", look)])
    return words.skipped(Skip(workflow, pull.head, call.comment.author))
