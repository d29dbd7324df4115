"""`rerun` and `run NAME`."""

from bot.core.ci.pulls import Pull, runs_for
from bot.core.repeats.plan import restarted_since
from bot.flows.commands import committing
from bot.flows.commands.context import CommandContext
from bot.flows.repeats.start import Repeater
from bot.flows.results.collect import jobs_of
from bot.flows.review.gather import gather_review
from bot.github import pulls, runs
from bot.github.login import JOB_USER
from bot.report.commands import replies
from bot.report.pull import repeats


def rerun(call: CommandContext, pull: Pull) -> str:
    """Answers `rerun`: starts again the jobs whose gaps or findings may go away on a second try.

    GitHub takes one re-run at a time, so later looks at the pull request start the rest.
    """
    project, asked_at = call.project, call.comment.created_at
    review = gather_review(project, pull)
    # An earlier try at this command may have started some, and lost GitHub's response.
    listed = (run for of_commit in review.runs.values() for run in runs_for(pull, of_commit))
    restarted = [run for run in listed if restarted_since(run, asked_at)]
    started = [job for run in restarted for job in jobs_of(project, run) if job.attempt == run.attempt]
    repeater = Repeater(project, review, asked_at)
    repeater.remember_ask()
    repeater.start()
    if not repeater.plan.hears_own:
        committing.update_report(call, pull)  # What a job's token starts sends no event.
    return repeats.reran(started, repeater.plan)


def run(call: CommandContext, pull: Pull) -> str:
    """Answers `run NAME`: starts that workflow by adding its label, or by dispatching it."""
    repo, (name,) = call.project.repo, call.parsed.arguments
    starter = call.project.config.run.get(name)
    if starter is None:
        return replies.unknown_workflow(name, list(call.project.config.run))
    # With an Actions job's token, only a dispatch starts a workflow. Adding a label does not.
    is_a_job = call.project.user == JOB_USER
    if label := starter.label:
        if label in pull.labels:
            return replies.labelled(name, label, already=True)
        if is_a_job:
            return replies.cannot_label(name, label)
        pulls.add_label(repo, pull, label)
        return replies.labelled(name, label, already=False)
    if pull.head_repo != repo.name:
        return replies.cannot_dispatch(name)
    # An earlier try may have dispatched it, and lost GitHub's response.
    since = runs.between(call.comment.created_at)
    if not runs.latest(
        repo, starter.dispatch, 1, event="workflow_dispatch", branch=pull.branch, created=since
    ):
        runs.dispatch(repo, starter.dispatch or "", pull.branch)
    return replies.dispatched(name, pull.branch, is_heard=not is_a_job)
