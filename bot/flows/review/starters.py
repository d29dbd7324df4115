"""Which `run NAME` command would test a baseline."""

from collections.abc import Collection
from functools import partial
from itertools import islice

from bot.core.ci.runs import Run
from bot.flows.context import Project
from bot.flows.results.collect import jobs_of
from bot.flows.trunk import history
from bot.github import runs

RUNS_TO_ASK = 3


def starters(project: Project, branch: str, paths: Collection[str]) -> dict[str, str]:
    """For each of these baselines that it can, the `run` name of a workflow that feeds it on trunk."""
    found: dict[str, str] = {}
    for name in project.config.run if paths else ():
        key = ("feeds", name, project.settings_digest)
        for path in project.remember(key, partial(_fed_by, project, branch, name)):
            found.setdefault(path, name)
    return {path: name for path, name in found.items() if path in paths}


def _fed_by(project: Project, branch: str, workflow: str) -> frozenset[str]:
    records = project.store.history.newest(project.repo.key, branch, workflow, RUNS_TO_ASK)
    if stored := frozenset(path for record in records for path in history.parts_of(project, record)):
        return stored
    numbers = [number for number, name in history.watched_workflows(project).items() if name == workflow]
    listed = (r for n in numbers for r in runs.latest(project.repo, n, 10, branch=branch, status="completed"))
    on_trunk = islice((run for run in listed if run.is_on(project.repo.name, branch)), RUNS_TO_ASK)
    return next(filter(None, (_fed_in(project, run) for run in on_trunk)), frozenset())


def _fed_in(project: Project, run: Run) -> frozenset[str]:
    jobs = (job for job in jobs_of(project, run) if job.conclusion != "skipped")
    return frozenset(
        feed.baseline for job in jobs for feed in project.feeds(job.name) if not feed.misdirected
    )
