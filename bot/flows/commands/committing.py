"""Getting a command's edits onto a branch, once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.core.ci.pulls import Commit, Pull
from bot.core.events import Look
from bot.core.update.rewrite import FileEdit
from bot.flows.commands.context import Order
from bot.flows.review.report import report_now
from bot.github import commits, pulls
from bot.github.errors import GitHubError, Refused
from bot.report import trouble
from bot.report.updates import Obstacle
from bot.store.inbox import Arrival

TRAILER = "Baseline-Bot-Command"


@dataclass(frozen=True)
class Undelivered:
    obstacle: Obstacle
    refusal: str = ""


def earlier_commit(order: Order, pull: Pull) -> Commit | None:
    """The commit of an earlier try at this very command, whose answer was lost."""
    recent = commits.history(order.project.repo, pull.head)
    return next(
        (c for c in recent if c.trailer(TRAILER) == order.tag and c.author == order.project.user), None
    )


def commit(order: Order, pull: Pull, edits: Mapping[str, FileEdit], message: str) -> str | Undelivered:
    project = order.project
    from_fork = pull.head_repo != project.repo.name
    if order.has("dry-run"):
        return Undelivered(Obstacle.DRY_RUN)
    if project.config.is_stacked_branch(pull.branch):
        return Undelivered(Obstacle.STACKED)
    if from_fork and not pull.allows_edits:
        return Undelivered(Obstacle.NO_EDITS)
    try:
        sha = commits.add_to_pull(
            project.repo, pull, project.writable(edits), f"{message}\n\n{TRAILER}: {order.tag}"
        )
    except Refused as error:
        return Undelivered(
            Obstacle.REFUSED, trouble.refusal(error.reason, None if from_fork else error.permission)
        )
    update_report(order, replace(pull, head=sha))
    return sha


def update_report(order: Order, pull: Pull) -> None:
    """A commit made with a job's token sends no event. Nothing here may keep the reply from being sent."""
    try:
        report_now(order.project, pull)
    except GitHubError:
        later = Look(repo=order.comment.repo, number=pull.number, run_sha=pull.head)
        order.project.store.inbox.add([Arrival(f"{order.tag}>report", later)])


def open_pull(order: Order, tip: str, edits: Mapping[str, FileEdit], message: str, body: str) -> Pull:
    project, branch = order.project, own_branch(order)
    left_over = commits.tip(project.repo, branch)  # By an earlier try.
    commits.rebuild_branch(project.repo, branch, tip, project.writable(edits), message, left_over)
    return pulls.create(project.repo, branch, message.partition("\n")[0], body)


def own_branch(order: Order) -> str:
    return f"baseline-bot/{order.invocation.command.name}-{order.tag}"
