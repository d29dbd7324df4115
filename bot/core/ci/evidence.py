"""Which jobs speak for a commit, among its runs' attempts and the runs that it inherits."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.core.ci.runs import BROKEN, Job, Run
from bot.core.config.feeds import feeds_of
from bot.core.config.project import Config
from bot.core.spelling import nearest

# By a job's name, its executions in each run, newest run first. One run can have several of a name.
Executions = dict[str, list[list[Job]]]


@dataclass(frozen=True)
class WorkflowState:
    """The jobs that count for one workflow, from all its runs."""

    run: Run  # The newest that counts.
    jobs: tuple[Job, ...]  # The benchmark jobs.
    broken: tuple[Job, ...]  # Those of any kind whose end may have kept benchmarks from running.
    running: bool
    failed_before_benchmarks: bool  # It failed before it had a benchmark job.
    matches_no_job: bool = False  # It ran to its end and skipped nothing, yet no job matches the config.

    @property
    def went_wrong(self) -> bool:
        """A run can also fail with no job to show for it, as when its matrix cannot be built."""
        is_explained = any(job.conclusion in BROKEN and job.run == self.run for job in self.jobs)
        return bool(self.broken) or (self.run.conclusion in BROKEN and not is_explained)


def workflow_state(config: Config, runs: Sequence[tuple[Run, Sequence[Job]]], head: str) -> WorkflowState:
    """Merges one workflow's runs, newest first, on commits that differ only in their baselines."""
    # A repeat that the next push cancelled says nothing against the results that it was repeating.
    superseded = {run.id for run, _ in runs[:-1] if run.conclusion == "cancelled" and run.sha != head}
    executions: Executions = {}
    settled = False
    for run, jobs in runs:
        ours = _benchmark_jobs(config, run, jobs)
        _add_older(config, executions, ours)
        # A cancelled run may not have got as far as creating all its jobs.
        settled |= bool(ours) and run.conclusion not in (None, "cancelled")

    def speaks(jobs: list[Job]) -> bool:
        cut_short = jobs[0].run is not None and jobs[0].run.id in superseded
        silent = (None, "skipped", "cancelled") if cut_short else (None, "skipped")
        return all(job.conclusion not in silent for job in jobs)

    chosen = [job for of_name in executions.values() for job in next(filter(speaks, of_name), of_name[0])]
    running = any(job.conclusion is None for job in chosen)
    running |= not settled and any(run.conclusion is None for run, _ in runs)
    ended = [(run, jobs) for run, jobs in runs if run.conclusion and run.id not in superseded]
    run, jobs = ended[0] if ended and not running else runs[0]
    return WorkflowState(
        run=run,
        jobs=tuple(chosen),
        broken=_broken(config, [(run, jobs)] if running else ended or runs[:1]),
        running=running,
        failed_before_benchmarks=run.conclusion in BROKEN
        and not any(config.matches_job(j.name) and j.conclusion != "skipped" for j in jobs),
        matches_no_job=run.conclusion == "success"
        and not chosen
        and all(j.conclusion != "skipped" for j in jobs),
    )


def _broken(config: Config, runs: Sequence[tuple[Run, Sequence[Job]]]) -> tuple[Job, ...]:
    """A failed build stays failed until it has run again, whatever a repeat without it says."""
    newest = {job.name: job for _, jobs in reversed(runs) for job in jobs if job.conclusion != "skipped"}
    own = runs[0][1]
    # CI's checker fails a benchmark job on every change. That holds up only a job that waited for it.
    skips = any(job.conclusion == "skipped" for job in own)

    def may_hold_up(job: Job) -> bool:
        return not config.matches_job(job.name) or (job in own and (skips or job.conclusion == "cancelled"))

    return tuple(job for job in newest.values() if job.conclusion in BROKEN and may_hold_up(job))


def _role(config: Config, name: str) -> object:
    """What stays the same when a job's name changes with its runner."""
    return [
        (feed.baseline, feed.platform, feed.values.get("shard"), [m.column for m in feed.metrics])
        for feed in feeds_of(config, name)
    ]


def _renames(config: Config, gone: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """Each new name with the one that it replaces. Among twins that is the most similar."""
    roles = {name: _role(config, name) for name in gone}
    renames = {}
    for name in new if roles else ():
        role = _role(config, name)
        if old := nearest(name, [other for other in roles if roles[other] == role], 0):
            renames[name] = old
            del roles[old]
    return renames


def _add_older(config: Config, executions: Executions, older: Sequence[Job]) -> None:
    by_name: dict[str, list[Job]] = defaultdict(list)
    for job in older:
        by_name[job.name].append(job)
    gone, new = (
        [name for name in by_name if name not in executions],
        [n for n in executions if n not in by_name],
    )
    for name, old in _renames(config, gone, new).items() if new else ():
        # Shards under two names would be two sets, so the new ones take over together.
        executions[old] = [jobs for jobs in executions.pop(name) if _end_of(jobs) not in (None, "cancelled")]
    # A green repeat has all the shards that a set now needs.
    repeated = (
        name for name in by_name if any(_end_of(jobs) == "success" for jobs in executions.get(name, ()))
    )
    whole = {feed.set_name for name in repeated for feed in feeds_of(config, name)}
    for name, jobs in by_name.items():
        if name in executions or not whole or whole.isdisjoint(f.set_name for f in feeds_of(config, name)):
            executions.setdefault(name, []).append(jobs)


def _end_of(jobs: Sequence[Job]) -> str | None:
    return jobs[0].run.conclusion if jobs[0].run else None


def _benchmark_jobs(config: Config, run: Run, jobs: Sequence[Job]) -> list[Job]:
    ours = [job for job in jobs if config.matches_job(job.name)]
    if run.conclusion not in BROKEN or all(job.conclusion == "skipped" for job in ours):
        # Skipped by a condition, or by a failed build that is reported once and not for each job.
        ours = [job for job in ours if job.conclusion != "skipped"]
    # A job that was carried over is listed in the later attempt too. One that is not may have a new name.
    gone = [job.name for job in ours if job.listed_id == job.id and job.attempt < run.attempt]
    replaced = _renames(
        config, gone, (job.name for job in ours if job.first_attempt > 1 and job.name not in gone)
    )
    # GitHub can leave a job queued for ever in a run that has ended.
    return [
        replace(job, conclusion="cancelled")
        if job.conclusion is None and run.conclusion and job.attempt <= run.attempt
        else job
        for job in ours
        if job.name not in replaced.values()
    ]
