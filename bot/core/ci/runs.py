"""Workflow runs and their jobs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.config.project import Config

BROKEN = frozenset({"failure", "cancelled", "timed_out", "startup_failure"})
TRUNK_EVENTS = frozenset({"push", "schedule", "workflow_dispatch"})


@dataclass(frozen=True, slots=True, order=True)
class RunSeen:
    """How far a run is known to have come. Of two for the same run, the later one is greater."""

    id: int
    sha: str
    attempt: int = 1
    has_ended: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    workflow: str
    sha: str
    created_at: datetime
    url: str = ""
    workflow_id: int = 0
    event: str = "push"
    branch: str = ""
    head_repo: str = ""
    attempt: int = 1
    started_at: datetime | None = None
    conclusion: str | None = None  # None while it is going.
    pulls: tuple[int, ...] = ()

    @property
    def seen(self) -> RunSeen:
        """How far it had come when it was read."""
        return RunSeen(self.id, self.sha, self.attempt, self.conclusion is not None)

    @property
    def never_ran(self) -> bool:
        """It was skipped, or it awaits approval."""
        return self.conclusion in ("skipped", "action_required")

    def is_on(self, repo: str, branch: str) -> bool:
        """Whether this can be a trunk run. It is one if the branch also contains its commit."""
        return self.event in TRUNK_EVENTS and self.branch == branch and self.head_repo == repo


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    run: Run | None = None
    id: int = 0  # Of the execution, like `attempt`: artifact names are made from these.
    attempt: int = 1
    listed_id: int = 0  # In the newest attempt, which is the one to run again.
    first_attempt: int = 1  # The first that had a job of this name.
    url: str = ""
    runner: str = ""
    conclusion: str | None = "success"  # None while it is going.
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def workflow(self) -> str:
        return self.run.workflow if self.run else ""


def executions(listed: Iterable[Job]) -> list[Job]:
    """Each job's newest execution, from the listing of all attempts.

    After a partial re-run GitHub lists the other jobs again, with new ids and their old times.
    """
    by_name: dict[str, list[Job]] = defaultdict(list)
    for job in listed:
        by_name[job.name].append(job)
    newest = []
    for jobs in by_name.values():
        first, last = min(job.attempt for job in jobs), max(job.attempt for job in jobs)
        for job in (job for job in jobs if job.attempt == last):
            times = (job.started_at, job.finished_at)
            earlier = [j for j in jobs if j.attempt < last and (j.started_at, j.finished_at) == times]
            original = min(earlier, key=lambda j: j.attempt, default=job) if job.conclusion else job
            newest.append(replace(original, listed_id=job.id, first_attempt=first))
    return newest


def newest_runs(config: Config, runs: Iterable[Run]) -> list[Run]:
    """Each watched workflow's newest run."""
    counted = (run for run in runs if config.watches(run.workflow) and not run.never_ran)
    return list({run.workflow: run for run in sorted(counted, key=lambda r: (r.created_at, r.id))}.values())
