"""`rerun` and `run NAME`."""

from collections.abc import Sequence

from bot.core.ci.pulls import Pull, runs_for
from bot.core.ci.runs import Job, Run
from bot.core.review.reruns import failed_among, jobs_to_repeat, restarted_since
from bot.flows.commands.context import CommandContext
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.review.gather import gather_review
from bot.github import pulls, runs
from bot.github.errors import Refused
from bot.github.login import JOB_USER
from bot.report import replies


def rerun(call: CommandContext, pull: Pull) -> str:
    """Answers `rerun`: starts again the jobs whose gaps or findings may go away on a second try."""
    project, asked_at = call.project, call.comment.created_at
    review = gather_review(project, pull)
    wanted = jobs_to_repeat(review.judgement)
    # Check all runs, also of earlier commits: jobs that an earlier try restarted may not be in `wanted`.
    all_runs = (run for listed in review.runs.values() for run in runs_for(pull, listed))
    started: list[Job] = []
    refused: list[tuple[Job, str]] = []
    for run in dict.fromkeys([*wanted, *all_runs]):
        jobs, reason = wanted.get(run, []), replies.RUN_IS_GOING
        # An earlier try at this command may have started it, and lost GitHub's response.
        if restarted_since(run, asked_at):
            started += [job for job in jobs_of(project, run) if job.attempt == run.attempt]
        elif jobs and run.conclusion:
            try:
                started += _start(project, run, jobs)
            except Refused as error:
                if error.permission:
                    raise
                reason = error.reason
        refused += [(job, reason) for job in jobs if job not in started]
    return replies.reran(started, refused) or replies.NOTHING_TO_RERUN


def _start(project: Project, run: Run, jobs: Sequence[Job]) -> Sequence[Job]:
    """Re-runs as many of the jobs as one request can, and returns those started.

    GitHub refuses a second request while the first one's jobs run.
    """
    if together := failed_among(jobs, jobs_of(project, run)):
        runs.rerun_failed_jobs(project.repo, run)
        return together
    # Take the job with the oldest attempt, so that one that keeps failing does not block the others.
    job = min(jobs, key=lambda job: job.attempt)
    runs.rerun_job(project.repo, job)
    return [job]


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
