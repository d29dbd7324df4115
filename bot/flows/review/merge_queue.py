"""Look at a merge group, and bring the check on its commit up to date."""

from contextlib import suppress
from dataclasses import replace

from bot.core.ci.merge_queue import MergeGroup
from bot.core.errors import BadInput
from bot.core.events import Look
from bot.core.repeats.conclusion import awaited
from bot.core.repeats.plan import Plan
from bot.core.review.conclusion import blocked
from bot.core.review.review import Review
from bot.flows.configs import read_config
from bot.flows.context import Context, Project
from bot.flows.repeats.start import Repeater
from bot.flows.review import races
from bot.flows.review.commit_check import CommitCheck, check_on
from bot.flows.review.commit_runs import note_runs
from bot.flows.review.config_errors import check_of_own_config, is_advisory
from bot.flows.review.gather import gather_review
from bot.github import commits, pulls
from bot.github.errors import Refused
from bot.report.pull import check, merge_queue, trouble
from bot.report.pull.check import CheckText
from bot.store.inbox import Arrival

BRANCH_SECONDS = 60  # How long a new branch can take to show.


def look(context: Context, event: Look, group: MergeGroup, received_at: float) -> None:
    """Sets the group's check, and arranges another look if no event is sure to end it."""
    setup = read_config(context, received_at)
    if setup is None and not event.is_reminder:
        return
    group_check = _check_of(context, group)
    if commits.tip(context.repo, group.branch) != group.head:
        group_check.end(merge_queue.left_the_queue())
        if not (group_check.exists() or event.is_reminder or event.run_sha):
            _remind(context, event, BRANCH_SECONDS)
    elif setup is None:
        group_check.end(check.abandoned_check())
    elif isinstance(setup, BadInput):
        own = check_of_own_config(context, group)
        _show(context, group_check, own or check.config_check(setup, advisory=is_advisory(context)))
    else:
        project = context.under(setup)
        _judge(project.refreshed() if event.afresh else project, event, group, group_check)


def _judge(project: Project, event: Look, group: MergeGroup, group_check: CommitCheck) -> None:
    note_runs(project, event.runs)
    review = gather_review(project, group)
    has_runs, shown = bool(review.runs.get(group.head)), group_check.find()
    # The listing can lag, so finding no run is no reason to replace what an earlier look found.
    if has_runs or event.afresh or shown is None or shown.title == merge_queue.WAITING.title:
        review, plan = _with_repeats(project, review)
        text = _text(project, group, review, plan, has_waited=event.is_reminder)
        with races.confirmed(project, review):
            _show(project, group_check, text)
    # A job gets the run's events as new jobs. A server looks again in any case, since the last may be lost.
    if group_check.state.in_progress and (project.install.can_wait or not (has_runs or event.is_reminder)):
        _remind(project, event, project.install.run_start_seconds)


def _with_repeats(project: Project, review: Review) -> tuple[Review, Plan]:
    """Starts repeats only if the check waits for them. Once it has ended, the queue has decided."""
    repeater = Repeater(project, review)
    if not awaited(review, repeater.plan):
        stopped = [repeat for repeat in repeater.plan.repeats if not repeat.is_coming]
        return review, replace(repeater.plan, repeats=stopped)
    repeater.start()
    return repeater.review, repeater.plan


def _text(project: Project, group: MergeGroup, review: Review, plan: Plan, *, has_waited: bool) -> CheckText:
    advisory = project.config.check == "advisory"
    has_something_to_report = review.running or review.has_results or review.judgement.blocks
    if project.config.merge_queue == "carry" and not has_something_to_report:
        pull = pulls.get(project.repo, group.number)
        found = check_on(project, pull.head, pull.number).find() if pull else None
        conclusion, title = (found.conclusion, found.title) if found else (None, "")
        return merge_queue.carried(group.number, conclusion, title, advisory=advisory)
    if has_something_to_report or review.runs.get(group.head):
        return merge_queue.judged(review, plan, group.number, advisory=advisory)
    return merge_queue.never_started(advisory=advisory) if has_waited else merge_queue.WAITING


def _check_of(context: Context, group: MergeGroup) -> CommitCheck:
    url = context.bot.listener.page or f"{context.repo.page}/pull/{group.number}"
    return check_on(context, group.head, group.branch, url)


def _show(context: Context, group_check: CommitCheck, text: CheckText) -> None:
    group_check.show(text)
    context.bot.listener.reported(f"## {text.title}\n\n{text.summary}")


def _remind(context: Context, event: Look, seconds: float) -> None:
    """Queues a later look. Reminders do not pile up, since a look closes all others under its key."""
    reminder = event.model_copy(update={"is_reminder": True, "afresh": False})
    delivery = f"reminder {event.key} {context.store.clock()}"
    context.store.inbox.add([Arrival(delivery, reminder, seconds)])


def tell_failure(context: Context, group: MergeGroup, problem: str, permission: str | None) -> None:
    """Ends the group's check when a look has failed for good, so that the queue does not stall."""
    notice = trouble.report_failed(problem, permission, "add the pull request to the queue again")
    text = check.check_text(blocked(advisory=is_advisory(context)), trouble.REPORT_FAILED, notice)
    with suppress(Refused):
        _check_of(context, group).show(text)
