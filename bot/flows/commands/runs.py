"""`rerun` and `run NAME`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from bot.core.assessment import Assessment
from bot.core.pulls import Pull, runs_for
from bot.core.results import Why
from bot.core.runs import BROKEN, Job, Run
from bot.flows.assess import assess
from bot.flows.collect import jobs_of
from bot.flows.commands.order import Order
from bot.flows.context import Project
from bot.flows.lineage import lineage_of
from bot.github import pulls, runs
from bot.github.errors import Refused
from bot.report import replies


def rerun(order: Order, pull: Pull) -> str:
    project, asked_at = order.project, order.comment.created_at
    assessment = assess(project, pull)
    wanted = _jobs_to_repeat(assessment)
    started: list[Job] = []
    refused: list[tuple[Job, str]] = []
    for run in dict.fromkeys([*wanted, *_runs_behind(project, pull)]):
        jobs, reason = wanted.get(run, []), replies.RUN_IS_GOING
        # An earlier try at this command may have started it, and lost the answer.
        if _restarted_since(run, asked_at):
            started += [job for job in jobs_of(project, run) if job.attempt == run.attempt]
        elif jobs and run.conclusion:
            try:
                started += _start(project, run, jobs)
            except Refused as error:
                if error.permission and "running" not in error.reason:
                    raise
                reason = error.reason
        refused += [(job, reason) for job in jobs if job not in started]
    return replies.reran(started, refused) or replies.NOTHING_TO_RERUN


def _runs_behind(project: Project, pull: Pull) -> list[Run]:
    """Also the earlier commits' runs, which a repeat on the head hides while they are going."""
    commits = lineage_of(project, pull).commits
    return [
        run for c in commits for run in runs_for(project.config, pull, runs.of_commit(project.repo, c.sha))
    ]


def _start(project: Project, run: Run, jobs: Sequence[Job]) -> Sequence[Job]:
    """One request: GitHub refuses a second while the first one's jobs run."""
    if together := _failed_among(jobs, jobs_of(project, run)):
        runs.rerun_failed_jobs(project.repo, run)
        return together
    runs.rerun_job(project.repo, jobs[0])
    return jobs[:1]


def _failed_among(wanted: Sequence[Job], listed: Sequence[Job]) -> Sequence[Job]:
    """The wanted jobs that "re-run failed jobs" starts, or none if it would start others too."""
    if not all(job.listed_id for job in wanted):
        return wanted  # The run itself is what broke.
    failed = {job.name for job in listed if job.conclusion in BROKEN}
    starts_others = failed - {job.name for job in wanted}
    return [] if starts_others else [job for job in wanted if job.name in failed]


def _restarted_since(run: Run, time: datetime) -> bool:
    return run.attempt > 1 and run.started_at is not None and run.started_at >= time


def _jobs_to_repeat(assessment: Assessment) -> dict[Run, list[Job]]:
    judgement = assessment.judgement
    jobs = [gap.job for gap in judgement.gaps if gap.cause.why not in (Why.NOT_REACHED, Why.MISDIRECTED)]
    for finding in (finding for finding in judgement.findings if finding.blocks):
        sets = {reading.result.set_id for reading in finding.readings}
        # No shard has a lost row, so any of them may have lost it.
        shards = [r for r in judgement.results if finding.absent and r.set_id in sets]
        jobs += [result.job for result in shards or [reading.result for reading in finding.readings]]
    by_run: dict[Run, list[Job]] = defaultdict(list)
    for job in dict.fromkeys(jobs):
        if job.run:
            by_run[job.run].append(job)
    return by_run


def run(order: Order, pull: Pull) -> str:
    repo, (name,) = order.project.repo, order.invocation.arguments
    starter = order.project.config.run.get(name)
    if starter is None:
        return replies.unknown_workflow(name, list(order.project.config.run))
    if starter.label:
        if starter.label not in pull.labels:
            pulls.add_label(repo, pull, starter.label)
        return replies.labelled(name, starter.label, already=starter.label in pull.labels)
    if pull.head_repo != repo.name:
        return replies.cannot_dispatch(name)
    # An earlier try may have dispatched it, and lost the answer.
    since = runs.between(order.comment.created_at)
    if not runs.latest(
        repo, starter.dispatch, 1, event="workflow_dispatch", branch=pull.branch, created=since
    ):
        runs.dispatch(repo, starter.dispatch or "", pull.branch)
    return replies.dispatched(name, pull.branch)
