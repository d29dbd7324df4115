"""What a workflow owes. Each baseline that it feeds on trunk is judged, a gap, or not run by choice."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.core.ci.evidence import FeedsOf, WorkflowState, may_have_skipped
from bot.core.ci.job_sets import job_key, likeness, role_of, words_of
from bot.core.ci.results import Cause, Gap, Result, Why, match_actual
from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed, feeds_of_path
from bot.core.config.project import Config
from bot.core.config.templates import match_end
from bot.core.verdicts.baselines import Files

# A job's name resembles a missing job's if it holds this share of that name's words.
RESEMBLES = 0.7


@dataclass(frozen=True)
class Missing:
    """A job's part in one baseline that trunk has and this commit lacks."""

    feed: Feed
    name: str = ""  # Of trunk's job. Empty where there is only the committed baseline to go by.


@dataclass(frozen=True)
class Upload:
    """An artifact that no benchmark job accounts for, and a job that may have uploaded it."""

    job: Job
    name: str
    files: Sequence[str]


@dataclass(frozen=True)
class Due:
    """What one workflow's runs lack, and the jobs that could be the missing ones under new names."""

    missing: Sequence[Missing] = ()
    knows_trunk: bool = False
    new_jobs: Sequence[Job] = ()  # They ran here, match no entry, and trunk does not have them.
    uploads: Sequence[Upload] = ()


@dataclass(frozen=True)
class Account:
    """What became of the baselines that were not judged."""

    gaps: Sequence[Gap] = ()
    not_run: Sequence[str] = ()
    matches_no_job: bool = False  # The workflow seems to run benchmarks, but the config matches none.


def missing_jobs(here: Iterable[str], commits: Iterable[Collection[str]], feeds: FeedsOf) -> list[Missing]:
    """Trunk's jobs that are not here. `commits` has the job names of trunk's commits, nearest first."""
    on_trunk: dict[Hashable, dict[str, Feed]] = {}
    for names in commits:
        on_trunk = _by_role(names, feeds) | on_trunk
    present = _by_role(here, feeds)
    keys = {job_key(feeds(name)) for jobs in present.values() for name in jobs}
    return [
        Missing(feed, name)
        for role, jobs in on_trunk.items()
        # Jobs with new names that the config still matches take the place of the old ones.
        if len(present.get(role, ())) < len(jobs)
        for name, feed in jobs.items()
        if job_key(feeds(name)) not in keys
    ]


def missing_files(config: Config, fed: Iterable[Feed], files: Files) -> list[Missing]:
    """The committed baselines that none of these feeds reads."""
    read = {path for feed in fed for path in (feed.baseline, feed.fallback)}
    return [Missing(feed) for path in sorted(files.keys() - read) for feed in feeds_of_path(config, path)]


def still_expected(missing: Iterable[Missing], files: Files) -> list[Missing]:
    """A baseline that is deleted together with its job is not missing. A floor needs no file."""
    return [
        each
        for each in missing
        if each.feed.benchmark.baseline is None or each.feed.baseline in files or each.feed.fallback in files
    ]


def owns_every_baseline(config: Config, workflow: str) -> bool:
    """Whether this is the only watched workflow, so that no other can be meant to feed a baseline."""
    return config.workflows == (workflow,) and not config.shared_workflows


def without_unrelated_jobs(
    config: Config, workflows: Sequence[WorkflowState], dues: Mapping[str, Due], results: Sequence[Result]
) -> tuple[list[WorkflowState], list[Result]]:
    """Counts a shared workflow as ended once no benchmark job is left to wait for."""
    ended = {
        name
        for state in workflows
        if config.is_shared(name := state.run.workflow)
        and name in dues
        and not _is_awaited(state, dues[name])
    }
    return (
        [replace(state, running=False) if state.run.workflow in ended else state for state in workflows],
        [replace(result, ended=True) if result.job.workflow in ended else result for result in results],
    )


def _is_awaited(state: WorkflowState, due: Due) -> bool:
    if any(job.conclusion is None for job in state.jobs):
        return True
    if not due.knows_trunk:
        # Any baseline that has no job yet may be waiting for a build.
        return not state.jobs or bool(due.missing)
    return any(not _skips_of(each, state) for each in due.missing)


def account_for(config: Config, state: WorkflowState, due: Due, *, edits_workflows: bool) -> Account:
    """Says of each missing baseline whether it is a gap, and why, or was left out by the workflow."""
    if state.running:
        return Account()
    workflow = state.run.workflow
    is_shared = config.is_shared(workflow)
    # Without a trunk run, nobody knows which baselines are this workflow's, unless it is the only one.
    is_known = due.knows_trunk or owns_every_baseline(config, workflow)
    lacks_some = not state.jobs or (bool(due.missing) and not is_known)
    if state.failed_before_benchmarks and lacks_some and not is_shared:
        return Account([Gap(_likeliest(state.failures, state), Cause(Why.RUN_BROKE, workflow))])

    missing = due.missing if is_known else ()
    renamed = lookalikes(missing, () if is_shared else due.new_jobs, due.uploads)
    ran_other_jobs = not (state.jobs or state.skipped or is_shared)
    gaps, not_run = {}, []
    for index, each in enumerate(missing):
        path = each.feed.baseline
        if index in renamed:
            gaps[path] = Gap(renamed[index], Cause(Why.UNMATCHED), path, each.feed.platform)
        elif due.knows_trunk and not each.name:
            continue  # No job feeds it on trunk either.
        elif failures := _failures_behind(each, state):
            gaps.setdefault(path, Gap(_likeliest(failures, state), Cause(Why.NOT_FED), path))
        elif ran_other_jobs and edits_workflows and due.knows_trunk:
            gaps.setdefault(path, Gap(state.run.as_job, Cause(Why.NOT_FED), path))
        elif due.knows_trunk:
            not_run.append(path)
    looks_renamed = not (state.jobs or is_shared) and bool(lookalikes(missing, state.unmatched))
    return Account(
        gaps=[gaps[path] for path in sorted(gaps)],
        not_run=sorted(set(not_run) - gaps.keys()),
        matches_no_job=(ran_other_jobs and bool(state.unmatched)) or looks_renamed,
    )


def lookalikes(
    missing: Sequence[Missing], jobs: Iterable[Job], uploads: Sequence[Upload] = ()
) -> dict[int, Job]:
    """By index in `missing`, a job that resembles it in its name or in the files that it uploaded."""
    words = [_words_of(each) for each in missing]
    found: dict[int, tuple[float, Job]] = {}
    candidates: list[tuple[Job, Upload | None]] = [(job, None) for job in jobs]
    candidates += [(upload.job, upload) for upload in uploads]
    for job, upload in candidates:
        text = f"{job.name} {upload.name}" if upload else job.name
        scores = {index: likeness(of_missing, text) for index, of_missing in enumerate(words)}
        fitting = {
            index: score
            for index, score in scores.items()
            if (_holds_actual(upload, missing[index]) if upload else score >= RESEMBLES)
        }
        # A job stands for the missing one that it resembles most, and not for that one's neighbours.
        best = max(fitting.values(), default=0)
        for index in (index for index, score in fitting.items() if score == best):
            if index not in found or found[index][0] < best:
                found[index] = best, job
    return {index: job for index, (_, job) in found.items()}


def _by_role(names: Iterable[str], feeds: FeedsOf) -> dict[Hashable, dict[str, Feed]]:
    """Of names that differ only in the runner, one is kept."""
    roles: dict[Hashable, dict[str, Feed]] = defaultdict(dict)
    for name in {job_key(feeds(name)): name for name in sorted(names)}.values():
        for feed in feeds(name):
            if not feed.misdirected:
                roles[role_of(feed)][name] = feed
    return dict(roles)


def _words_of(missing: Missing) -> frozenset[str]:
    if missing.name:
        return words_of(missing.name)
    # Its name would hold the plain start of the entry's regex, and the fields of the baseline's path.
    entry, values = missing.feed.benchmark, missing.feed.values
    start = re.split(r"[^\w /-]", entry.job.removeprefix("^"), maxsplit=1)[0]
    fields = [value for name, value in values.items() if f"<{name}>" in entry.job]
    return words_of(" ".join([start, *fields])) if fields else frozenset()


def _holds_actual(upload: Upload, missing: Missing) -> bool:
    feed = missing.feed
    # Without a trunk run the job may be an old one that gathers the others' files, so the name must fit.
    is_named = match_end(feed.benchmark.artifact or "", upload.name, feed.values) is not None
    holds = any(match_actual(feed, path, feed.values) is not None for path in upload.files)
    return holds and (is_named or bool(missing.name))


def _skips_of(missing: Missing, state: WorkflowState) -> list[Job]:
    """A skipped matrix or called workflow is listed once, under the start of its jobs' names."""
    starts = ((job, job.name.partition("${{")[0]) for job in state.skipped)
    return [
        job
        for job, start in starts
        if missing.name == start
        or (start != job.name and start and missing.name.startswith(start))
        or missing.name.startswith((f"{start} (", f"{start} / "))
    ]


def _failures_behind(missing: Missing, state: WorkflowState) -> list[Job]:
    """The failures that may have kept this job from running."""
    skips = _skips_of(missing, state)

    def may_explain(failure: Job) -> bool:
        if in_its_run := [skip for skip in skips if skip.run == failure.run]:
            return any(may_have_skipped(failure, skip) for skip in in_its_run)
        return bool(missing.name) or not _follows_a_red_benchmark(failure, state)

    return list(filter(may_explain, state.failures))


def _follows_a_red_benchmark(failure: Job, state: WorkflowState) -> bool:
    """A job that sums up the others fails whenever CI's own checker has failed a benchmark."""
    ends = [job.finished_at for job in state.jobs if job.conclusion == "failure" and job.finished_at]
    return failure in state.jobs or any(end <= failure.started_at for end in ends if failure.started_at)


def _likeliest(failures: Sequence[Job], state: WorkflowState) -> Job:
    """The job to look at first: a failed build, rather than a benchmark or a job that was cancelled."""
    return min(failures, key=lambda job: (job in state.jobs, job.conclusion != "failure"))
