"""Finds benchmark jobs that trunk has renamed, so that the config no longer matches them."""

from collections.abc import Sequence

from bot.core.ci.runs import Job, Run
from bot.core.review.due import RUNS_TO_SEARCH, Missing, lookalikes, still_expected
from bot.core.sweep.history import TrunkRun
from bot.core.verdicts.baselines import Files
from bot.flows.context import Project
from bot.flows.results.other_jobs import job_names, listed_jobs, uploads_of


def renamed_jobs(project: Project, runs: Sequence[TrunkRun], files: Files) -> dict[str, Job]:
    """For each baseline that its workflow has stopped feeding, a new job that looks like the old one."""
    renamed: dict[str, Job] = {}
    for workflow in dict.fromkeys(each.run.workflow for each in runs):
        own = [each for each in runs if each.run.workflow == workflow]
        last_fed = {path: place for place, each in enumerate(own) for path in each.results}
        # Compare with all old jobs, so that a new job is matched to the one that it resembles most.
        results = (result for path, place in last_fed.items() for result in own[place].results[path])
        old = still_expected((Missing(result.feed, result.job.name) for result in results), files)
        for place in sorted(set(last_fed.values()) - {len(own) - 1}):
            since = [each.run for each in own[place + 1 :][-RUNS_TO_SEARCH:]]
            for index, job in _new_lookalikes(project, old, own[place].run, since).items():
                if last_fed.get(path := old[index].feed.baseline) == place:
                    renamed[path] = job
    return renamed


def _new_lookalikes(
    project: Project, missing: Sequence[Missing], last: Run, since: Sequence[Run]
) -> dict[int, Job]:
    known = job_names(project, [last])
    ran = (job for job in listed_jobs(project, since) if job.ran_to_its_end)
    new = [job for job in ran if job.name not in known and not project.feeds(job.name)]
    suspects = [] if project.config.is_shared(last.workflow) else new
    return lookalikes(missing, suspects, uploads_of(project, new))
