"""Stores trunk's runs, when they finish or are first needed, and reads them back as results."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cmp_to_key
from itertools import zip_longest

from bot.core.ci.evidence import workflow_state
from bot.core.ci.job_sets import with_sets_joined
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run, up_to_attempt
from bot.core.ci.validity import Source, source_of
from bot.core.config.feeds import Feed
from bot.core.sweep.commit_runs import with_other_jobs
from bot.core.sweep.history import TrunkRun
from bot.core.verdicts.judge_commit import Checkout
from bot.core.verdicts.stopped_jobs import failed_with_rows
from bot.flows.context import Project
from bot.flows.repeats import past_commits
from bot.flows.results.collect import collect, jobs_of
from bot.flows.results.diagnose import with_cut_short
from bot.flows.snapshots import snapshot
from bot.flows.trunk.own_runs import trunk_runs
from bot.github import commits, runs
from bot.github.errors import Unavailable
from bot.store.history import StoredAttempt, StoredRun

Part = tuple[Feed, str, str | None]  # A feed, its job's name, and the digest of its actual.


def is_trunk_run(project: Project, run: Run, branch: str) -> bool:
    """Whether this is a finished run of a commit that is on the branch.

    The name alone is not enough: a tag can have the same name, and a branch can be force-pushed.
    """
    if not run.conclusion or run.never_ran or not trunk_runs(project, [run], branch):
        return False
    compared = commits.compare(project.repo, branch, run.sha)
    if compared is None or compared.ahead_by:
        return False
    note_date(project, run.sha, compared.fork_point.date)
    return True


def note_date(project: Project, sha: str, date: datetime) -> None:
    """Saves `record` the request for this commit's date."""
    project.remember(("commit date", sha), lambda: date)


def is_current(project: Project, stored: StoredRun | None, run: Run) -> bool:
    """Whether the stored run is up to date: read with today's settings, and not from an older attempt."""
    return (
        stored is not None
        and stored.settings_digest == project.settings_digest
        and stored.run.attempt >= run.attempt
    )


def record(project: Project, run: Run, stored: StoredRun | None) -> StoredRun | None:
    """Downloads the results of every execution of a trunk run's jobs, and adds them to what is stored.

    If GitHub is still unavailable on the last try, it stores nothing and returns None, so the work can go on.
    """
    history = project.store.history
    try:
        results = _download(project, run)
        date = project.remember(("commit date", run.sha), lambda: commits.get(project.repo, run.sha).date)
    except Unavailable:
        if project.is_last_try:
            return None
        raise
    attempts: dict[int, tuple[datetime, dict[Source, Actual]]] = {}
    for result in results:
        job = result.job
        start = job.started_at if job.attempt > 1 and job.started_at else run.created_at
        attempts.setdefault(job.attempt, (start, {}))[1][source_of(job.name, result.feed)] = result.actual
    # Stored rows stay if their artifact has since expired, or was deleted by a re-run.
    earlier = history.actuals([digest for _, digest in stored.actuals]) if stored else {}
    for attempt in stored.attempts if stored else ():
        _, actuals = attempts.setdefault(attempt.number, (attempt.started_at, {}))
        for source, digest in attempt.actuals:
            if earlier.get(digest, Actual()).rows and not actuals.get(source, Actual()).rows:
                actuals[source] = earlier[digest]
    return history.save(project.repo.key, run, date, project.settings_digest, attempts)


def _download(project: Project, run: Run) -> list[Result]:
    """A result for each execution of each of the run's jobs. An attempt that has begun since is left out."""
    jobs = up_to_attempt(jobs_of(project, run), run.attempt)
    results = collect(project, [workflow_state(project.config, [(run, jobs)])])
    if failed_with_rows(results):
        results = with_cut_short(project, results, Checkout(snapshot(project, run.sha)))
    return [each for result in results for each in result.executions if not each.feed.misdirected]


def _parts_of(
    project: Project, actuals: Sequence[tuple[Source, str]], wanted: Callable[[str], bool]
) -> dict[str, list[Part]]:
    """One attempt's results, grouped by the baseline that they feed under today's config."""
    parts: dict[str, list[Part]] = defaultdict(list)
    by_job: dict[str, list[tuple[Source, str]]] = defaultdict(list)
    for source, digest in actuals:
        by_job[source.job].append((source, digest))
    for name, held in by_job.items():
        for feed in project.feeds(name):
            if wanted(feed.baseline) and not feed.misdirected:
                # Prefer the copy with the most columns. After a metric is dropped from the config, that is
                # the older copy, which was downloaded before the artifact could expire.
                needed = source_of(name, feed)
                fitting = [(len(source.columns), digest) for source, digest in held if source.serves(needed)]
                parts[feed.baseline].append((feed, name, max(fitting)[1] if fitting else None))
    return parts


def executions_of(
    project: Project,
    records: Sequence[StoredRun],
    wanted: Callable[[str], bool],
    trim: Callable[[Actual], Actual] = lambda actual: actual,
) -> list[TrunkRun]:
    """Each attempt of the stored runs, with what its own jobs left for the `wanted` baselines.

    They are in the order of their commits, oldest first, and those of one commit in the order of time.
    `trim` may drop rows, and sees each distinct actual once.
    """
    attempts = _in_commit_order(project, records)
    layouts = {held: _parts_of(project, held, wanted) for held in {each.actuals for _, each in attempts}}
    digests = {d for layout in layouts.values() for parts in layout.values() for _, _, d in parts if d}
    actuals = {digest: trim(each) for digest, each in project.store.history.actuals(digests).items()}
    lost = Actual(cause=Cause(Why.EXPIRED))

    last_attempts = {record.run.id: record.run for record in records}

    def results(run: Run, parts: list[Part]) -> list[Result]:
        last = last_attempts[run.id]
        return with_sets_joined(
            [_result(last, run, feed, name, actuals.get(d or "", lost)) for feed, name, d in parts]
        )

    return [
        TrunkRun(run, {path: results(run, parts) for path, parts in layouts[attempt.actuals].items()})
        for run, attempt in attempts
    ]


def _in_commit_order(project: Project, records: Sequence[StoredRun]) -> list[tuple[Run, StoredAttempt]]:
    """Each attempt, with its run as it was in that attempt."""
    dates = {each.run.sha: each.committed_at for each in sorted(records, key=lambda r: r.committed_at)[::-1]}

    def compare(one: str, other: str) -> int:
        if dates[one] != dates[other]:
            return -1 if dates[one] < dates[other] else 1
        # Commits that were rebased together have one date.
        compared = project.remember(
            ("compare", one, other), lambda: commits.compare(project.repo, one, other)
        )
        return -1 if compared and compared.ahead_by else 1

    places = {sha: place for place, sha in enumerate(sorted(dates, key=cmp_to_key(compare)))}
    attempts = []
    for stored in records:
        run = stored.run
        for each in stored.attempts or [StoredAttempt(number=1, started_at=run.created_at, actuals=())]:
            url = f"{run.url}/attempts/{each.number}" if run.attempt > 1 else run.url
            attempts.append((replace(run, attempt=each.number, started_at=each.started_at, url=url), each))
    return sorted(attempts, key=lambda pair: (places[pair[0].sha], pair[1].started_at, pair[0].id))


def _result(last: Run, run: Run, feed: Feed, name: str, actual: Actual) -> Result:
    """Rebuilds a result of the attempt `run`. Its job has the run's `last` attempt, as a listed job does.

    The job's conclusion is not stored, so it comes from the cause.
    """
    why = actual.cause and actual.cause.why
    conclusion = str(why) if why in (Why.CANCELLED, Why.SKIPPED) else "success"
    job = Job(name, last, attempt=run.attempt, url=run.url, conclusion=conclusion, started_at=run.started_at)
    return Result(feed, job, actual)


def watched_workflows(project: Project) -> dict[int, str]:
    """The names of the repository's workflows that the config watches, by workflow id."""

    def watched(known: dict[int, str]) -> dict[int, str]:
        return {number: name for number, name in known.items() if project.config.watches(name)}

    return watched(
        project.remember(
            "workflows", lambda: runs.workflows(project.repo), lambda known: bool(watched(known))
        )
    )


def _newest_runs(project: Project, workflow: int, branch: str, most: int) -> list[Run]:
    listed = runs.latest(project.repo, workflow, most, branch=branch, status="completed")
    if (how := project.config.repeat.at_commit) and how.tag:
        listed += [run for run in past_commits.dispatched(project, workflow) if run.conclusion]
    return sorted(trunk_runs(project, listed, branch), key=lambda run: run.id, reverse=True)[:most]


def recent_records(project: Project, branch: str, window: int, budget: int) -> list[StoredRun]:
    """Each workflow's newest `window` runs on the branch.

    Runs that are not stored yet are fetched, newest first, until about `budget` requests are used.
    """
    repo, spent = project.repo, project.repo.client.requests
    workflows = watched_workflows(project)
    stored = {
        record.run.id: record
        for name in set(workflows.values())
        for record in project.store.history.newest(repo.key, branch, name, window)
    }
    listings = [_newest_runs(project, number, branch, window) for number in workflows]
    for rank, of_rank in enumerate(zip_longest(*listings)):
        if rank >= project.config.sweep.agree and repo.client.requests - spent > budget:
            break
        for run in filter(None, of_rank):
            is_due = not is_current(project, stored.get(run.id), run) and is_trunk_run(project, run, branch)
            if is_due and (made := record(project, run, stored.get(run.id))):
                stored[run.id] = made
    return list(stored.values())


def recent_results(
    project: Project, branch: str, window: int, budget: int, wanted: Callable[[str], bool] = lambda path: True
) -> list[TrunkRun]:
    """The results of `recent_records`, oldest first, without cancelled runs that left no rows."""
    records = recent_records(project, branch, window, budget)
    return with_other_jobs(executions_of(project, records, wanted))
