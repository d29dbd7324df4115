"""GitHub Actions: workflows, runs, jobs and artifacts. Nothing executes; a test says what happened."""

from __future__ import annotations

import hashlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from bot.sandbox.branches import GitRepo
from bot.sandbox.messages import Json


def zip_of(files: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            # A bare ZipInfo has a fixed date, so the same files always give the same bytes.
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@dataclass(eq=False)
class Workflow:
    id: int
    name: str
    run_name: str = ""  # Its `run-name:`, in which `{number}` is the run's, and `{NAME}` an input.
    group: str = ""  # Its concurrency group with `cancel-in-progress`, in which `{branch}` is the run's.

    @property
    def file(self) -> str:
        return f"{self.name}.yml"

    @property
    def path(self) -> str:
        return f".github/workflows/{self.file}"


@dataclass(frozen=True)
class Dispatch:
    workflow: str
    ref: str
    inputs: Json
    run: Run


@dataclass(eq=False)
class Artifact:
    run: Run
    id: int
    name: str
    content: bytes = field(repr=False)
    digest: str
    created_at: datetime
    expired: bool = False

    def expire(self) -> None:
        with self.run.hub.change():
            self.expired = True


@dataclass(eq=False)
class Job:
    run: Run
    id: int
    name: str
    attempt: int
    runner: str
    started_at: datetime
    completed_at: datetime | None = None
    conclusion: str | None = None
    log: bytes | None = field(default=None, repr=False)
    annotations: list[Json] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "completed" if self.conclusion else "in_progress"

    def upload(
        self, name: str, content: Mapping[str, str | bytes] | bytes, *, overwrite: bool = False
    ) -> Artifact:
        """`overwrite` first deletes the run's artifacts of that name, from any attempt."""
        data = content if isinstance(content, bytes) else zip_of(content)
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        with self.run.hub.change() as now:
            self.run.delete_artifacts(each for each in self.run.artifacts if overwrite and each.name == name)
            artifact = Artifact(self.run, self.run.hub.next_id(), name, data, digest, now)
            self.run.artifacts.append(artifact)
            self.run.repo.artifacts_by_id[artifact.id] = artifact
            return artifact

    def finish(
        self, conclusion: str = "success", log: str | None = "", annotations: Iterable[str | Json] = ()
    ) -> None:
        """An annotation is a message, or a dict of GitHub's fields."""
        with self.run.hub.change() as now:
            self.conclusion = conclusion
            self.completed_at = self.run.updated_at = now
            self.log = None if log is None else _stamped(log, now)
            self.annotations = [{"message": note} if isinstance(note, str) else note for note in annotations]
            self.announce()

    def announce(self) -> None:
        self.run.hub.announce(self, self.status, self.run.triggering_actor)


class Run:
    def __init__(
        self,
        repo: ActionsRepo,
        workflow: Workflow,
        head_repo: GitRepo,
        branch: str,
        sha: str,
        event: str,
        actor: str,
    ) -> None:
        self.hub = repo.hub
        self.repo = repo
        self.id = repo.hub.next_id()
        self.number = 1 + sum(run.workflow is workflow for run in repo.runs)
        self.workflow: Workflow = workflow
        self.head_repo = head_repo
        self.head_branch = branch
        self.head_sha = sha
        self.event = event
        self.actor = self.triggering_actor = actor
        self.inputs: Json = {}
        self.pull_title = ""  # That of the pull request which started it, at that time.
        self.attempt = 1
        self.status = "queued"
        self.conclusion: str | None = None
        self.created_at = self.started_at = self.updated_at = repo.hub.now()
        self.is_indexed = True  # If false, listings by commit do not show it yet.
        self.all_jobs: list[Job] = []
        self.artifacts: list[Artifact] = []

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.workflow.name}, attempt {self.attempt}, {self.status}>"

    @property
    def name(self) -> str:
        values = defaultdict(str, self.inputs, number=self.number)
        return self.workflow.run_name.format_map(values) or self.workflow.name

    @property
    def group(self) -> str:
        return self.workflow.group.format(branch=self.head_branch, sha=self.head_sha)

    @property
    def title(self) -> str:
        is_of_a_change = self.event in ("push", "pull_request") and not self.workflow.run_name
        return (self.pull_title or f"Changes on {self.head_branch}") if is_of_a_change else self.name

    @property
    def jobs(self) -> list[Job]:
        return [job for job in self.all_jobs if job.attempt == self.attempt and job.runner]

    def add_job(self, name: str, runner: str = "gpu-runner-1") -> Job:
        with self.hub.change() as now:
            self.updated_at = now
            if self.status == "queued":
                self._begin()
            job = Job(self, self.hub.next_id(), name, self.attempt, runner, now)
            self._list(job)
            job.announce()
            return job

    def add_check(self, name: str, conclusion: str | None = "success") -> None:
        """A check made with some job's token. GitHub lists it among this run's jobs, without a runner."""
        with self.hub.change() as now:
            ended = now if conclusion else None
            self._list(Job(self, self.hub.next_id(), name, self.attempt, "", now, ended, conclusion))

    def finish(self, conclusion: str | None = None) -> None:
        with self.hub.lock:
            for job in self.jobs:
                if job.status != "completed":
                    job.finish("cancelled")
            with self.hub.change() as now:
                self.status, self.updated_at = "completed", now
                self.conclusion = conclusion or _overall({job.conclusion for job in self.jobs})
                self.announce("completed")

    def rerun(self, names: Iterable[str], by: str = "maintainer") -> dict[str, Job]:
        """Start the next attempt, finishing this one first if need be. It needs nobody's approval."""
        with self.hub.lock:
            earlier, again = self.jobs, set(names)
            if unknown := again - {job.name for job in earlier}:
                raise KeyError(f"{self} has no job named {sorted(unknown)}")
            if self.status != "completed":
                self.finish()
            with self.hub.change() as now:
                self.attempt += 1
                self.started_at = self.updated_at = now
                self.triggering_actor = by
                self.join_group()
                self._begin()
            for job in earlier:
                if job.name not in again:
                    # Only its old times show that such a job did not run again.
                    self._list(replace(job, id=self.hub.next_id(), attempt=self.attempt))
            return {job.name: self.add_job(job.name, job.runner) for job in earlier if job.name in again}

    def rerun_all(self, by: str = "maintainer") -> dict[str, Job]:
        """A press on "Re-run all jobs". Unlike a partial re-run, it loses the earlier artifacts."""
        with self.hub.lock:
            self.delete_artifacts(self.artifacts)
            return self.rerun([job.name for job in self.jobs], by)

    def delete_artifacts(self, artifacts: Iterable[Artifact]) -> None:
        for artifact in list(artifacts):
            self.artifacts.remove(artifact)
            del self.repo.artifacts_by_id[artifact.id]

    def announce(self, action: str) -> None:
        self.hub.announce(self, action, self.triggering_actor)

    def join_group(self) -> None:
        """Cancel whatever else is going in its concurrency group, even a run of a newer commit."""
        for other in self.repo.runs if self.group else ():
            if other is not self and other.group == self.group and other.status != "completed":
                other.finish("cancelled")

    def _begin(self) -> None:
        self.status, self.conclusion = "in_progress", None
        self.announce("in_progress")

    def _list(self, job: Job) -> None:
        self.all_jobs.append(job)
        self.repo.jobs_by_id[job.id] = job


class ActionsRepo(GitRepo):
    """The Actions side of a repository."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.workflows: dict[str, Workflow] = {}
        self.runs: list[Run] = []
        self.dispatches: list[Dispatch] = []
        self.runs_by_id: dict[int, Run] = {}
        self.jobs_by_id: dict[int, Job] = {}
        self.artifacts_by_id: dict[int, Artifact] = {}

    def workflow(self, name: str) -> Workflow:
        """The workflow of that name. It is created if it is new."""
        with self.hub.lock:
            if name not in self.workflows:
                self.workflows[name] = Workflow(self.hub.next_id(), name)
            return self.workflows[name]

    def start_run(
        self,
        workflow: str,
        sha: str | None = None,
        branch: str | None = None,
        event: str = "push",
        head_repo: GitRepo | None = None,
        actor: str = "maintainer",
        inputs: Json | None = None,
        pull_title: str = "",
    ) -> Run:
        with self.hub.change():
            head_repo = head_repo or self
            branch = branch or self.default_branch
            run = Run(
                self, self.workflow(workflow), head_repo, branch, sha or head_repo.tip(branch), event, actor
            )
            run.inputs, run.pull_title = inputs or {}, pull_title
            run.join_group()
            self.runs.append(run)
            self.runs_by_id[run.id] = run
            run.announce("requested")
            return run


def _overall(conclusions: set[str | None]) -> str:
    if conclusions & {"failure", "timed_out"}:
        return "failure"
    return "cancelled" if "cancelled" in conclusions else "success"


def _stamped(log: str, time: datetime) -> bytes:
    stamp = f"{time:%Y-%m-%dT%H:%M:%S}.0000000Z"
    return "".join(f"{stamp} {line}\n" for line in log.splitlines()).encode()
