"""`undo` on a pull request."""

from dataclasses import replace

from bot.core.ci.pulls import COMMAND_TRAILER, Pull
from bot.core.update.undo import UNDO_TRAILER, commit_to_undo, plan_undo
from bot.flows.commands import committing
from bot.flows.commands.context import CommandContext
from bot.flows.review.ancestry import commit_of
from bot.flows.snapshots import snapshot
from bot.github import commits
from bot.report.commands import undo as words
from bot.report.commands import updates


def undo(call: CommandContext, pull: Pull) -> str:
    """Answers `undo`: takes back the bot's last commit with a new one."""
    project = call.project
    if done := committing.earlier_commit(call, pull):
        committing.update_report(call, pull)
        pull = replace(pull, head=done.parents[0])
    target = commit_to_undo(commits.ahead_of(project.repo, pull.base, pull.head), project.user)
    if target is None:
        return words.NO_COMMIT
    before, after, now = (snapshot(project, sha) for sha in (target.parents[0], target.sha, pull.head))
    paths = commit_of(project, target.sha).paths or list(after)
    plan = project.compute(plan_undo, project.config, paths, before, after, now)
    if done:
        return words.undone(target, plan, done.sha)
    if not (plan.files or plan.deleted):
        return words.nothing_left(target, plan)
    trailer = f"{UNDO_TRAILER}: {target.trailer(COMMAND_TRAILER)}"
    outcome = committing.commit(
        call, pull, plan.files, words.commit_message(target), deleted=plan.deleted, trailers=[trailer]
    )
    if isinstance(outcome, str):
        return words.undone(target, plan, outcome)
    return words.not_committed(target, updates.obstacle_text(outcome.obstacle, outcome.refusal))
