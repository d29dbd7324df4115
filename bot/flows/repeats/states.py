"""Reads the present state of the runs that may be started again."""

from collections.abc import Iterable
from dataclasses import replace

from bot.core.ci.runs import Run
from bot.core.repeats.plan import RunState, run_to_repeat
from bot.core.repeats.requests import Request
from bot.core.repeats.workflow_files import Scope, WorkflowFile, read_workflow, rivals_of, scope_for
from bot.core.review.review import Review
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.github import files, runs

# Unfinished runs are among the newest.
LISTED_RUNS = 100


def states_of(project: Project, review: Review, requests: Iterable[Request]) -> dict[int, RunState]:
    """The requests' runs by id, without their rivals. Only trunk's runs cost requests."""
    listed = {run.id: run for of_commit in review.runs.values() for run in of_commit}
    states = {}
    for number in dict.fromkeys(run.id for run in map(run_to_repeat, requests) if run):
        if run := listed.get(number) or runs.get(project.repo, number):
            states[number] = RunState(run, jobs_of(project, run) if run.conclusion else ())
    return states


def with_rivals(project: Project, state: RunState) -> RunState:
    """Adds what starting the run could harm."""
    file = workflow_file(project, state.run.path, state.run.sha)
    return replace(state, rivals=rivals(project, state.run, file), deploys=file.deploys)


def rivals(project: Project, run: Run, file: WorkflowFile) -> list[Run]:
    """The unfinished runs that starting this one could cancel."""
    scope = scope_for(run, file)
    if scope is Scope.REPOSITORY:
        listed = runs.latest(project.repo, None, LISTED_RUNS)
    else:
        listed = runs.latest(project.repo, run.workflow_id, LISTED_RUNS, branch=run.branch)
    return rivals_of(run, scope, (other for other in listed if project.config.watches(other.workflow)))


def workflow_file(project: Project, path: str, sha: str) -> WorkflowFile:
    def ask() -> WorkflowFile:
        return project.compute(read_workflow, files.read_one(project.repo, sha, path))

    return project.remember(("workflow file", path, sha), ask)
