"""Which jobs speak for a commit, among its runs' attempts and the runs that it inherits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.core.config import Config
from bot.core.feeds import feeds_of
from bot.core.runs import BROKEN, Job, Run

# By a job's name, its executions in each run, newest run first. One run can have several of a name.
Offers = dict[str, list[list[Job]]]


@dataclass(frozen=True)
class Standing:
    """What the runs of one workflow amount to."""

    run: Run  # The newest that counts.
    jobs: tuple[Job, ...]  # The benchmark jobs.
    broken: tuple[Job, ...]  # Jobs of any kind that failed or were cancelled.
    running: bool
    stillborn: bool  # It failed before it had a benchmark job.
    is_foreign: bool = False  # It ran to its end and skipped nothing, yet no job matches the config.

    @property
    def went_wrong(self) -> bool:
        """A run can also fail with no job to show for it, as when its matrix cannot be built."""
        return bool(self.broken) or self.run.conclusion in BROKEN


def standing(config: Config, runs: Sequence[tuple[Run, Sequence[Job]]], head: str) -> Standing:
    """Merges one workflow's runs, newest first, on commits that differ only in their baselines."""
    # A repeat that the next push cancelled says nothing against the results that it was repeating.
    superseded = {run.id for run, _ in runs[:-1] if run.conclusion == "cancelled" and run.sha != head}
    offers: Offers = {}
    settled = False
    for run, jobs in runs:
        ours = _benchmark_jobs(config, run, jobs)
        _add_offers(config, offers, ours)
        # A cancelled run may not have got as far as creating all its jobs.
        settled |= bool(ours) and run.conclusion not in (None, "cancelled")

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
        is_foreign=run.conclusion == "success"
        and not chosen
        and all(j.conclusion != "skipped" for j in jobs),
    )


def _role(config: Config, name: str) -> object:
    """What stays the same when a job's name changes with its runner."""
    return [
        (feed.baseline, feed.platform, feed.values.get("shard"), [m.column for m in feed.measures])
        for feed in feeds_of(config, name)
    ]


def _add_offers(config: Config, offers: Offers, older: Sequence[Job]) -> None:
    by_name: dict[str, list[Job]] = defaultdict(list)
    for job in older:
        by_name[job.name].append(job)
    newcomers = {name: _role(config, name) for name in offers if name not in by_name}
    for name, jobs in by_name.items():
        if name not in offers and newcomers:
            role = _role(config, name)
            if renamed := next((other for other in newcomers if newcomers[other] == role), None):
                del newcomers[renamed]
                # Shards under two names would be two sets, so the new ones take over together.
                offers[name] = [
                    each for each in offers.pop(renamed) if each[0].run and each[0].run.conclusion
                ]
        offers.setdefault(name, []).append(jobs)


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
        if not _ran_again_renamed(config, job, ours)
    ]


def _ran_again_renamed(config: Config, job: Job, jobs: Sequence[Job]) -> bool:
    """A job that was carried over is listed in the later attempt too. One that is not has been replaced."""
    later = (other for other in jobs if other.attempt > job.attempt)
    return job.listed_id == job.id and any(_role(config, o.name) == _role(config, job.name) for o in later)
