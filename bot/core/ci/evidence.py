"""Which jobs count for a commit, among all attempts of all its runs and of the runs that it inherits.

Every execution that ran to its end is kept. The newest stands for the job, with the others behind it. A job
that was skipped or cancelled, or that a run does not have, measured nothing. See `counting_execution`.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial

from bot.core.ci.job_sets import is_same_runner, job_key, role_of, stands_for, with_sets_joined
from bot.core.ci.results import Result
from bot.core.ci.runs import BROKEN, Job, Run
from bot.core.config.feeds import Feed, feeds_of
from bot.core.config.project import Config

RunJobs = tuple[Run, Sequence[Job]]
FeedsOf = Callable[[str], Sequence[Feed]]


@dataclass(frozen=True)
class WorkflowState:
    """What counts for one workflow, from all its runs."""

    run: Run  # The newest that left a result, or else the newest.
    jobs: tuple[Job, ...]  # For each benchmark job, the execution that counts.
    failures: tuple[Job, ...]  # Jobs of any kind that may have kept benchmarks from running.
    running: bool
    failed_before_benchmarks: bool = False  # One of the failures is in a run that had no benchmark job.
    unmatched: tuple[Job, ...] = ()  # The jobs that ran and match no entry.
    skipped: tuple[Job, ...] = ()  # The skipped jobs, of any kind.

    @property
    def executions(self) -> list[Job]:
        """The jobs, and their earlier executions that may have left results."""
        return [*self.jobs, *(each for job in self.jobs for each in job.earlier if each.ran_to_its_end)]


def workflow_state(config: Config, runs: Sequence[RunJobs]) -> WorkflowState:
    """Merges one workflow's runs. `runs` is ordered by commit: the head first, then older commits."""
    feeds = cache(partial(feeds_of, config))
    runs = _newest_first(runs)
    repeats = {
        run for place, (run, jobs) in enumerate(runs) if _is_repeat(run, jobs, runs[place + 1 :], feeds)
    }
    failures = _unresolved_failures(runs, repeats, feeds)
    counted = _counting_jobs(_attempts(runs), feeds)

    # A skipped benchmark is missing only if a failure came before the skip. If no benchmark ran, the
    # failure is reported once and not for each job.
    is_listed = config.is_shared(runs[0][0].workflow) or any(j.conclusion != "skipped" for j in counted)
    jobs = tuple(
        job
        for job in counted
        if job.conclusion != "skipped"
        or (is_listed and any(may_have_skipped(each, skip) for each in failures for skip in job.executions))
    )
    awaited: list[Job | Run] = [*jobs, *(run for run, _ in runs if run not in repeats)]
    with_results = {job.run for job in jobs if job.ran_to_its_end}
    with_benchmarks = {each.run for job in counted for each in job.executions if each.conclusion != "skipped"}
    listed = [job for _, of_run in runs for job in of_run]
    return WorkflowState(
        run=next((run for run, _ in runs if run in with_results), runs[0][0]),
        jobs=jobs,
        failures=tuple(_with_other_runs(failure, listed) for failure in failures),
        running=any(each.conclusion is None for each in awaited),
        failed_before_benchmarks=any(failure.run not in with_benchmarks for failure in failures),
        unmatched=tuple(job for job in listed if job.ran_to_its_end and not feeds(job.name)),
        skipped=tuple(job for job in listed if job.conclusion == "skipped"),
    )


def _with_other_runs(job: Job, listed: Iterable[Job]) -> Job:
    """The job with its executions in all runs, so that the repeats of a build are counted too."""
    others = (each for each in listed if each.name == job.name and each.run != job.run)
    return replace(job, earlier=(*job.earlier, *(each for other in others for each in other.executions)))


def newest_results(runs: Sequence[Sequence[Result]]) -> list[Result]:
    """One baseline's newest result for each job, with the job's earlier ones. `runs` is newest first."""
    by_job: dict[Job, list[Result]] = defaultdict(list)
    attempts, feeds = [], {}
    for age, results in enumerate(runs):
        # Stored results have no job ids, and equal ones are shared between runs.
        jobs = {result.job.name: replace(result.job, id=age) for result in results}
        attempts.append(list(jobs.values()))
        for result in results:
            by_job[jobs[result.job.name]].append(result)
            feeds[result.job.name] = [result.feed]
    return with_earlier_results(_counting_jobs(attempts, feeds.__getitem__), by_job)


def with_earlier_results(jobs: Iterable[Job], by_job: Mapping[Job, Sequence[Result]]) -> list[Result]:
    """The results of these jobs, each with the same result of the job's earlier executions."""

    def same_result(feed: Feed, job: Job) -> Result | None:
        wanted = role_of(feed), feed.benchmark.actual
        alike = [each for each in by_job[job] if (role_of(each.feed), each.feed.benchmark.actual) == wanted]
        # Several entries may read one file. A job that was renamed may match another entry.
        return max(alike, key=lambda each: each.feed.benchmark is feed.benchmark, default=None)

    def joined(result: Result, job: Job) -> Result:
        found = (same_result(result.feed, older) for older in job.earlier if older.ran_to_its_end)
        return replace(result, earlier=tuple(filter(None, found))) if job.earlier else result

    return with_sets_joined([joined(result, job) for job in jobs for result in by_job[job]])


def _counting_jobs(attempts: Iterable[Sequence[Job]], feeds: FeedsOf) -> list[Job]:
    """Each benchmark job's execution that counts, with its others. `attempts` is newest first."""
    histories: list[list[Job]] = []
    by_key: dict[Hashable, list[list[Job]]] = defaultdict(list)
    for jobs in attempts:
        names, own = {job.name for job in jobs}, set(jobs)
        for job in (job for job in jobs if feeds(job.name)):
            alike = by_key[job_key(feeds(job.name))]
            free = [history for history in alike if history[-1] not in own]
            same = [history for history in free if history[-1].name == job.name] or [
                history
                for history in free
                if history[-1].name not in names and _moved_to_another_runner(job, history[-1], feeds)
            ]
            if same:
                same[0].append(job)
            else:
                histories.append([job])
                alike.append(histories[-1])
    return [
        replace(counted, earlier=tuple(job for job in history if job is not counted))
        for counted, history in zip(map(counting_execution, histories), histories, strict=True)
    ]


def counting_execution(history: Sequence[Job]) -> Job:
    """The execution whose result counts: the newest that ran to its end or is an unfinished re-run.

    If there is none, an unfinished one comes first, then a cancelled one, then a skipped one.
    """

    def rank(job: Job) -> int:
        if job.ran_to_its_end or (job.conclusion is None and job.attempt > 1):
            return 0
        return {None: 1, "skipped": 3}.get(job.conclusion, 2)

    return min(history, key=rank)


def may_have_skipped(failure: Job, skipped: Job) -> bool:
    """Whether the failure can be why the job was skipped: same run, and the skip did not come first."""
    times = [time for time in (skipped.started_at, skipped.finished_at) if time]
    # If the job has failed again in a re-run, its failure in the skip's own attempt tells the order.
    own = (e for e in failure.executions if (e.run, e.attempt) == (failure.run, skipped.attempt))
    end = next((each for each in own if each.conclusion in BROKEN), failure).finished_at
    came_first = bool(times and end and max(times) < end)
    return failure.run == skipped.run and not came_first


def _moved_to_another_runner(old: Job, new: Job, feeds: FeedsOf) -> bool:
    # A later attempt lists every job again, so a job that is missing from it has been renamed.
    took_its_place = old.run == new.run and old.last_attempt < new.first_attempt
    return took_its_place or is_same_runner(feeds(old.name)[0].runner, feeds(new.name)[0].runner)


def _newest_first(runs: Sequence[RunJobs]) -> list[RunJobs]:
    commits = list(dict.fromkeys(run.sha for run, _ in runs))
    ended = [(run, [_as_ended(job, run) for job in jobs]) for run, jobs in runs]
    ended.sort(key=lambda each: (each[0].started_at or each[0].created_at, each[0].id), reverse=True)
    return sorted(ended, key=lambda each: commits.index(each[0].sha))


def _as_ended(job: Job, run: Run) -> Job:
    """Treats a job as cancelled if its run has ended without it. GitHub can leave it queued for ever."""
    is_stuck = job.conclusion is None and run.conclusion and job.attempt <= run.attempt
    return replace(job, conclusion="cancelled") if is_stuck else job


def _attempts(runs: Sequence[RunJobs]) -> Iterator[list[Job]]:
    """The jobs that each attempt of each run started: newest commit first, then newest attempt first."""
    for sha in dict.fromkeys(run.sha for run, _ in runs):
        attempts: dict[tuple[Run, int], list[Job]] = defaultdict(list)
        for run, jobs in (each for each in runs if each[0].sha == sha):
            for execution in (each for job in jobs for each in job.executions):
                attempts[run, execution.attempt].append(execution)
        starts = {key: _start_of(*key, jobs) for key, jobs in attempts.items()}
        yield from (attempts[key] for key in sorted(attempts, key=starts.__getitem__, reverse=True))


def _start_of(run: Run, attempt: int, jobs: Sequence[Job]) -> tuple[datetime, int, int]:
    starts = [job.started_at for job in jobs if job.started_at and attempt > 1]
    return min(starts, default=run.started_at if attempt > 1 else None) or run.created_at, run.id, attempt


def _has_results(jobs: Iterable[Job], feeds: FeedsOf) -> bool:
    return any(job.ran_to_its_end and feeds(job.name) for job in jobs)


def _is_repeat(run: Run, jobs: Sequence[Job], older: Sequence[RunJobs], feeds: FeedsOf) -> bool:
    """Whether the run only started because baselines changed, and will measure what earlier commits' did.

    A commit's second run was asked for, as by a label. So was one with a job that those runs did not have.
    """
    if run.attempt > 1 or any((other.sha, other.event) == (run.sha, run.event) for other, _ in older):
        return False
    before = [
        job
        for other, listed in older
        if other.sha != run.sha and other.conclusion not in (None, "cancelled")
        for job in listed
    ]
    ran = {_identity(job, feeds) for job in before if job.conclusion != "skipped"}
    failures = [job for job in before if job.conclusion in BROKEN]
    stopped = [
        job.name
        for job in before
        if job.conclusion == "skipped" and any(may_have_skipped(failure, job) for failure in failures)
    ]
    return _has_results(before, feeds) and all(
        _identity(job, feeds) in ran or any(stands_for(skipped, job.name) for skipped in stopped)
        for job in jobs
        if job.conclusion != "skipped"
    )


def _identity(job: Job, feeds: FeedsOf) -> Hashable:
    return job_key(feeds(job.name)) or job.name


def _unresolved_failures(runs: Sequence[RunJobs], repeats: Set[Run], feeds: FeedsOf) -> tuple[Job, ...]:
    """The failures that still count. One is cleared when a later run with results completes that job."""
    identity = partial(_identity, feeds=feeds)
    kept: list[Job] = []
    completed: set[Hashable] = set()
    for run, jobs in runs:
        # Nobody waits for a repeat, so cancelling it is no loss.
        harmless = "cancelled" if run in repeats else None
        failures = _failures_in(run, jobs, feeds)
        kept += [job for job in failures if job.conclusion != harmless and identity(job) not in completed]
        if _has_results(jobs, feeds):
            completed.update(identity(job) for job in jobs if job.ran_to_its_end)
            completed.update([identity(run.as_job)] if run.conclusion not in (None, "cancelled") else [])
    return tuple(kept)


def _failures_in(run: Run, jobs: Sequence[Job], feeds: FeedsOf) -> list[Job]:
    if run.conclusion is not None and run.conclusion not in BROKEN:
        return []
    skipped = [job for job in jobs if job.conclusion == "skipped"]
    broken = [job for job in jobs if job.conclusion in BROKEN]
    # CI's own checker fails a benchmark job on every change. That only stops jobs that waited for it.
    failures = [
        job
        for job in broken
        if job.conclusion == "cancelled"
        or not feeds(job.name)
        or any(may_have_skipped(job, skip) for skip in skipped)
    ]
    # A run can fail without any failed job, as when its matrix cannot be built.
    is_explained = failures or (broken and run.conclusion != "cancelled") or run.conclusion is None
    return failures if is_explained else [run.as_job]
