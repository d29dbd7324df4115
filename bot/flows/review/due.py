"""Finds out what a workflow's runs lack, from the jobs that it has on trunk."""

from collections.abc import Sequence

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.runs import BROKEN, Job
from bot.core.review.due import (
    COMMITS_TO_ASK,
    Due,
    is_named_for,
    missing_files,
    missing_jobs,
    not_skipped,
    owns_every_baseline,
    still_expected,
)
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.flows.results.other_jobs import job_names, uploads_of
from bot.flows.review.trunk_search import TrunkSearch, TrunkSearches


def dues_of(
    project: Project, searches: TrunkSearches, workflows: Sequence[WorkflowState], files: Files
) -> dict[str, Due]:
    """What each workflow lacks, once it has ended or may only have unrelated jobs left to finish."""
    jobs = [job for state in workflows for job in state.jobs]
    return {
        state.run.workflow: _due(project, searches.under(state.run), state, jobs, files)
        for state in workflows
        if not state.running
        or (project.config.is_shared(state.run.workflow) and all(job.conclusion for job in state.jobs))
    }


def _due(
    project: Project, search: TrunkSearch | None, state: WorkflowState, jobs: Sequence[Job], files: Files
) -> Due:
    """`jobs` are those of all workflows. Without a search, trunk is unknown."""
    on_trunk, beside = _trunks_jobs(search, state) if search else ([], {})
    is_only_workflow = owns_every_baseline(project.config, state.run.workflow)
    missing = still_expected(missing_jobs((job.name for job in state.jobs), on_trunk, project.feeds), files)
    # Trunk's nearest runs may lack a baseline too, as when labels choose the jobs or a rename has merged.
    fed = [feed for job in jobs for feed in project.feeds(job.name)]
    unfed = missing_files(project.config, [*fed, *(each.feed for each in missing)], files)

    # Uploads cost requests, so they are read only for a baseline that is surely this workflow's.
    own_unfed = unfed if is_only_workflow else []
    new_jobs = [job for job in state.unmatched if job.name not in beside]
    uploads = uploads_of(project, new_jobs) if missing or own_unfed else []
    # A job that trunk has too can only be one that trunk has lost.
    lost = not_skipped([*missing, *own_unfed], state)
    old_jobs = [
        j for j in state.unmatched if j.name in beside and any(m.name not in beside[j.name] for m in lost)
    ]
    uploads += uploads_of(project, old_jobs, lambda name: any(is_named_for(each, name) for each in lost))
    return Due([*missing, *unfed], bool(on_trunk), beside, uploads)


def _trunks_jobs(search: TrunkSearch, state: WorkflowState) -> tuple[list[set[str]], dict[str, set[str]]]:
    """The benchmark jobs of trunk's nearest commits, and `Due.beside`."""
    on_trunk: list[set[str]] = []
    beside: dict[str, set[str]] = {}
    new_jobs, saw_a_sound_run = {job.name for job in state.unmatched}, False
    for asked, of_commit in enumerate(search.nearest([state.run.workflow_id], state.run.workflow), 1):
        finished = [run for run in of_commit if run.conclusion != "cancelled"]
        names = search.benchmark_jobs(finished)
        if new_jobs and asked <= COMMITS_TO_ASK:
            beside |= dict.fromkeys(new_jobs & job_names(search.project, finished), names)
            new_jobs -= beside.keys()
        if names:
            on_trunk.append(names)
            saw_a_sound_run |= any(run.conclusion not in BROKEN for run in finished)
        # A broken run on trunk may lack the same jobs as this one.
        asks_on = (state.failures and not saw_a_sound_run) or (
            (state.failures or new_jobs) and asked < COMMITS_TO_ASK
        )
        if on_trunk and not asks_on:
            break
    return on_trunk, beside
