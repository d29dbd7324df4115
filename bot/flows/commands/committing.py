"""Commits a command's edits to a branch, and makes sure that a retry does not commit them again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.ci.pulls import COMMAND_TRAILER, Commit, Pull
from bot.core.events import Look
from bot.core.update.rewrite import FileUpdate
from bot.flows.commands.context import CommandContext
from bot.flows.review.report import report_now
from bot.github import commits, pulls
from bot.github.errors import GitHubError, Refused
from bot.report.commands.updates import Obstacle
from bot.report.pull import trouble
from bot.store.inbox import Arrival


class ForcePushed(Exception):
    """The branch was rewritten between two tries at one command."""


@dataclass(frozen=True)
class NotCommitted:
    obstacle: Obstacle
    refusal: str = ""


def earlier_commit(call: CommandContext, pull: Pull) -> Commit | None:
    """The commit that an earlier try at this same command already made, if any."""
    recent = commits.history(call.project.repo, pull.head)
    return next(
        (c for c in recent if c.trailer(COMMAND_TRAILER) == call.tag and c.author == call.project.user), None
    )


def commit(
    call: CommandContext,
    pull: Pull,
    edits: Mapping[str, FileUpdate],
    message: str,
    *,
    deleted: Sequence[str] = (),
    trailers: Sequence[str] = (),
) -> str | NotCommitted:
    """Commits the edits to the pull request and updates its report. Returns the sha, or why it did not."""
    project = call.project
    from_fork = pull.head_repo != project.repo.name
    if call.has("dry-run"):
        return NotCommitted(Obstacle.DRY_RUN)
    if project.config.is_stacked_branch(pull.branch):
        return NotCommitted(Obstacle.STACKED)
    if from_fork and not pull.allows_edits:
        return NotCommitted(Obstacle.NO_EDITS)
    tried = f"commit for {project.repo.key} {call.tag}"
    # An earlier try may have committed. If the author has force-pushed since, do not bring that commit back.
    if project.store.inbox.has([tried]) and pulls.was_force_pushed(
        project.repo, pull, call.comment.created_at
    ):
        raise ForcePushed
    project.store.inbox.note(tried)
    message = "\n".join([message, "", *trailers, f"{COMMAND_TRAILER}: {call.tag}"])
    try:
        sha = commits.add_to_pull(project.repo, pull, project.writable(edits), message, deleted)
    except Refused as error:
        return NotCommitted(
            Obstacle.REFUSED, trouble.refusal(error.reason, None if from_fork else error.permission)
        )
    update_report(call, replace(pull, head=sha))
    return sha


def update_report(call: CommandContext, pull: Pull) -> None:
    """Updates the report after the bot's commit, since a commit made with a job's token sends no event.

    If GitHub fails, the update is queued for later, so that the command still gets its reply.
    """
    try:
        report_now(call.project, pull)
    except GitHubError:
        later = Look(repo=call.comment.repo, number=pull.number, run_sha=pull.head)
        call.project.store.inbox.add([Arrival(f"{call.tag}>report", later)])


def open_pull(
    call: CommandContext, tip: str, edits: Mapping[str, FileUpdate], message: str, body: str
) -> Pull:
    """Opens a pull request with the edits, from a new branch that starts at `tip`."""
    project, branch = call.project, own_branch(call)
    left_over = commits.tip(project.repo, branch)  # By an earlier try.
    commits.rebuild_branch(project.repo, branch, tip, project.writable(edits), message, left_over)
    return pulls.create(project.repo, branch, message.partition("\n")[0], body)


def own_branch(call: CommandContext) -> str:
    """The name of the branch for this command's pull request. A retry gets the same name."""
    return f"baseline-bot/{call.parsed.command.name}-{call.tag}"
