"""Workflow runs and their jobs, and which of them speak for a commit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.core.config import Config

BROKEN = frozenset({"failure", "cancelled", "timed_out", "startup_failure"})
TRUNK_EVENTS = frozenset({"push", "schedule", "workflow_dispatch"})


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
    url: str = ""
    runner: str = ""
    conclusion: str | None = "success"  # None while it is going.
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def workflow(self) -> str:
        return self.run.workflow if self.run else ""


@dataclass(frozen=True)
class Standing:
    """What the runs of one workflow amount to."""

    run: Run  # The newest that counts.
    jobs: tuple[Job, ...]  # The benchmark jobs.
    broken: tuple[Job, ...]  # Jobs of any kind that failed or were cancelled.
    running: bool
    stillborn: bool  # It failed before it had a benchmark job.


def executions(listed: Iterable[Job]) -> list[Job]:
    """Each job's newest execution, from the listing of all attempts.

    After a partial re-run GitHub lists the other jobs again, with new ids and their old times.
    """
    by_name: dict[str, list[Job]] = defaultdict(list)
    for job in listed:
        by_name[job.name].append(job)
    newest = []
    for jobs in by_name.values():
        last = max(job.attempt for job in jobs)
        for job in (job for job in jobs if job.attempt == last):
            times = (job.started_at, job.finished_at)
            earlier = [j for j in jobs if j.attempt < last and (j.started_at, j.finished_at) == times]
            original = min(earlier, key=lambda j: j.attempt, default=job) if job.conclusion else job
            newest.append(replace(original, listed_id=job.id))
    return newest


def newest_runs(config: Config, runs: Iterable[Run]) -> list[Run]:
    """Each watched workflow's newest run."""
    counted = (run for run in runs if config.watches(run.workflow) and not run.never_ran)
    return list({run.workflow: run for run in sorted(counted, key=lambda r: (r.created_at, r.id))}.values())


def standing(config: Config, runs: Sequence[tuple[Run, Sequence[Job]]], head: str) -> Standing:
    """Merges one workflow's runs, newest first, on commits that differ only in their baselines."""
    # A repeat that the next push cancelled says nothing against the results that it was repeating.
    superseded = {run.id for run, _ in runs[:-1] if run.conclusion == "cancelled" and run.sha != head}
    offers: dict[str, list[list[Job]]] = defaultdict(list)
    settled = False
    for run, jobs in runs:
        ours = _benchmark_jobs(config, run, jobs)
        for name in dict.fromkeys(job.name for job in ours):
            offers[name].append([job for job in ours if job.name == name])
        settled |= bool(run.conclusion and ours)
        if run.conclusion == "success" and ours:
            break

    def speaks(jobs: list[Job]) -> bool:
        cut_short = jobs[0].run is not None and jobs[0].run.id in superseded
        silent = (None, "skipped", "cancelled") if cut_short else (None, "skipped")
        return all(job.conclusion not in silent for job in jobs)

    chosen = [job for offer in offers.values() for job in next(filter(speaks, offer), offer[0])]
    running = any(job.conclusion is None for job in chosen)
    running |= not settled and any(run.conclusion is None for run, _ in runs)
    ended = [(run, jobs) for run, jobs in runs if run.conclusion and run.id not in superseded]
    run, jobs = ended[0] if ended and not running else runs[0]
    return Standing(
        run=run,
        jobs=tuple(chosen),
        broken=tuple(job for job in jobs if job.conclusion in BROKEN),
        running=running,
        stillborn=run.conclusion in BROKEN
        and not any(config.matches_job(j.name) and j.conclusion != "skipped" for j in jobs),
    )


def _benchmark_jobs(config: Config, run: Run, jobs: Sequence[Job]) -> list[Job]:
    ours = [job for job in jobs if config.matches_job(job.name)]
    if run.conclusion not in BROKEN or all(job.conclusion == "skipped" for job in ours):
        # Skipped by a condition, or by a failed build that is reported once and not for each job.
        ours = [job for job in ours if job.conclusion != "skipped"]
    # GitHub can leave a job queued for ever in a run that has ended.
    return [
        replace(job, conclusion="cancelled")
        if job.conclusion is None and run.conclusion and job.attempt <= run.attempt
        else job
        for job in ours
    ]
