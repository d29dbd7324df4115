"""Several runs of one trunk commit, seen together. As everywhere, each job's newest execution counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.core.ci.evidence import newest_results
from bot.core.ci.results import Result
from bot.core.sweep.history import TrunkRun

_Key = tuple[str, str, str]  # A commit, a workflow and a baseline.
_Attempt = tuple[datetime, list[Result]]  # The results of the jobs that were started at that time.


def with_earlier_runs(runs: Sequence[TrunkRun]) -> list[TrunkRun]:
    """Completes each run, oldest first, with the results that count from the earlier runs of its commit.

    A run that repeats a job stays a second observation. One that only adds jobs takes over the earlier
    run's results, so that half a commit's jobs are never judged alone.
    """
    runs = _in_order_of_execution(runs)
    by_run = [dict(each.results) for each in runs]
    last: dict[_Key, tuple[dict[str, Sequence[Result]], list[_Attempt]]] = {}
    for each, own in zip(runs, by_run, strict=True):
        for path in each.results:
            key, attempts = _key(each, path), _attempts(each, path)
            if key in last:
                earlier, earlier_attempts = last[key]
                attempts = sorted([*attempts, *earlier_attempts], key=lambda pair: pair[0], reverse=True)
                own[path] = newest_results([results for _, results in attempts])
                attempts = _still_counting(attempts, own[path])
                ran = {result.job.name for result in each.results[path] if result.job.ran_to_its_end}
                kept = {result.job.name for result in own[path]} - ran
                if all(result.job.name in kept for result in earlier[path] if result.actual.rows):
                    del earlier[path]
            last[key] = own, attempts
    return [
        replace(each, results=own) for each, own in zip(runs, by_run, strict=True) if own or not each.results
    ]


def _key(each: TrunkRun, path: str) -> _Key:
    return each.run.sha, each.run.workflow, path


def _attempts(each: TrunkRun, path: str) -> list[_Attempt]:
    by_start: dict[datetime, list[Result]] = defaultdict(list)
    for result in each.results[path]:
        by_start[each.reruns.get(result.job.name, each.run.created_at)].append(result)
    return list(by_start.items())


def _still_counting(attempts: Sequence[_Attempt], counted: Sequence[Result]) -> list[_Attempt]:
    """Drops the attempts that are wholly displaced, so that a commit with many runs stays quick."""
    left, kept = {id(result.job) for result in counted}, []
    for start, results in attempts:
        if own := left & {id(result.job) for result in results}:
            left -= own
            kept.append((start, results))
    return kept


def _in_order_of_execution(runs: Sequence[TrunkRun]) -> list[TrunkRun]:
    """Moves a baseline that was run again behind the commit's runs that were created before that."""
    places: dict[_Key, list[int]] = defaultdict(list)
    for place, each in enumerate(runs):
        for path in each.results:
            places[_key(each, path)].append(place)
    parts: dict[tuple[int, datetime, int], dict[str, Sequence[Result]]] = defaultdict(dict)
    for place, each in enumerate(runs):
        own = place, each.run.created_at, place
        if not (each.reruns and each.results):
            parts[own] = dict(each.results)
            continue
        for path, results in each.results.items():
            start = max(time for time, _ in _attempts(each, path))
            before = [other for other in places[_key(each, path)] if runs[other].run.created_at < start]
            behind = max([place, *before])
            parts[own if behind == place else (behind, start, place)][path] = results
    return [replace(runs[key[2]], results=parts[key]) for key in sorted(parts)]
