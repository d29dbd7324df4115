"""Workflow runs and their jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import zip_longest

BROKEN = frozenset({"failure", "cancelled", "timed_out", "startup_failure"})
TRUNK_EVENTS = frozenset({"push", "schedule", "workflow_dispatch"})


@dataclass(frozen=True, slots=True, order=True)
class RunSeen:
    """A run's progress when it was seen. For the same run, later progress compares as greater."""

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
    restarted_by: str = ""  # Who started this attempt, unless it is the first.
    # Its pull request's title at the time, or else what `run-name:` shows, such as a dispatch's inputs.
    title: str = ""
    path: str = ""  # Of its workflow's file.
    # It was started by `repeat.at_commit`'s tag or input, and `sha` is that commit.
    is_at_commit: bool = False

    @property
    def seen(self) -> RunSeen:
        """The run's progress when it was read."""
        return RunSeen(self.id, self.sha, self.attempt, self.conclusion is not None)

    @property
    def never_ran(self) -> bool:
        """It was skipped, or it awaits approval."""
        return self.conclusion in ("skipped", "action_required") and self.attempt == 1

    @property
    def as_last_ended(self) -> "Run":
        """For a run that is going again: the attempt before. Its end is unknown, and counts as failed."""
        is_going_again = self.conclusion is None and self.attempt > 1
        return replace(self, attempt=self.attempt - 1, conclusion="failure") if is_going_again else self

    @property
    def as_job(self) -> "Job":
        """The run as a job, for a report that must name a job when no single job shows the failure."""
        return Job(self.workflow, self, url=self.url, conclusion=self.conclusion)

    def is_on(self, repo: str, branch: str) -> bool:
        """Whether this can be a run of that branch. The caller must check that the branch has its commit."""
        return self.event in TRUNK_EVENTS and self.branch == branch and self.head_repo == repo


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    run: Run | None = None
    id: int = 0  # Of the execution, like `attempt`: artifact names are made from these.
    attempt: int = 1
    listed_id: int = 0  # Its id in the newest attempt. A re-run must use this one.
    first_attempt: int = 1  # The first attempt that had a job of this name.
    last_attempt: int = 1  # The last attempt that lists it.
    url: str = ""
    runner: str = ""
    conclusion: str | None = "success"  # None while it is going.
    started_at: datetime | None = None
    finished_at: datetime | None = None
    repeated_at: datetime | None = None  # When a later attempt started it again.
    # Its other executions, newest first: those in its run, or in a `WorkflowState` those in all runs.
    earlier: tuple["Job", ...] = field(default=(), compare=False, repr=False)

    @property
    def executions(self) -> tuple["Job", ...]:
        return self, *self.earlier

    @property
    def ran_to_its_end(self) -> bool:
        """Whether it passed, failed or timed out, as opposed to being skipped, cancelled or unfinished."""
        return self.conclusion not in (None, "skipped", "cancelled")

    @property
    def workflow(self) -> str:
        return self.run.workflow if self.run else ""


def executions(listed: Iterable[Job]) -> list[Job]:
    """Each job's newest execution with its earlier ones, from the listing of all attempts."""
    by_name: dict[str, list[Job]] = defaultdict(list)
    for job in listed:
        by_name[job.name].append(job)
    return [job for jobs in by_name.values() for job in _executions_of_one_name(jobs)]


def up_to_attempt(jobs: Iterable[Job], attempt: int) -> list[Job]:
    """The jobs without the executions that later attempts started."""
    kept = ([each for each in job.executions if each.attempt <= attempt] for job in jobs)
    return [replace(own[0], earlier=tuple(own[1:])) for own in kept if own]


def _executions_of_one_name(jobs: list[Job]) -> Iterator[Job]:
    """The newest execution of each job with this name. A run can have several jobs of one name."""
    jobs = sorted(jobs, key=lambda job: job.attempt)
    first, last = jobs[0].attempt, jobs[-1].attempt

    def original(job: Job) -> Job:
        """The execution that this entry is a copy of, or the entry itself.

        After a partial re-run GitHub lists the other jobs again, with new ids and their old times.
        """
        times = (job.started_at, job.finished_at)
        copies = (j for j in jobs if j.attempt < job.attempt and (j.started_at, j.finished_at) == times)
        return next(copies, job) if job.conclusion else job

    in_last = [job for job in jobs if job.attempt == last]
    for listed in in_last:
        # Among several of one name, nothing tells which earlier execution belongs to which.
        own = list(dict.fromkeys(map(original, jobs if len(in_last) == 1 else [listed])))
        repeats = [job.started_at for job in own[1:]]
        *earlier, newest = (
            replace(job, listed_id=listed.id, first_attempt=first, last_attempt=last, repeated_at=repeated_at)
            for job, repeated_at in zip_longest(own, repeats)
        )
        yield replace(newest, earlier=tuple(reversed(earlier)))
