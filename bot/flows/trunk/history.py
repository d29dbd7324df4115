"""Stores trunk's runs, when they finish or are first needed, and reads them back as results."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest

from bot.core.ci.evidence import workflow_state
from bot.core.ci.job_sets import with_sets_joined
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run
from bot.core.ci.validity import Source, source_of
from bot.core.config.feeds import Feed
from bot.core.sweep.commit_runs import with_earlier_runs
from bot.core.sweep.history import TrunkRun
from bot.core.verdicts.judge_commit import Checkout
from bot.core.verdicts.stopped_jobs import failed_with_rows
from bot.flows.context import Project
from bot.flows.results.collect import collect, jobs_of
from bot.flows.results.diagnose import with_cut_short
from bot.flows.snapshots import snapshot
from bot.github import commits, runs
from bot.github.errors import Unavailable
from bot.store.history import StoredRun

Part = tuple[Feed, str, str | None]  # A feed, its job's name, and the digest of its actual.


def is_trunk_run(project: Project, run: Run, branch: str) -> bool:
    """Whether this is a finished run of a commit that is on the branch.

    The name alone is not enough: a tag can have the same name, and a branch can be force-pushed.
    """
    if not run.is_on(project.repo.name, branch) or not run.conclusion or run.never_ran:
        return False
    compared = commits.compare(project.repo, branch, run.sha)
    return compared is not None and compared.ahead_by == 0


def is_current(project: Project, stored: StoredRun | None, run: Run) -> bool:
    """Whether the stored run is up to date: read with today's settings, and not from an older attempt."""
    return (
        stored is not None
        and stored.settings_digest == project.settings_digest
        and stored.run.attempt >= run.attempt
    )


def record(project: Project, run: Run, stored: StoredRun | None) -> StoredRun | None:
    """Downloads a trunk run's results and stores them.

    If GitHub is still unavailable on the last try, it stores nothing and returns None, so the work can go on.
    """
    history = project.store.history
    try:
        results = collect(project, [workflow_state(project.config, [(run, jobs_of(project, run))])])
        if failed_with_rows(results):
            results = with_cut_short(project, results, Checkout(snapshot(project, run.sha)))
    except Unavailable:
        if project.is_last_try:
            return None
        raise
    actuals = {source_of(r.job.name, r.feed): r.actual for r in results if not r.feed.misdirected}
    if stored:
        # Keep the stored rows if their artifact has since expired, or if the job's re-run was cancelled.
        earlier = history.actuals([digest for _, digest in stored.actuals])
        for source, digest in stored.actuals:
            now = actuals.get(source, Actual())
            is_replaced = stored.run.attempt != run.attempt and now.cause != Cause(Why.CANCELLED)
            if digest in earlier and earlier[digest].rows and not (now.rows or is_replaced):
                actuals[source] = earlier[digest]
    reruns = {r.job.name: r.job.started_at for r in results if r.job.attempt > 1 and r.job.started_at}
    return history.save(project.repo.key, run, project.settings_digest, actuals, reruns)


def parts_of(project: Project, stored: StoredRun) -> dict[str, list[Part]]:
    """The stored run's results, grouped by the baseline that they feed under today's config."""
    by_job: dict[str, list[tuple[Source, str]]] = defaultdict(list)
    for source, digest in stored.actuals:
        by_job[source.job].append((source, digest))
    parts: dict[str, list[Part]] = defaultdict(list)
    for name, held in by_job.items():
        for feed in project.feeds(name):
            wanted = source_of(name, feed)
            # Prefer the copy with the most columns. After a metric is dropped from the config, that is
            # the older copy, which was downloaded before the artifact could expire.
            fitting = [(len(s.columns), d) for s, d in held if s.serves(wanted)]
            if not feed.misdirected:
                parts[feed.baseline].append((feed, name, max(fitting)[1] if fitting else None))
    return parts


def results_of(
    project: Project, records: Sequence[StoredRun], wanted: Callable[[str], bool]
) -> list[TrunkRun]:
    """Loads the stored runs' results for the `wanted` baselines, oldest run first.

    Runs with equal results for a baseline share one list, so that it is judged only once.
    """
    records = sorted(records, key=lambda stored: (stored.run.created_at, stored.run.id), reverse=True)
    layouts: dict[object, dict[str, list[Part]]] = {}
    for stored in records:
        if stored.actuals not in layouts:
            layouts[stored.actuals] = {
                p: parts for p, parts in parts_of(project, stored).items() if wanted(p)
            }
    digests = {d for layout in layouts.values() for parts in layout.values() for _, _, d in parts if d}
    actuals = project.store.history.actuals(digests)
    lost = Actual(cause=Cause(Why.EXPIRED))
    shared: dict[object, list[Result]] = {}

    def results(run: Run, path: str, parts: list[Part]) -> list[Result]:
        key = (run.workflow, path, tuple((name, digest) for _, name, digest in parts))
        if key not in shared:
            shared[key] = with_sets_joined(
                [
                    _stored_result(run, feed, name, actuals.get(digest or "", lost))
                    for feed, name, digest in parts
                ]
            )
        return shared[key]

    newest_first = [
        TrunkRun(
            r.run, {path: results(r.run, path, parts) for path, parts in layouts[r.actuals].items()}, r.reruns
        )
        for r in records
    ]
    return with_earlier_runs(newest_first[::-1])


def _stored_result(run: Run, feed: Feed, name: str, actual: Actual) -> Result:
    """Rebuilds a result from the store. The job's conclusion is not stored, so it comes from the cause."""
    why = actual.cause and actual.cause.why
    conclusion = str(why) if why in (Why.CANCELLED, Why.SKIPPED) else "success"
    return Result(feed, Job(name, run, url=run.url, conclusion=conclusion), actual)


def watched_workflows(project: Project) -> dict[int, str]:
    """The names of the repository's workflows that the config watches, by workflow id."""

    def watched(known: dict[int, str]) -> dict[int, str]:
        return {number: name for number, name in known.items() if project.config.watches(name)}

    return watched(
        project.remember(
            "workflows", lambda: runs.workflows(project.repo), lambda known: bool(watched(known))
        )
    )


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
    listings = [
        [
            r
            for r in runs.latest(repo, number, window, branch=branch, status="completed")
            if r.is_on(repo.name, branch)
        ]
        for number in workflows
    ]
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

    def was_superseded(each: TrunkRun) -> bool:
        rows = (result.actual.rows for result in chain(*each.results.values()))
        return each.run.conclusion == "cancelled" and not any(rows)

    found = results_of(project, recent_records(project, branch, window, budget), wanted)
    return [each for each in found if not was_superseded(each)]
