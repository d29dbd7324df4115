"""The results of a set of jobs. What was downloaded once comes from the store."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed

from bot.core.ci.evidence import WorkflowState, with_earlier_results
from bot.core.ci.reading import lacks_units
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run, executions
from bot.core.ci.validity import result_digest
from bot.core.config.feeds import Feed
from bot.flows.context import Project
from bot.flows.results.fetch import Fetcher, SizeBudget
from bot.github import runs
from bot.store.results import Saved, Slot

# Whatever such a job uploaded covers only some of its models, so it is not fetched.
_CUT_SHORT = {"cancelled": Why.CANCELLED, "timed_out": Why.TIMED_OUT, "skipped": Why.SKIPPED}


def jobs_of(project: Project, run: Run) -> list[Job]:
    """The newest execution of each of the run's jobs. Cached once the run has ended."""

    def is_settled(jobs: list[Job]) -> bool:
        return bool(run.conclusion) and all(job.conclusion for job in jobs)

    return project.remember(("jobs", run), lambda: executions(runs.jobs(project.repo, run)), is_settled)


def collect(project: Project, workflows: Sequence[WorkflowState]) -> list[Result]:
    """The results of these workflows' jobs, each with those of the job's earlier executions."""
    jobs, hosts = [job for state in workflows for job in state.executions], project.bot.storage.hosts
    wanted = [
        (job, feed, (job.id, result_digest(feed, hosts))) for job in jobs for feed in project.feeds(job.name)
    ]
    saved = _stored_or_downloaded(project, wanted)
    running = {job for state in workflows if state.running for job in state.jobs}
    by_job: dict[Job, list[Result]] = defaultdict(list)
    for job, feed, slot in wanted:
        actual = saved[slot].actual if _has_uploads(job, feed) else _without(job)
        by_job[job].append(Result(feed, job, actual, ended=job not in running))
    return with_earlier_results((job for state in workflows for job in state.jobs), by_job)


def read_once(project: Project, job: Job, digest: str, read: Callable[[], Actual]) -> Actual:
    """What `read` finds in a log or a side file of the job. It is stored, so each is read only once."""
    saved = project.store.results.load(project.repo.key, [job.id]).get((job.id, digest))
    if saved is None or (project.afresh and not saved.actual.rows):
        saved = Saved(read(), final=True)
        project.store.results.save(project.repo.key, {(job.id, digest): saved})
    return saved.actual


def _stored_or_downloaded(project: Project, wanted: Sequence[tuple[Job, Feed, Slot]]) -> dict[Slot, Saved]:
    saved = project.store.results.load(project.repo.key, {job.id for job, _, _ in wanted})
    missing: dict[Job, dict[Slot, Feed]] = defaultdict(dict)
    for job, feed, slot in wanted:
        if _has_uploads(job, feed) and not _can_reuse(saved.get(slot), job, feed, project.afresh):
            missing[job][slot] = feed
    if missing:
        budget = SizeBudget(saved[slot].actual for _, _, slot in wanted if slot in saved)
        saved |= _download(project, missing, saved, budget)
    return saved


def _has_uploads(job: Job, feed: Feed) -> bool:
    return job.conclusion is not None and job.conclusion not in _CUT_SHORT and not feed.misdirected


def _without(job: Job) -> Actual:
    return Actual(cause=Cause(_CUT_SHORT[job.conclusion])) if job.conclusion in _CUT_SHORT else Actual()


def _can_reuse(saved: Saved | None, job: Job, feed: Feed, afresh: bool) -> bool:
    """Whether the saved result can be used, so that no new download is needed."""
    if saved is None:
        return False
    if saved.actual.cause is None:
        return not (afresh and lacks_units(feed, saved.actual))
    return not afresh and (saved.final or not _run_has_ended(job))


def _run_has_ended(job: Job) -> bool:
    return bool(job.run and job.run.conclusion)


def _download(
    project: Project, missing: dict[Job, dict[Slot, Feed]], saved: dict[Slot, Saved], budget: SizeBudget
) -> dict[Slot, Saved]:
    """Downloads the missing results in parallel, and saves them.

    What arrived is saved even if another download fails, so a retry has less to do.
    """
    fetcher, bot = Fetcher(project, budget), project.bot
    futures = {
        project.share.downloads.submit(fetcher.fetch, job, list(feeds.values())): job
        for job, feeds in missing.items()
    }
    fetched, errors = {}, []
    for done, future in enumerate(as_completed(futures), 1):
        job = futures[future]
        if error := future.exception():
            errors.append(error)
            continue
        for slot, each in zip(missing[job], future.result(), strict=True):
            if slot in saved and saved[slot].actual.rows and not each.actual.rows:
                continue  # This was a second download, for the units. If it failed, keep the saved rows.
            # A later job may still upload a missing artifact, but an existing zip will not gain files.
            may_come = each.actual.cause is not None and not each.place and not _run_has_ended(job)
            fetched[slot] = Saved(each.actual, final=not may_come)
        bot.listener.downloaded(done, len(futures))
    project.store.results.save(project.repo.key, fetched)
    if errors:
        raise errors[0]
    return fetched
