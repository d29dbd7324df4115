"""Finds out what a workflow's runs lack, from the jobs that it has on trunk."""

from collections.abc import Sequence

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.runs import BROKEN, Job
from bot.core.review.due import (
    Due,
    missing_files,
    missing_jobs,
    owns_every_baseline,
    still_expected,
)
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.flows.results.other_jobs import job_names, uploads_of
from bot.flows.review.trunk_search import TrunkSearch, TrunkSearches

# Trunk's commits can run different jobs, so this many are asked when something here needs explaining.
COMMITS_TO_ASK = 5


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
