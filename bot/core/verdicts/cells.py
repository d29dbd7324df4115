"""Collects each cell's measurements from all executions of a baseline's jobs, and finds the gaps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from bot.core.ci.results import Actual, Cause, Gap, Result, Why
from bot.core.config.where import selects
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Cell
from bot.core.verdicts.comparable import respelt, why_incomparable
from bot.core.verdicts.measurements import Measurement, measure_absence, measure_row, of_repeated_rows

# The baseline of the code that an execution tested.
BaselineOf = Callable[[Result], Baseline]
Measured = dict[Cell, list[Measurement]]


def measure(
    baseline_of: BaselineOf, results: Iterable[Result], only: Container[Key] | None = None
) -> tuple[Measured, list[Gap]]:
    """Each cell's measurements, newest first within a job set; and the gaps. `only` limits the rows."""
    measured: Measured = defaultdict(list)
    gaps: list[Gap] = []
    for shards in job_sets(_comparable(baseline_of, result) for result in results):
        found = _rows_of(baseline_of, shards, only)
        due = list(_due_rows(baseline_of, shards, only))
        if broken := [(shard, shard.cause) for shard in shards if shard.cause]:
            lost = frozenset(due).difference(key for key, _ in found)
            gaps += [_gap(shard, cause, lost) for shard, cause in broken]
        elif all(shard.job.conclusion and any(each.ended for each in shard.executions) for shard in shards):
            if not (found or due) and _is_all_ignored(baseline_of, shards):
                cause = Cause(Why.NO_MATCHING_ROW, shards[0].feed.baseline)
                gaps.append(_gap(_likeliest(shards), cause))
            for key, execution in _absences(shards, due):
                for column, lost_cell in measure_absence(baseline_of(execution), execution, key).items():
                    found.setdefault((key, column), []).append(lost_cell)
                    found[key, column].sort(key=lambda each: each.result.order, reverse=True)
        for cell, measurements in found.items():
            measured[cell] += measurements
    return measured, gaps


def _comparable(baseline_of: BaselineOf, result: Result) -> Result:
    """The result without rows that cannot be compared. Its earlier executions join its job set."""

    def checked(execution: Result) -> Result:
        execution = respelt(baseline_of(execution), execution)
        cause = why_incomparable(baseline_of(execution), execution)
        return replace(execution, actual=Actual(cause=cause)) if cause else execution

    if not result.earlier:
        return checked(result)
    earlier = tuple(checked(replace(each, feed=result.feed)) for each in result.earlier)
    return replace(checked(result), earlier=earlier)


def job_sets(results: Iterable[Result]) -> list[list[Result]]:
    """The results by job set. Two entries that read the same job are two sets."""
    sets: dict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        sets[result.set_id, id(result.feed.benchmark)].append(result)
    return list(sets.values())


def _rows_of(baseline_of: BaselineOf, shards: Sequence[Result], only: Container[Key] | None) -> Measured:
    """One measurement for each time that the set measured a cell."""
    # Two shards of one run that have the same row are one execution that repeats it.
    rounds: dict[tuple[int, int, bool], list[Result]] = defaultdict(list)
    for shard in shards:
        for age, execution in enumerate(shard.executions):
            rounds[age, -execution.order[0], execution.feed.unstable].append(execution)
    found: Measured = {}
    for _, executions in sorted(rounds.items()):
        rows: Measured = defaultdict(list)
        for execution in executions:
            baseline = baseline_of(execution)
            for key, cells in execution.actual.rows:
                if only is None or key in only:
                    for column, measurement in measure_row(baseline, execution, key, cells).items():
                        rows[key, column].append(measurement)
        for cell, of_cell in rows.items():
            found.setdefault(cell, []).append(of_repeated_rows(of_cell) if of_cell[1:] else of_cell[0])
    return found


def _due_rows(
    baseline_of: BaselineOf, shards: Sequence[Result], only: Container[Key] | None
) -> Iterator[Key]:
    """The rows that the set must have. If its shards tested different bases, those that all of them list."""
    feed, baseline = shards[0].feed, baseline_of(shards[0])
    others = [other for other in map(baseline_of, shards) if other is not baseline]
    for key, row in () if feed.benchmark.partial else baseline.rows.items():
        if only is not None and key not in only:
            continue
        is_expected = selects(feed.benchmark.where, row) and any(row.get(m.column) for m in feed.metrics)
        if is_expected and all(key in other.rows for other in others):
            yield key


def _absences(shards: Sequence[Result], due: Iterable[Key]) -> Iterator[tuple[Key, Result]]:
    """Each execution that lacks a row of its own. A row that no shard ever had is lost once for each time
    that all shards ran.
    """
    jobs = [[each for each in shard.executions if each.is_whole and each.ended] for shard in shards]
    times = Counter(key for executions in jobs for each in executions for key in each.keys)
    owners = {key: executions for executions in jobs for each in executions for key in each.keys}
    anyone = jobs[shards.index(_likeliest(shards))][: min(map(len, jobs))]
    for key in due:
        executions = owners.get(key, anyone)
        # A row that moved to another shard was measured there.
        if (missed := len(executions) - times[key]) > 0:
            yield from [(key, each) for each in executions if key not in each.keys][:missed]


def _likeliest(shards: Sequence[Result]) -> Result:
    """The shard to name for what any of them may have lost."""
    return max(shards, key=lambda shard: shard.feed.unstable)


def _is_all_ignored(baseline_of: BaselineOf, shards: Sequence[Result]) -> bool:
    """Whether there are rows but the baseline has none of them, as when every name has changed."""
    known = [row.key in baseline_of(shard).rows for shard in shards for row in shard.actual.rows]
    return bool(known) and not any(known)


def _gap(result: Result, cause: Cause, models: frozenset[Key] = frozenset()) -> Gap:
    feed = result.feed
    return Gap(result.job, cause, feed.baseline, feed.platform, models, feed.set_name, feed.unstable)
