"""Why a job left no results, from the files before the missing one and from the end of its log."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bot.core.ci.results import Actual, Cause, Result, Why, diagnose
from bot.core.ci.runs import Job
from bot.core.ci.validity import log_digest
from bot.core.errors import BadInput
from bot.core.verdicts.judge_commit import mark_not_reached
from bot.flows.context import Project
from bot.flows.snapshots import snapshot
from bot.github import artifacts
from bot.github.downloads import Absent
from bot.github.errors import Refused, Unavailable
from bot.store.results import Saved

MAX_LOGS = 100
# A cancelled run leaves dozens of jobs with one story between them.
MAX_CANCELLED_LOGS = 12

_WORTH_READING = (Why.CANCELLED, Why.TIMED_OUT, Why.NO_ARTIFACT, Why.NO_FILE, Why.EMPTY)


def with_causes(project: Project, results: Sequence[Result]) -> list[Result]:
    results = _with_not_reached(project, results)
    jobs = _jobs_to_read(results)
    digest = log_digest(project.config)
    saved = {} if project.afresh else project.store.results.load(project.repo.key, [job.id for job in jobs])
    unread = [job for job in jobs if (job.id, digest) not in saved]
    read = zip(unread, project.bot.pool.map(lambda job: _read_log(project, job), unread), strict=True)
    fresh = {(job.id, digest): Saved(Actual(cause=cause), final=True) for job, cause in read if cause}
    project.store.results.save(project.repo.key, fresh)
    saved |= fresh

    def explained(result: Result) -> Result:
        cause, log = result.actual.cause, saved.get((result.job.id, digest))
        if not (cause and log and log.actual.cause and _needs_log(result)):
            return result
        told = replace(cause, diagnosis=log.actual.cause.diagnosis, log_line=log.actual.cause.log_line)
        return replace(result, actual=Actual(cause=told))

    return list(map(explained, results))


def _jobs_to_read(results: Sequence[Result]) -> list[Job]:
    """The first to end: a job that timed out ends before those that were cancelled with its run."""
    silent = dict.fromkeys(result.job for result in results if _needs_log(result))
    jobs = sorted(silent, key=lambda job: job.finished_at.timestamp() if job.finished_at else math.inf)
    cancelled = [job for job in jobs if job.conclusion == "cancelled"]
    return [job for job in jobs if job.conclusion != "cancelled"][:MAX_LOGS] + cancelled[:MAX_CANCELLED_LOGS]


def _needs_log(result: Result) -> bool:
    cause = result.actual.cause
    return cause is not None and cause.why in _WORTH_READING


def _with_not_reached(project: Project, results: Sequence[Result]) -> list[Result]:
    """CI's checker saw the files of the tested commit, which may be older than the head."""
    marked = list(results)
    lacking = (r for r in results if r.actual.cause and r.actual.cause.why is Why.NO_FILE)
    for sha in dict.fromkeys(result.job.run.sha for result in lacking if result.job.run):
        indexes = [i for i, result in enumerate(results) if result.job.run and result.job.run.sha == sha]
        of_commit = mark_not_reached(project.config, snapshot(project, sha), [results[i] for i in indexes])
        for index, result in zip(indexes, of_commit, strict=True):
            marked[index] = result
    return marked


def _read_log(project: Project, job: Job) -> Cause | None:
    """None if the log is out of reach just now. The gap is reported all the same."""
    try:
        found = diagnose(project.config, artifacts.log_tail(project.repo, project.bot.storage, job))
        # GitHub calls a job that ran out of time cancelled, and says why only in a note.
        if job.conclusion != "success" and (found is None or job.conclusion == "cancelled"):
            notes = artifacts.annotations(project.repo, job)
            found = diagnose(project.config, [*notes, *([found[1]] if found else [])])
    except (Unavailable, Refused, Absent, BadInput):
        return None
    return Cause(Why.NO_FILE, "", *(found or ()))
