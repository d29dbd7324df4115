"""Finds out why a job's results are missing, from its other result files and the end of its log."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bot.core.ci.results import Actual, Cause, Result, Why, diagnose
from bot.core.ci.runs import Job
from bot.core.ci.validity import log_digest
from bot.core.errors import BadInput
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout
from bot.core.verdicts.stopped_jobs import (
    Stops,
    checker_stops,
    jobs_with_caught_errors,
    lacks_file,
    mark_not_reached,
    may_be_cut_short,
)
from bot.flows.context import Project
from bot.flows.results.collect import read_once
from bot.flows.snapshots import snapshot
from bot.github import artifacts
from bot.github.errors import Refused, Unavailable

MAX_LOGS = 100
# A cancelled run has dozens of jobs that all stopped for the same reason.
MAX_CANCELLED_LOGS = 12

# The runner marks what ended a step with this. Other lines may tell of errors that the job caught.
_RUNNER_ERROR = "##[error]"
_WORTH_READING = (Why.CANCELLED, Why.TIMED_OUT, Why.NO_ARTIFACT, Why.NO_FILE, Why.EMPTY)


def with_causes(
    project: Project, results: Sequence[Result], checkout: Checkout
) -> tuple[list[Result], Stops]:
    """Adds the most exact cause to each gap. Also returns the findings at which CI's own checker stopped
    jobs.
    """
    results = with_cut_short(project, results, checkout)
    stops = _checker_stops(project, results, checkout)
    results = mark_not_reached(results, stops)
    logs = _logs(project, _jobs_to_read(results), results)

    def explained(result: Result) -> Result:
        cause, log = result.actual.cause, logs.get(result.job)
        if not (cause and log and _needs_log(result)):
            return result
        told = replace(cause, diagnosis=log.diagnosis, log_line=log.log_line)
        return replace(result, actual=Actual(cause=told))

    return list(map(explained, results)), stops


def with_cut_short(project: Project, results: Sequence[Result], checkout: Checkout) -> list[Result]:
    """Marks a failed job's incomplete result as a gap, if its log names a cause. Its rows are kept."""
    suspects = project.compute(may_be_cut_short, project.config, checkout, results)
    logs = _logs(project, list(dict.fromkeys(result.job for result in suspects))[:MAX_LOGS], results)
    causes = {id(r): log for r in suspects if (log := logs.get(r.job)) and log.diagnosis}

    def marked(result: Result) -> Result:
        cause = causes.get(id(result))
        actual = Actual(result.actual.rows, replace(cause, why=Why.CUT_SHORT)) if cause else result.actual
        return replace(result, actual=actual, earlier=tuple(map(marked, result.earlier)))

    return list(map(marked, results) if causes else results)


def _checker_stops(project: Project, results: Sequence[Result], checkout: Checkout) -> Stops:
    """The findings at which CI's own checker stopped each job.

    That checker used the baselines of the tested commit, which may be older than the head.
    """
    stops: dict[Job, list[Finding]] = {}
    for sha in dict.fromkeys(
        result.job.run.sha for result in results if result.job.run and lacks_file(result)
    ):
        of_commit = [result for result in results if result.job.run and result.job.run.sha == sha]
        tested = replace(checkout, head=snapshot(project, sha))
        stops |= project.compute(checker_stops, project.config, tested, of_commit)
    return stops


def _logs(project: Project, jobs: Sequence[Job], results: Sequence[Result]) -> dict[Job, Cause | None]:
    """Why each job ended, according to its log. None if that is unreadable; the gap is still reported."""
    digest, wanted = log_digest(project.config), set(jobs)
    caught = jobs_with_caught_errors(project.config, [result for result in results if result.job in wanted])

    def cause_of(job: Job) -> Cause | None:
        try:
            return read_once(
                project, job, digest, lambda: _read_log(project, job, errors_only=job in caught)
            ).cause
        except (Unavailable, Refused, BadInput):
            return None

    return dict(zip(jobs, project.share.downloads.map(cause_of, jobs), strict=True))


def _jobs_to_read(results: Sequence[Result]) -> list[Job]:
    """The jobs whose logs to read, within the limits.

    Those that ended first are preferred: a job that timed out ends before those cancelled with its run.
    """
    unexplained = dict.fromkeys(result.job for result in results if _needs_log(result))
    jobs = sorted(unexplained, key=lambda job: job.finished_at.timestamp() if job.finished_at else math.inf)
    cancelled = [job for job in jobs if job.conclusion == "cancelled"]
    return [job for job in jobs if job.conclusion != "cancelled"][:MAX_LOGS] + cancelled[:MAX_CANCELLED_LOGS]


def _needs_log(result: Result) -> bool:
    cause = result.cause
    return cause is not None and cause.why in _WORTH_READING


def _read_log(project: Project, job: Job, *, errors_only: bool) -> Actual:
    """Why the job ended, from its log and annotations, in the form in which that is stored."""
    lines = artifacts.log_tail(project.repo, project.bot.storage, job)
    found = diagnose(project.config, [line for line in lines if _RUNNER_ERROR in line or not errors_only])
    # GitHub calls a job that ran out of time cancelled, and says why only in an annotation.
    if job.conclusion != "success" and (found is None or job.conclusion == "cancelled"):
        notes = artifacts.annotations(project.repo, job)
        found = diagnose(project.config, [*notes, *([found[1]] if found else [])])
    return Actual(cause=Cause(Why.NO_FILE, "", *(found or ())))
