"""A config tried on the latest runs. Nothing is written, and nothing is taken from the store."""

from dataclasses import replace

from bot.core.ci.results import Actual, Cause, Why
from bot.core.ci.runs import Job
from bot.core.setup.doctor import Access, DoctorReport, Trace, Tried
from bot.core.verdicts.baselines import Files
from bot.flows.configs import read_config
from bot.flows.context import Context, Project
from bot.flows.results.collect import jobs_of
from bot.flows.results.fetch import Fetcher
from bot.flows.setup.sample import finished_runs
from bot.github import runs
from bot.github.errors import Refused
from bot.github.login import AppLogin


def run_doctor(project: Project, files: Files) -> DoctorReport:
    access = _access(project)
    report = DoctorReport(project.config, files, access)
    if "contents" not in access.unreadable:
        live = read_config(project)
        report = replace(report, is_live=live == project.config)
    if "actions" in access.unreadable:
        return report
    workflows = runs.workflows(project.repo)
    watched = {name: number for number, name in workflows.items() if project.config.watches(name)}
    tried = {name: _try_latest(project, number) for name, number in watched.items()}
    return replace(report, workflows=list(workflows.values()), tried=tried)


def _access(context: Context) -> Access:
    repo, login = context.repo, context.bot.login
    reads = {
        "actions": "actions/workflows",
        "checks": f"commits/{context.default_branch}/check-runs",
        "contents": "commits",
        "issues": "issues",
        "pull_requests": "pulls",
    }
    unreadable = []
    for permission, path in reads.items():
        try:
            repo.get(path, per_page=1)
        except Refused as error:
            unreadable += [permission] if error.status in (403, 404) else []
    if isinstance(login, AppLogin):
        return Access(unreadable, login.app.get(repo.url("installation")).body["permissions"])
    # For a job's token GitHub reports a role too, which says nothing about what the token may do.
    role = {} if context.user.endswith("[bot]") else repo.client.get(f"/repos/{repo.name}").body
    return Access(unreadable, can_push=role.get("permissions", {}).get("push"))


def _try_latest(project: Project, workflow: int) -> Tried | None:
    """The latest run that got as far as a benchmark job, or else the latest."""

    def feeding(jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if job.conclusion != "skipped" and project.feeds(job.name)]

    recent = finished_runs(project, workflow)
    if not recent:
        return None
    run = next((run for run in recent if feeding(jobs_of(project, run))), recent[0])
    fetcher, jobs = Fetcher(project), jobs_of(project, run)
    traces = project.bot.pool.map(lambda job: _traces(fetcher, job), feeding(jobs))
    names = [artifact.name for artifact in fetcher.artifacts(run)]
    return Tried(run, jobs, names, [trace for of_job in traces for trace in of_job])


def _traces(fetcher: Fetcher, job: Job) -> list[Trace]:
    feeds = fetcher.project.feeds(job.name)
    return [
        Trace(job, feed, Actual(cause=Cause(Why.MISDIRECTED, feed.baseline)))
        if feed.misdirected
        else Trace(job, feed, found.actual, found.place, found.names, found.files)
        for feed, found in zip(feeds, fetcher.fetch(job, feeds), strict=True)
    ]
