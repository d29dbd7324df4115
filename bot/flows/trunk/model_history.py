"""All that the store has of one model. It downloads nothing, and keeps only that model's rows in memory."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from bot.core.ci.results import Actual
from bot.core.sweep.commit_runs import with_other_jobs
from bot.core.sweep.history import TrunkRun
from bot.core.tables.reader import Key
from bot.flows.context import Project
from bot.flows.trunk.history import executions_of, watched_workflows, without_superseded

# Anyone may ask, so the work has bounds: runs of each workflow, and rows that are unpacked.
MOST_RUNS = 5_000
MOST_ROWS = 2_000_000
_BATCH = 50


def stored_runs_of(
    project: Project, branch: str, paths: Collection[str], keys: Collection[Key]
) -> list[TrunkRun]:
    """The branch's stored runs of these baselines, oldest first. Past the bounds, the oldest are left out."""
    store, workflows = project.store.history, set(watched_workflows(project).values())
    records = [each for name in workflows for each in store.newest(project.repo.key, branch, name, MOST_RUNS)]
    records.sort(key=lambda stored: (stored.committed_at, stored.run.id), reverse=True)
    found: list[TrunkRun] = []
    rows = 0
    for start in range(0, len(records), _BATCH):
        runs = executions_of(project, records[start : start + _BATCH], paths.__contains__)
        actuals = {
            id(r.actual): r.actual for run in runs for results in run.results.values() for r in results
        }
        found[:0] = _with_actuals(runs, {number: _only(each, keys) for number, each in actuals.items()})
        rows += sum(len(actual.rows) for actual in actuals.values())
        if rows > MOST_ROWS:
            break
    return without_superseded(with_other_jobs(found))


def _only(actual: Actual, keys: Collection[Key]) -> Actual:
    """One other row stays, since a job without any rows would count as broken."""
    return replace(actual, rows=tuple(row for row in actual.rows if row.key in keys) or actual.rows[:1])


def _with_actuals(runs: Iterable[TrunkRun], by_id: dict[int, Actual]) -> Iterator[TrunkRun]:
    for run in runs:
        results = {
            path: [replace(result, actual=by_id[id(result.actual)]) for result in of_path]
            for path, of_path in run.results.items()
        }
        yield replace(run, results=results)
