"""The jobs of a run that match no config entry, and what they uploaded. One may be a renamed benchmark."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from bot.core.ci.results import run_values
from bot.core.ci.runs import Job, Run
from bot.core.config.templates import match_end
from bot.core.errors import BadInput
from bot.core.review.due import Upload
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.results.fetch import artifacts_of, read_files
from bot.github.artifacts import Artifact, newest_of_each_name
from bot.github.downloads import Absent
from bot.github.errors import Refused

MAX_OPENED_ARTIFACTS = 10


def job_names(project: Project, runs: Iterable[Run]) -> set[str]:
    """The names of all jobs of these runs."""
    return {job.name for job in listed_jobs(project, runs)}


def listed_jobs(project: Project, runs: Iterable[Run]) -> list[Job]:
    """All jobs of these runs. A stored run that GitHub has since deleted is skipped."""
    jobs = []
    for run in runs:
        try:
            jobs += jobs_of(project, run)
        except Refused as error:
            if error.status != 404:
                raise
    return jobs


def uploads_of(
    project: Project, jobs: Sequence[Job], wanted: Callable[[str], bool] = lambda name: True
) -> list[Upload]:
    """The artifacts that were made while one of these jobs ran, except those of benchmark jobs."""
    found: list[tuple[Artifact, list[Job]]] = []
    for run in dict.fromkeys(job.run for job in jobs if job.run):
        for artifact in newest_of_each_name(artifacts_of(project, run)):
            makers = [job for job in jobs if job.run == run and _ran_at(job, artifact)]
            if makers and wanted(artifact.name) and not _is_claimed(project, run, artifact):
                found.append((artifact, makers))
    # Open the smallest first: results are much smaller than a build's output.
    found.sort(key=lambda each: each[0].size)
    return [
        Upload(job, artifact.name, names)
        for artifact, makers in found[:MAX_OPENED_ARTIFACTS]
        for names in [project.remember(("members", artifact.id), partial(_members, project, artifact))]
        for job in makers
    ]


def _ran_at(job: Job, artifact: Artifact) -> bool:
    return bool(
        job.started_at and job.finished_at and job.started_at <= artifact.created_at <= job.finished_at
    )


def _is_claimed(project: Project, run: Run, artifact: Artifact) -> bool:
    executions = (each for job in jobs_of(project, run) for each in job.executions)
    return any(
        match_end(feed.benchmark.artifact, artifact.name, run_values(feed, job, project.repo.name))
        is not None
        for job in executions
        for feed in project.feeds(job.name)
        if feed.benchmark.artifact and job.conclusion != "skipped"
    )


def _members(project: Project, artifact: Artifact) -> Sequence[str]:
    """The file names in the artifact's zip. If it cannot be opened, it may be one plain file of that name."""
    try:
        return read_files(project, artifact, lambda path: False, lambda contents: contents.names)
    except Absent:
        return []
    except BadInput:
        return [artifact.name]
