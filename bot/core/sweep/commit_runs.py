"""Completes a run that had only some of a baseline's jobs with the other jobs of the same commit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from bot.core.ci.evidence import newest_results
from bot.core.ci.results import Result
from bot.core.sweep.history import TrunkRun


def with_other_jobs(runs: Sequence[TrunkRun]) -> list[TrunkRun]:
    """Completes each run, oldest first, so that half of a commit's jobs are never judged alone.

    A run that was cancelled before it left a row is left out, since a newer commit often causes that.
    """
    kept = [each for each in runs if each.run.conclusion != "cancelled" or each.has_rows]
    completed = [TrunkRun(each.run, {}) for each in kept]
    last: dict[tuple[str, str, str], TrunkRun] = {}
    for each, now in zip(kept, completed, strict=True):
        for path, own in each.results.items():
            key = each.run.sha, each.run.workflow, path
            if key not in last:
                now.results[path], last[key] = own, now
            elif any(result.job.ran_to_its_end for result in own):
                _complete(now, last[key], path, own)
                last[key] = now
    return [now for each, now in zip(kept, completed, strict=True) if now.results or not each.results]


def _complete(now: TrunkRun, earlier: TrunkRun, path: str, own: Sequence[Result]) -> None:
    """A run that repeats a job is a second measurement of that job's models, and of no others.

    A run that only adds jobs, or fills their gaps, takes the earlier run's place.
    """
    merged = newest_results([own, earlier.results[path]])
    now.results[path] = [replace(result, earlier=()) for result in merged]
    ran = [result for result in merged if any(result.job is each.job for each in own)]
    models = frozenset(chain(*(execution.keys for result in ran for execution in result.executions)))
    if not any(execution.keys for result in ran for execution in result.earlier):
        del earlier.results[path]
        if path in earlier.repeated:
            now.repeated[path] = earlier.repeated[path] | models
    elif len(ran) < len(merged):
        now.repeated[path] = models
