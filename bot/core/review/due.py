"""Which jobs are due, and what became of those without results.

A due job has delivered, or is `Missing`. That is pending while its workflow runs. Afterwards it is a `Gap` if
something broke, and otherwise `NotRun`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.ci.evidence import FeedsOf, WorkflowState, may_have_skipped
from bot.core.ci.job_sets import job_key, likeness, role_of, stands_for, words_of
from bot.core.ci.reading import match_actual
from bot.core.ci.results import Cause, Gap, Result, Why
from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed, feeds_of_path, files_fed, is_excluded, is_left_out
from bot.core.config.project import Config
from bot.core.config.templates import match_end
from bot.core.verdicts.baselines import Files

# A job's name resembles a missing job's if it holds this share of that name's words.
RESEMBLES = 0.7
# Trunk's commits can run different jobs, so this many are asked when something here needs explaining.
COMMITS_TO_ASK = 5
# What a workflow feeds on trunk is told by this many of its stored runs, or else of its listed ones.
STORED_RUNS_TO_ASK = 20
LISTED_RUNS_TO_ASK = 3
# The newest run may have skipped its benchmarks, so a few are searched.
RUNS_TO_SEARCH = 3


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
    # For each job here that matches no entry and that trunk has too: the benchmark jobs beside it there.
    beside: Mapping[str, Collection[str]] = field(default_factory=dict)
    uploads: Sequence[Upload] = ()

    @property
    def expected(self) -> list[Missing]:
        """Trunk's jobs. Without trunk history, expect results for every baseline."""
        return [each for each in self.missing if each.name or not self.knows_trunk]


@dataclass(frozen=True)
class NotRun:
    """A baseline that was not judged, though nothing broke here."""

    baseline: str
    lookalike: Job | None = None  # It seems to be the baseline's job, but matches no entry. So does trunk's.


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
    unfed = sorted(files.keys() - files_fed(config, fed))
    return [Missing(feed) for path in unfed for feed in feeds_of_path(config, path)]


def still_expected(missing: Iterable[Missing], files: Files) -> list[Missing]:
    """Leaves out baselines that were deleted together with their job. A floor needs no file, so it stays."""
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
    states = {state.run.workflow: state for state in workflows}
    ended = {
        name for name, due in dues.items() if config.is_shared(name) and not _is_awaited(states[name], due)
    }
    return (
        [replace(state, running=False) if state.run.workflow in ended else state for state in workflows],
        [replace(result, ended=True) if result.job.workflow in ended else result for result in results],
    )


def _is_awaited(state: WorkflowState, due: Due) -> bool:
    is_going = any(job.conclusion is None for job in state.jobs)
    return is_going or bool(not_skipped(due.expected, state)) or not (state.jobs or due.knows_trunk)


def shortfalls(
    config: Config, state: WorkflowState, due: Due, *, edits_workflows: bool
) -> list[Gap | NotRun]:
    """For a workflow that has ended: each baseline that it left without a job, and why."""
    if state.running:
        return []
    workflow = state.run.workflow
    is_only = owns_every_baseline(config, workflow)
    # Without a trunk run, nobody knows which baselines are this workflow's, unless it is the only one.
    is_guess = not (due.knows_trunk or is_only)
    # A run that broke may have been for a baseline that trunk's runs never feed, as when a label starts it.
    lacks_some = not state.jobs or (due.missing if is_guess else is_only and due.missing != due.expected)
    if state.failed_before_benchmarks and lacks_some and not config.is_shared(workflow):
        return [Gap(_likeliest(state.failures, state), Cause(Why.RUN_BROKE, workflow))]

    names = [job.name for job in state.unmatched]
    expected = [
        each for each in due.expected if each.name or not is_left_out(config, each.feed.baseline, names)
    ]
    # Each step below knows more than the one before, and replaces what that found.
    found: dict[str, Gap | NotRun] = {each.feed.baseline: NotRun(each.feed.baseline) for each in expected}
    for feed, job in _renamed(config, not_skipped(due.missing, state), state.unmatched, due):
        found[feed.baseline] = NotRun(feed.baseline, job)
    was_removed = edits_workflows and due.knows_trunk and ran_only_other_jobs(config, state)
    for each in () if is_guess else reversed(expected):
        if causes := _failures_behind(each, state) or [state.run.as_job] * was_removed:
            found[each.feed.baseline] = Gap(_likeliest(causes, state), Cause(Why.NOT_FED), each.feed.baseline)
    new_jobs = [job for job in state.unmatched if job.name not in due.beside]
    for feed, job in _renamed(config, due.missing if is_only else due.expected, new_jobs, due):
        found[feed.baseline] = Gap(job, Cause(Why.UNMATCHED), feed.baseline, feed.platform)
    return [found[path] for path in sorted(found)]


def ran_only_other_jobs(config: Config, state: WorkflowState) -> bool:
    """Whether a workflow that is meant for benchmarks neither ran nor skipped any."""
    return not (state.running or state.jobs or state.skipped or config.is_shared(state.run.workflow))


def _renamed(
    config: Config, missing: Sequence[Missing], jobs: Sequence[Job], due: Due
) -> list[tuple[Feed, Job]]:
    """The missing feeds for which one of these jobs seems to be theirs under another name."""

    def may_be(job: Job, each: Missing) -> bool:
        if each.name:
            return each.name not in due.beside.get(job.name, ())  # If trunk runs both, they are two jobs.
        return not is_excluded(config, job.name, each.feed.benchmark)

    # A shared workflow has too many unrelated jobs to go by their names.
    by_name = [job for job in jobs if not config.is_shared(job.workflow)]
    found = lookalikes(missing, by_name, [upload for upload in due.uploads if upload.job in jobs], may_be)
    return [(missing[index].feed, job) for index, job in sorted(found.items())]


def lookalikes(
    missing: Sequence[Missing],
    jobs: Iterable[Job],
    uploads: Sequence[Upload] = (),
    may_be: Callable[[Job, Missing], bool] = lambda job, missing: True,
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
            and may_be(job, missing[index])
        }
        # A job is matched only to the missing jobs that it resembles most.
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
                roles[role_of(feed), feed.benchmark.partial][name] = feed
    return dict(roles)


def _words_of(missing: Missing) -> frozenset[str]:
    if missing.name:
        return words_of(missing.name)
    # Its name would hold the plain start of the entry's regex, and the fields of the baseline's path.
    entry, values = missing.feed.benchmark, missing.feed.values
    start = re.split(r"[^\w /-]", entry.job.removeprefix("^"), maxsplit=1)[0]
    fields = [value for name, value in values.items() if f"<{name}>" in entry.job]
    return words_of(" ".join([start, *fields])) if fields else frozenset()


def is_named_for(missing: Missing, artifact: str) -> bool:
    """Whether the missing job's results would be in an artifact of this name."""
    return match_end(missing.feed.benchmark.artifact or "", artifact, missing.feed.values) is not None


def _holds_actual(upload: Upload, missing: Missing) -> bool:
    feed = missing.feed
    holds = any(match_actual(feed, path, feed.values) is not None for path in upload.files)
    # Without trunk's job to go by, this may be one that gathers the others' files, so the name must fit.
    return holds and (bool(missing.name) or is_named_for(missing, upload.name))


def not_skipped(missing: Iterable[Missing], state: WorkflowState) -> list[Missing]:
    """Those that no skipped job explains."""
    return [each for each in missing if not _skips_of(each, state)]


def _skips_of(missing: Missing, state: WorkflowState) -> list[Job]:
    return [job for job in state.skipped if stands_for(job.name, missing.name)]


def _failures_behind(missing: Missing, state: WorkflowState) -> list[Job]:
    """The failures that may have kept this job from running."""
    skips = _skips_of(missing, state)

    def may_explain(failure: Job) -> bool:
        if in_its_run := [skip for skip in skips if skip.run == failure.run]:
            return any(may_have_skipped(failure, skip) for skip in in_its_run)
        return bool(missing.name) or not _follows_a_red_benchmark(failure, state)

    return list(filter(may_explain, state.failures))


def _follows_a_red_benchmark(failure: Job, state: WorkflowState) -> bool:
    """Whether the failure is a benchmark job or began after one failed, as a summary job does."""
    red = (job for job in state.jobs if job.conclusion == "failure" and job.run == failure.run)
    ends = [job.finished_at for job in red if job.finished_at]
    return failure in state.jobs or any(end <= failure.started_at for end in ends if failure.started_at)


def _likeliest(failures: Sequence[Job], state: WorkflowState) -> Job:
    """The job to look at first: a failed build, rather than a benchmark or a job that was cancelled."""
    return min(failures, key=lambda job: (job in state.jobs, job.conclusion != "failure"))
