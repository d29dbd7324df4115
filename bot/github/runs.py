"""Workflows, their runs and their jobs."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from itertools import islice
from threading import Lock
from typing import Any

from cachetools import TTLCache, cached
from pydantic import AliasPath, BaseModel, Field

from bot.core.ci.runs import Job, Run
from bot.github.errors import Unavailable
from bot.github.repo import Repo, timestamp


class _RunPull(BaseModel):
    number: int
    base_repo: int | None = Field(None, validation_alias=AliasPath("base", "repo", "id"))


class _Run(BaseModel):
    id: int
    name: str | None = None
    display_title: str | None = None
    workflow_id: int
    path: str = ""
    head_sha: str
    head_branch: str | None = None
    head_repo: str = Field("", validation_alias=AliasPath("head_repository", "full_name"))
    repo_id: int | None = Field(None, validation_alias=AliasPath("repository", "id"))
    event: str
    started_by: str = Field("", validation_alias=AliasPath("triggering_actor", "login"))
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    created_at: datetime
    run_started_at: datetime | None = None
    html_url: str
    pull_requests: list[_RunPull | None] | None = None


class _Job(BaseModel):
    id: int
    name: str
    run_attempt: int = 1
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    runner_name: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    labels: list[str] | None = None
    steps: list[Any] | None = None

    @property
    def is_a_check(self) -> bool:
        """Whether this is a check run, not a job. GitHub lists those that a job's token made among jobs."""
        if self.steps or self.runner_name:
            return False
        # A real job lacks both only while it waits, if it was stopped first, or if it got no runner.
        never_started = self.status != "in_progress" and self.conclusion in (None, "skipped", "cancelled")
        return not (never_started or (self.conclusion == "failure" and self.labels))


def parse_run(payload: Any, workflow_name: Callable[[int], str | None]) -> Run:
    run = _Run.model_validate(payload)
    # With `run-name:`, GitHub puts each run's own title where its workflow's name would be.
    name = workflow_name(run.workflow_id) if run.display_title in (run.name, None) else None
    return Run(
        id=run.id,
        workflow=name or run.name or "",
        sha=run.head_sha,
        created_at=run.created_at,
        url=run.html_url,
        workflow_id=run.workflow_id,
        event=run.event,
        branch=run.head_branch or "",
        head_repo=run.head_repo,
        attempt=run.run_attempt,
        started_at=run.run_started_at,
        conclusion=run.conclusion if run.status == "completed" else None,
        # The list also holds other repositories' pull requests that come from this branch.
        pulls=tuple(p.number for p in run.pull_requests or () if p and p.base_repo in (None, run.repo_id)),
        restarted_by=run.started_by if run.run_attempt > 1 else "",
        title=run.display_title or run.name or "",
        path=run.path.partition("@")[0],
    )


@cached(TTLCache(4_096, 3_600), key=lambda repo, number: (repo.client, repo.name, number), lock=Lock())
def _workflow_name(repo: Repo, number: int) -> str | None:
    found = repo.find(f"actions/workflows/{number}")
    return found["name"] if found else None


def _run(repo: Repo, payload: Any) -> Run:
    return parse_run(payload, partial(_workflow_name, repo))


def get(repo: Repo, run_id: int) -> Run | None:
    found = repo.find(f"actions/runs/{run_id}")
    return _run(repo, found) if found else None


def of_commit(repo: Repo, sha: str) -> list[Run]:
    return [_run(repo, each) for each in repo.pages("actions/runs", "workflow_runs", head_sha=sha)]


def latest(repo: Repo, workflow: int | str | None, most: int, **filters: str) -> list[Run]:
    """Lists runs, newest first: of one workflow, by its id or file name, or of all."""
    path = f"actions/workflows/{workflow}/runs" if workflow else "actions/runs"
    listed = repo.pages(path, "workflow_runs", per_page=min(most, 100), **filters)
    return [_run(repo, each) for each in islice(listed, most)]


def between(start: datetime, end: datetime | None = None) -> str:
    """A value for the filter `created`."""
    return f"{timestamp(start)}..{timestamp(end)}" if end else f">={timestamp(start)}"


def workflows(repo: Repo) -> dict[int, str]:
    return {each["id"]: each["name"] for each in repo.pages("actions/workflows", "workflows")}


def jobs(repo: Repo, run: Run) -> list[Job]:
    """The jobs of every attempt."""
    path = f"actions/runs/{run.id}/jobs"
    try:
        listed = list(repo.pages(path, "jobs", filter="all"))
    except Unavailable:
        # For some large runs a page of 100 fails every time.
        listed = list(repo.pages(path, "jobs", filter="all", per_page=30))
    return [
        Job(
            name=job.name,
            run=run,
            id=job.id,
            attempt=job.run_attempt,
            url=job.html_url or run.url,
            runner=job.runner_name or "",
            conclusion=job.conclusion if job.status == "completed" else None,
            started_at=job.started_at,
            finished_at=job.completed_at,
        )
        # A job that is created between two pages shifts the listing.
        for job in {job.id: job for job in map(_Job.model_validate, listed)}.values()
        if not job.is_a_check
    ]


def rerun_job(repo: Repo, job: Job) -> None:
    repo.write("POST", f"actions/jobs/{job.listed_id}/rerun")


def rerun_failed_jobs(repo: Repo, run: Run) -> None:
    repo.write("POST", f"actions/runs/{run.id}/rerun-failed-jobs")


def cancel(repo: Repo, run: Run) -> None:
    repo.write("POST", f"actions/runs/{run.id}/cancel")


def dispatch(repo: Repo, workflow: int | str, ref: str, inputs: Mapping[str, str] | None = None) -> None:
    """Starts a workflow, named by its id or file name, on a branch or a tag."""
    body = {"ref": ref, "inputs": dict(inputs)} if inputs else {"ref": ref}
    repo.write("POST", f"actions/workflows/{workflow}/dispatches", **body)
