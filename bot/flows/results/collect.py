"""The results of a set of jobs. What was downloaded once comes from the store."""

from collections.abc import Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from itertools import chain

from bot.core.ci.evidence import WorkflowState
from bot.core.ci.job_sets import role_of, with_sets_joined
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
    repeated = [replace(s, jobs=tuple(chain(*s.displaced.values())), running=False) for s in workflows]
    found = _results_of(project, [*workflows, *repeated])
    by_role = {(result.job, role_of(result.feed), result.feed.benchmark.actual): result for result in found}
    earlier = {job: state.displaced.get(job, ()) for state in workflows for job in state.jobs}

    def with_earlier(result: Result) -> Result:
        roles = ((job, role_of(result.feed), result.feed.benchmark.actual) for job in earlier[result.job])
        return replace(result, earlier=tuple(by_role[role] for role in roles if role in by_role))

    newest = [with_earlier(r) if earlier[r.job] else r for r in found if r.job in earlier]
    return with_sets_joined(newest)


def _results_of(project: Project, workflows: Sequence[WorkflowState]) -> list[Result]:
    pairs = [(s, job, feed) for s in workflows for job in s.jobs for feed in project.feeds(job.name)]
    slots = [(job.id, result_digest(feed, project.bot.storage.hosts)) for _, job, feed in pairs]
    saved = project.store.results.load(project.repo.key, {job.id for _, job, _ in pairs})
    missing: dict[Job, dict[Slot, Feed]] = {}
    for (_, job, feed), slot in zip(pairs, slots, strict=True):
        if _has_uploads(job, feed) and not _can_reuse(saved.get(slot), job, feed, project.afresh):
            missing.setdefault(job, {})[slot] = feed
    if missing:
        saved |= _download(
            project, missing, saved, SizeBudget(saved[slot].actual for slot in slots if slot in saved)
        )
    return [
        Result(feed, job, saved[slot].actual if _has_uploads(job, feed) else _without(job), not s.running)
        for (s, job, feed), slot in zip(pairs, slots, strict=True)
    ]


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
