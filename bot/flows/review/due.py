"""Finds out what a workflow's runs lack, from the jobs that it has on trunk."""

from collections.abc import Iterable, Sequence
from functools import partial

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.results import run_values
from bot.core.ci.runs import BROKEN, Job, Run
from bot.core.config.templates import match_end
from bot.core.errors import BadInput
from bot.core.review.due import (
    Due,
    Upload,
    missing_files,
    missing_jobs,
    owns_every_baseline,
    still_expected,
)
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.review.trunk_search import TrunkSearch, TrunkSearches
from bot.github import artifacts
from bot.github.archives import unpacked
from bot.github.artifacts import Artifact
from bot.github.downloads import Absent
from bot.github.errors import Refused

# Trunk's commits can run different jobs, so this many are asked when something here needs explaining.
COMMITS_TO_ASK = 5
MAX_OPENED_ARTIFACTS = 10


def dues_of(
    project: Project, searches: TrunkSearches | None, workflows: Sequence[WorkflowState], files: Files
) -> dict[str, Due]:
    """What each workflow lacks, once it has ended or may only have unrelated jobs left to finish."""
    jobs = [job for state in workflows for job in state.jobs]
    return {
        state.run.workflow: _due(project, searches.under(state.run) if searches else None, state, jobs, files)
        for state in workflows
        if not state.running
        or (project.config.is_shared(state.run.workflow) and all(job.conclusion for job in state.jobs))
    }


def _due(
    project: Project, search: TrunkSearch | None, state: WorkflowState, jobs: Sequence[Job], files: Files
) -> Due:
    """`jobs` are those of all workflows. Without a search, trunk is unknown."""
    on_trunk, new_jobs = _trunks_jobs(search, state) if search else ([], list(state.unmatched))
    is_only_workflow = owns_every_baseline(project.config, state.run.workflow)
    missing = still_expected(missing_jobs((job.name for job in state.jobs), on_trunk, project.feeds), files)
    # Trunk's nearest runs may have left a baseline out too, as when labels choose the jobs.
    if is_only_workflow or not on_trunk:
        fed = [feed for job in jobs for feed in project.feeds(job.name)]
        missing += missing_files(project.config, [*fed, *(each.feed for each in missing)], files)
    is_known = bool(on_trunk) or is_only_workflow
    uploads = uploads_of(project, new_jobs) if missing and is_known else []
    return Due(missing, bool(on_trunk), new_jobs, uploads)


def _trunks_jobs(search: TrunkSearch, state: WorkflowState) -> tuple[list[set[str]], list[Job]]:
    """The benchmark jobs of trunk's nearest commits, and the other jobs here that trunk does not have."""
    on_trunk: list[set[str]] = []
    new_jobs, saw_a_sound_run = list(state.unmatched), False
    for asked, of_commit in enumerate(search.nearest([state.run.workflow_id], state.run.workflow), 1):
        finished = [run for run in of_commit if run.conclusion != "cancelled"]
        if new_jobs and asked <= COMMITS_TO_ASK:
            known = job_names(search.project, finished)
            new_jobs = [job for job in new_jobs if job.name not in known]
        if names := search.benchmark_jobs(finished):
            on_trunk.append(names)
            saw_a_sound_run |= any(run.conclusion not in BROKEN for run in finished)
        # A broken run on trunk may lack the same jobs as this one.
        asks_on = (state.failures and not saw_a_sound_run) or (
            (state.failures or new_jobs) and asked < COMMITS_TO_ASK
        )
        if on_trunk and not asks_on:
            break
    return on_trunk, new_jobs


def job_names(project: Project, runs: Iterable[Run]) -> set[str]:
    """The names of all jobs of these runs."""
    return {job.name for job in listed_jobs(project, runs)}


def listed_jobs(project: Project, runs: Iterable[Run]) -> list[Job]:
    """All jobs of these runs. A stored run may since have been deleted on GitHub."""
    jobs = []
    for run in runs:
        try:
            jobs += jobs_of(project, run)
        except Refused as error:
            if error.status != 404:
                raise
    return jobs


def uploads_of(project: Project, jobs: Sequence[Job]) -> list[Upload]:
    """The artifacts that were made while one of these jobs ran, and that are no benchmark job's."""
    found: list[tuple[Artifact, list[Job]]] = []
    for run in dict.fromkeys(job.run for job in jobs if job.run):
        listed = project.remember(
            ("artifacts", run), partial(artifacts.of_run, project.repo, run), partial(_has_ended, run)
        )
        for artifact in listed:
            makers = [job for job in jobs if job.run == run and _ran_at(job, artifact)]
            if makers and not _is_claimed(project, run, artifact):
                found.append((artifact, makers))
    # Results are small beside a build's output.
    found.sort(key=lambda each: each[0].size)
    return [
        Upload(job, artifact.name, names)
        for artifact, makers in found[:MAX_OPENED_ARTIFACTS]
        for names in [project.remember(("members", artifact.id), partial(_members, project, artifact))]
        for job in makers
    ]


def _has_ended(run: Run, listed: object) -> bool:
    return run.conclusion is not None


def _ran_at(job: Job, artifact: Artifact) -> bool:
    return bool(
        job.started_at and job.finished_at and job.started_at <= artifact.created_at <= job.finished_at
    )


def _is_claimed(project: Project, run: Run, artifact: Artifact) -> bool:
    executions = (each for job in jobs_of(project, run) for each in (job, *job.earlier))
    return any(
        match_end(feed.benchmark.artifact, artifact.name, run_values(feed, job, project.repo.name))
        is not None
        for job in executions
        for feed in project.feeds(job.name)
        if feed.benchmark.artifact and job.conclusion != "skipped"
    )


def _members(project: Project, artifact: Artifact) -> Sequence[str]:
    """Only the zip's list of names is read. One that cannot be opened may be a bare file."""
    link = artifacts.link_to(project.repo, project.bot.storage, artifact)
    if link is None:
        return []
    try:
        with unpacked(link, lambda path: False, project.share.large_inputs) as contents:
            return list(contents.names)
    except (Absent, BadInput):
        return [artifact.name]
