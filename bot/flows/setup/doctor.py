"""Tries a config on the latest runs. It writes nothing to GitHub, and uses no stored results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.core.ci.results import Actual, Cause, Why
from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed
from bot.core.setup.doctor import Access, DoctorReport, Trace, Tried
from bot.core.setup.sheets import Sheet
from bot.core.verdicts.baselines import Files
from bot.flows.configs import read_config
from bot.flows.context import Context, Project
from bot.flows.results.collect import jobs_of
from bot.flows.results.fetch import Fetcher, artifacts_of
from bot.flows.setup.sample import files_at, finished_runs, link_if_small
from bot.github import runs
from bot.github.artifacts import Artifact, newest_of_each_name
from bot.github.downloads import Link
from bot.github.errors import Refused
from bot.github.login import AppLogin

# Limits the artifacts opened that no config entry names, since each costs a request.
MAX_OTHER_ARTIFACTS = 25

Places = dict[str, Callable[[], Link | None]]


def run_doctor(project: Project, files: Files) -> DoctorReport:
    """Checks the login's permissions, and tries the config on each watched workflow's latest run."""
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
    """Tries the config on the latest run that has a benchmark job, or else on the latest run."""

    def feeding(jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if job.conclusion != "skipped" and project.feeds(job.name)]

    recent = finished_runs(project, workflow)
    if not recent:
        return None
    run = next((run for run in recent if feeding(jobs_of(project, run))), recent[0])
    fetcher, jobs = Fetcher(project), jobs_of(project, run)
    of_jobs = project.share.downloads.map(lambda job: _traces(fetcher, job), feeding(jobs))
    traces = [trace for of_job in of_jobs for trace in of_job]
    uploads = newest_of_each_name(artifacts_of(project, run))
    return Tried(run, jobs, [each.name for each in uploads], traces, _sheets(fetcher, uploads, traces))


def _sheets(fetcher: Fetcher, uploads: list[Artifact], traces: list[Trace]) -> dict[str, list[Sheet]]:
    """Reads the run's files as `init` does, since the bot itself keeps only the columns that it compares."""
    project = fetcher.project
    places: Places = {}
    for trace in (trace for trace in traces if not trace.feed.misdirected):
        places |= _places(fetcher, trace.job, trace.feed)
    others = [artifact for artifact in uploads if artifact.name not in places]
    places |= {other.name: partial(link_if_small, project, other) for other in others[:MAX_OTHER_ARTIFACTS]}
    found = project.share.downloads.map(partial(files_at, project), places.values())
    return {place: list(files.sheets) for place, files in zip(places, found, strict=True)}


def _places(fetcher: Fetcher, job: Job, feed: Feed) -> Places:
    project, artifacts = fetcher.project, fetcher.in_artifacts(job, feed)
    places: Places = {artifact.name: partial(link_if_small, project, artifact) for artifact in artifacts}
    for url in fetcher.in_bucket(job, feed):
        places[url.partition("?")[0]] = partial(project.bot.storage.public, url)
    return places


def _traces(fetcher: Fetcher, job: Job) -> list[Trace]:
    feeds = fetcher.project.feeds(job.name)
    return [
        Trace(job, feed, Actual(cause=Cause(Why.MISDIRECTED, feed.baseline)))
        if feed.misdirected
        else Trace(
            job, feed, found.actual, found.place, found.names, found.files, list(_places(fetcher, job, feed))
        )
        for feed, found in zip(feeds, fetcher.fetch(job, feeds), strict=True)
    ]
