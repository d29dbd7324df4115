"""Finds benchmark jobs that trunk has renamed, so that the config no longer matches them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.core.ci.runs import Job, Run
from bot.core.review.due import RUNS_TO_SEARCH, Missing, lookalikes, still_expected
from bot.core.sweep.history import TrunkRun
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.flows.results.other_jobs import job_names, listed_jobs, uploads_of


def renamed_jobs(project: Project, runs: Sequence[TrunkRun], files: Files) -> dict[str, Job]:
    """For each baseline that its workflow has stopped feeding, a new job that looks like the old one."""
    by_workflow: dict[str, list[TrunkRun]] = defaultdict(list)
    for each in runs:
        by_workflow[each.run.workflow].append(each)
    renamed: dict[str, Job] = {}
    for own in by_workflow.values():
        # Compare with all old jobs, so that a new job is matched to the one that it resembles most.
        newest = {path: results for each in own for path, results in each.results.items()}
        old = still_expected((Missing(r.feed, r.job.name) for each in newest.values() for r in each), files)
        for last, since, paths in _no_longer_fed(own):
            found = _new_lookalikes(project, old, last, since)
            renamed |= {path: job for i, job in found.items() if (path := old[i].feed.baseline) in paths}
    return renamed


def _no_longer_fed(runs: Sequence[TrunkRun]) -> Iterator[tuple[Run, list[Run], set[str]]]:
    """Each run that was the last to feed some baselines, the newest runs after it, and those baselines."""
    fed_since: set[str] = set()
    for index, each in reversed(list(enumerate(runs))):
        since = [later.run for later in runs[index + 1 :][-RUNS_TO_SEARCH:]]
        if since and (paths := each.results.keys() - fed_since):
            yield each.run, since, paths
        fed_since.update(each.results)


def _new_lookalikes(
    project: Project, missing: Sequence[Missing], last: Run, since: Sequence[Run]
) -> dict[int, Job]:
    known = job_names(project, [last])
    ran = (job for job in listed_jobs(project, since) if job.ran_to_its_end)
    new = [job for job in ran if job.name not in known and not project.feeds(job.name)]
    suspects = [] if project.config.is_shared(last.workflow) else new
    return lookalikes(missing, suspects, uploads_of(project, new))
