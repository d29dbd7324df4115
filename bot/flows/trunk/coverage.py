"""Which baselines each workflow feeds, according to its newest runs on the default branch."""

from functools import partial

from bot.core.ci.runs import Run
from bot.core.config.feeds import files_fed
from bot.core.review.due import LISTED_RUNS_TO_ASK, STORED_RUNS_TO_ASK
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.trunk import history
from bot.flows.trunk.own_runs import trunk_runs
from bot.github import runs


def fed_by(project: Project, workflow: str) -> frozenset[str] | None:
    """The files that this workflow's jobs are compared with. None if its runs do not tell."""
    return project.remember(("feeds", workflow, project.settings_digest), partial(_ask, project, workflow))


def fed_on_trunk(project: Project) -> frozenset[str] | None:
    """The files that any job is compared with. None if that is unknown for a watched workflow."""
    fed: frozenset[str] = frozenset()
    for workflow in set(history.watched_workflows(project).values()):
        own = fed_by(project, workflow)
        if own is None:
            return None
        fed |= own
    return fed or None


def _ask(project: Project, workflow: str) -> frozenset[str] | None:
    """A run that passed settles it. In one that failed, a broken build may have kept jobs from starting."""
    branch = project.default_branch
    stored = project.store.history.newest(project.repo.key, branch, workflow, STORED_RUNS_TO_ASK)
    fed = _files_of(project, {source.job for record in stored for source, _ in record.actuals})
    has_passed = any(record.run.conclusion == "success" and record.actuals for record in stored)
    if fed and (has_passed or len(stored) >= LISTED_RUNS_TO_ASK):
        return fed
    for run in _listed(project, workflow):
        own = _files_of(project, {job.name for job in jobs_of(project, run) if job.conclusion != "skipped"})
        fed |= own
        has_passed |= run.conclusion == "success"
        if own and run.conclusion == "success":
            break
    return fed if fed or has_passed else None


def _listed(project: Project, workflow: str) -> list[Run]:
    repo, branch = project.repo, project.default_branch
    numbers = [number for number, name in history.watched_workflows(project).items() if name == workflow]
    listed = (r for n in numbers for r in runs.latest(repo, n, 10, branch=branch, status="completed"))
    return trunk_runs(project, listed, branch)[:LISTED_RUNS_TO_ASK]


def _files_of(project: Project, jobs: set[str]) -> frozenset[str]:
    return files_fed(project.config, (feed for name in jobs for feed in project.feeds(name)))
