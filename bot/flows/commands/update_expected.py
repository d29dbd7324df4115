"""`update-expected` on a pull request."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.core.ci.pulls import Commit, Pull, has_moved_from, has_moved_since
from bot.core.ci.runs import Run
from bot.core.update.plan import check_names, plan_update
from bot.flows.commands import committing
from bot.flows.commands.context import Order, Waiting
from bot.flows.review.ancestry import lineage_of
from bot.flows.review.gather import assess
from bot.flows.snapshots import snapshot
from bot.report import replies, updates


def update_expected(order: Order, pull: Pull) -> str:
    project, request = order.project, order.request
    if done := committing.earlier_commit(order, pull):
        committing.update_report(order, pull)
        return _retold(order, pull, done)
    assessment = assess(project, pull, request.asked_at)
    if _was_pushed_to(order, pull, assessment.runs):
        return replies.branch_moved(pull.head)
    judgement = assessment.judgement
    if not (assessment.running or assessment.has_results):
        return replies.not_tested(pull.head)
    if assessment.running and not (order.has("now") or order.has("dry-run")):
        if judgement.results:
            check_names(judgement, request.models, None)
        if project.bot.stays_up:
            raise Waiting(order.waited_at or pull.head)
        return replies.CANNOT_WAIT
    update = plan_update(judgement, project.config.update, request)
    if not update.files:
        return updates.unchanged(update, judgement)
    outcome = committing.commit(order, pull, update.files, updates.commit_message(update))
    if isinstance(outcome, str):
        return updates.committed(update, judgement, outcome)
    command = updates.local_command(project.repo.name, pull.number, request)
    return updates.as_patch(update, judgement, outcome.obstacle, outcome.refusal, command)


def _was_pushed_to(order: Order, pull: Pull, runs: Mapping[str, Sequence[Run]]) -> bool:
    project = order.project
    commits = lineage_of(project, pull).commits
    if order.waited_at:
        return has_moved_from(order.waited_at, commits, project.user)
    return has_moved_since(order.comment.created_at, commits, runs, project.user)


def _retold(order: Order, pull: Pull, done: Commit) -> str:
    """The reply for a commit that exists. Jobs may have ended since, so the plan is checked against it."""
    judgement = assess(order.project, replace(pull, head=done.parents[0]), order.request.asked_at).judgement
    update = plan_update(judgement, order.project.config.update, order.request)
    before, after = (snapshot(order.project, sha) for sha in (done.parents[0], done.sha))
    if {**before, **{path: edit.new.encode() for path, edit in update.files.items()}} == after:
        return updates.committed(update, judgement, done.sha)
    return replies.committed_earlier(done.sha, done.message.rpartition("\n\n")[0])
