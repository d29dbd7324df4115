"""Several runs of one trunk commit, seen together."""

from collections.abc import Sequence

from bot.core.ci.evidence import newest_results
from bot.core.ci.results import Result
from bot.core.sweep.history import TrunkRun


def with_earlier_runs(runs: Sequence[TrunkRun]) -> list[TrunkRun]:
    """Completes each run, oldest first, with the jobs that only earlier runs of its commit have.

    A run that repeats a job stays a second observation. One that only adds jobs takes over the earlier
    run's results, so that half a commit's jobs are never judged alone.
    """
    by_run = [dict(each.results) for each in runs]
    last: dict[tuple[str, str, str], dict[str, Sequence[Result]]] = {}
    for each, own in zip(runs, by_run, strict=True):
        for path in each.results:
            key = each.run.sha, each.run.workflow, path
            if earlier := last.get(key):
                own[path] = newest_results([own[path], earlier[path]])
                ran = {result.job.name for result in each.results[path] if result.job.ran_to_its_end}
                kept = {result.job.name for result in own[path]} - ran
                if all(result.job.name in kept for result in earlier[path] if result.actual.rows):
                    del earlier[path]
            last[key] = own
    return [
        TrunkRun(each.run, own) for each, own in zip(runs, by_run, strict=True) if own or not each.results
    ]
