"""`rerun` and `run NAME`."""

from collections import defaultdict
from datetime import datetime

from bot.core.assessment import Assessment
from bot.core.pulls import Pull
from bot.core.results import Why
from bot.core.runs import BROKEN, Job, Run
from bot.flows.assess import assess
from bot.flows.collect import jobs_of
from bot.flows.commands.order import Order
from bot.github import pulls, runs
from bot.github.errors import Refused
from bot.report import replies


def rerun(order: Order, pull: Pull) -> str:
    project, asked_at = order.project, order.comment.created_at
    assessment = assess(project, pull)
    # An earlier try at this command may have started them, and lost the answer.
    started = [
        job
        for run in dict.fromkeys(standing.run for standing in assessment.standings)
        if _restarted_since(run, asked_at)
        for job in jobs_of(project, run)
        if job.attempt == run.attempt
    ]
    refused: list[tuple[Job, str]] = []
    for run, jobs in _jobs_to_repeat(assessment).items():
        if _restarted_since(run, asked_at) and not run.conclusion:
            refused += [(job, replies.RUN_IS_GOING) for job in jobs if job not in started]
            continue
        failed = {job.name for job in jobs_of(project, run) if job.conclusion in BROKEN}
        # One request for all, where that starts nothing else: GitHub refuses a second while the first runs.
        together = failed == {job.name for job in jobs} or not all(job.listed_id for job in jobs)
        for batch in [jobs] if together else [[job] for job in jobs]:
            try:
                if together:
                    runs.rerun_failed_jobs(project.repo, run)
                else:
                    runs.rerun_job(project.repo, batch[0])
                started += batch
            except Refused as error:
                if error.permission and "running" not in error.reason:
                    raise
                refused += [(job, error.reason) for job in batch]
    return replies.reran(list(dict.fromkeys(started)), refused) or replies.NOTHING_TO_RERUN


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
