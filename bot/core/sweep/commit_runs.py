"""Completes a run that had only some of a baseline's jobs with the other jobs of the same commit."""

from collections.abc import Sequence

from bot.core.ci.job_sets import is_same_runner, job_key, with_sets_joined
from bot.core.ci.results import Result
from bot.core.sweep.history import TrunkRun
from bot.core.tables.reader import Key

_Results = dict[str, Sequence[Result]]
_Repeated = dict[str, frozenset[Key]]


def with_other_jobs(runs: Sequence[TrunkRun]) -> list[TrunkRun]:
    """Completes each run, oldest first, so that half of a commit's jobs are never judged alone.

    A run that repeats a job is a second measurement of that job's models, and of no others. A run that only
    adds jobs, or fills their gaps, takes the earlier run's place.
    """
    completed: list[tuple[_Results, _Repeated]] = [({}, {}) for _ in runs]
    last: dict[tuple[str, str, str], tuple[_Results, _Repeated]] = {}
    for each, (results, repeated) in zip(runs, completed, strict=True):
        for path, own in each.results.items():
            key = each.run.sha, each.run.workflow, path
            if key not in last:
                results[path], last[key] = own, (results, repeated)
            elif ran := [result for result in own if result.job.ran_to_its_end]:
                earlier, repeated_earlier = last[key]
                replaced = [old for old in earlier[path] if any(_is_same_job(old, new) for new in ran)]
                kept = [old for old in earlier[path] if not any(_is_same_job(old, new) for new in ran)]
                unrun = [new for new in own if not any(_is_same_job(old, new) for old in kept + ran)]
                results[path], last[key] = with_sets_joined(kept + ran + unrun), (results, repeated)
                if not _models(replaced):
                    del earlier[path]
                    if path in repeated_earlier:
                        repeated[path] = repeated_earlier[path] | _models(ran)
                elif _models(kept):
                    repeated[path] = _models(ran + replaced)
    return [
        TrunkRun(each.run, results, repeated)
        for each, (results, repeated) in zip(runs, completed, strict=True)
        if results or not each.results
    ]


def _is_same_job(old: Result, new: Result) -> bool:
    """Whether the new one is another execution of the old. A job that left nothing may have moved runner."""
    is_alike = job_key([old.feed]) == job_key([new.feed])
    return is_alike and (not old.actual.rows or is_same_runner(old.feed.runner, new.feed.runner))


def _models(results: Sequence[Result]) -> frozenset[Key]:
    return frozenset(row.key for result in results for row in result.actual.rows)
