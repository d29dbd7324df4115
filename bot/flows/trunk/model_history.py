"""All that the store has of one model. It downloads nothing, and keeps only that model's rows in memory."""

from collections.abc import Collection
from dataclasses import replace

from bot.core.ci.results import Actual
from bot.core.sweep.commit_runs import with_other_jobs
from bot.core.sweep.history import TrunkRun
from bot.core.tables.reader import Key
from bot.flows.context import Project
from bot.flows.trunk.history import executions_of, watched_workflows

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

    def only_the_model(actual: Actual) -> Actual:
        """One other row stays, since a job without any rows would count as broken."""
        nonlocal rows
        rows += len(actual.rows)
        return replace(actual, rows=tuple(row for row in actual.rows if row.key in keys) or actual.rows[:1])

    for start in range(0, len(records), _BATCH):
        found[:0] = executions_of(
            project, records[start : start + _BATCH], paths.__contains__, only_the_model
        )
        if rows > MOST_ROWS:
            break
    return with_other_jobs(found)
