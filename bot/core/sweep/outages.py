"""Finds the runs in which many models failed at once, which the sweep ignores."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.core.ci.runs import Run
from bot.core.sweep.history import History, Timeline
from bot.core.tables.reader import Key

OUTAGE_SHARE = 0.3
OUTAGE_MODELS = 3


@dataclass(frozen=True)
class Outage:
    """A run that the sweep ignores for some baselines, with the models that failed in each of them."""

    run: Run
    failed: Mapping[str, frozenset[Key]]


class _Failures(NamedTuple):
    """One run of one baseline."""

    run: Run
    failed: frozenset[Key]
    models: int


def is_outage(failed: int, models: int) -> bool:
    """Whether so many models failed that the machine or the build is the likely cause."""
    return failed >= OUTAGE_MODELS and failed >= OUTAGE_SHARE * models


def longest_outage(agree: int) -> int:
    """After this many runs in a row, a model's failure is a regression, however many others fail too."""
    return 2 * agree


def find_outages(history: History, agree: int) -> list[Outage]:
    """The runs in which many models failed, of one baseline or of all together. Oldest first."""
    by_run: dict[Run, dict[str, _Failures]] = defaultdict(dict)
    for path, timeline in history.timelines.items():
        for failures in _failures(timeline, agree):
            by_run[failures.run][path] = failures
    outages = []
    for baselines in by_run.values():
        parts = list(baselines.values())
        everywhere = is_outage(sum(len(part.failed) for part in parts), sum(part.models for part in parts))
        failed = {
            path: part.failed
            for path, part in baselines.items()
            if everywhere or is_outage(len(part.failed), part.models)
        }
        if failed:
            outages.append(Outage(parts[0].run, failed))
    return sorted(outages, key=lambda outage: outage.run.created_at)


def without_outages(history: History, outages: Sequence[Outage]) -> History:
    """The history without the runs that were outages."""
    passed_over = {(path, outage.run) for outage in outages for path in outage.failed}
    timelines = {
        path: Timeline(line.baseline, [each for each in line.runs if (path, each[0]) not in passed_over])
        for path, line in history.timelines.items()
    }
    return replace(history, timelines=timelines)


def _failures(timeline: Timeline, agree: int) -> Iterator[_Failures]:
    """Each run's failed models, without lasting regressions and rows that have not reported yet."""
    reported: frozenset[Key] = frozenset()
    for (run, judged), regressed in zip(timeline.runs, _lasting_failures(timeline, agree), strict=True):
        reported |= judged.reporting_models
        counted = (judged.models & reported) - regressed
        yield _Failures(run, judged.failed_models & counted, len(counted))


def _lasting_failures(timeline: Timeline, agree: int) -> list[frozenset[Key]]:
    """For each run, the models that have failed ever since, and for longer than an outage may last."""
    failing_since = []
    succeeded: frozenset[Key] = frozenset()
    for _, judged in reversed(timeline.runs):
        succeeded |= judged.models - judged.failed_models
        failing_since.append(judged.failed_models - succeeded)
    streaks = Counter(key for keys in failing_since for key in keys)
    lasting = {key for key, runs in streaks.items() if runs >= longest_outage(agree)}
    return [keys & lasting for keys in reversed(failing_since)]
