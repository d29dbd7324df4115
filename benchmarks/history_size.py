"""A year of PyTorch's trunk in the store: its size, and the queries' time beside that after a week."""

import hashlib
import random
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.targets import Targets
from bot.core.ci.results import Actual
from bot.core.ci.runs import Run
from bot.core.ci.validity import Source
from bot.core.sweep.health import WINDOW
from bot.core.tables.reader import Row
from bot.store.store import Store

REPO, WORKFLOW = "pytorch/pytorch", "inductor-periodic"
RUNS_A_WEEK, WEEKS, FILES, ROWS = 100, 52, 140, 50
FLAKES_A_RUN, STEPS_A_RUN = 20, 2
COMMITS_A_RUN = 5
# Two identical queries differ by about this much on a shared machine.
NOISE = 1.1


def sha(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def trunk_runs():
    dice, start = random.Random(0), datetime(2026, 1, 1, tzinfo=UTC)

    def row(key):
        counts = {
            name: str(dice.randrange(40)) for name in ("graph_breaks", "unique_graphs", "fallbacks_to_eager")
        }
        return Row(key, {"accuracy": "pass", "calls_captured": str(dice.randrange(5000)), **counts})

    def disturbed(actuals, cells):
        actuals = dict(actuals)
        for source in dice.choices(list(actuals), k=cells):
            rows, index = list(actuals[source].rows), dice.randrange(ROWS)
            rows[index] = row(rows[index].key)
            actuals[source] = Actual(tuple(rows))
        return actuals

    job = "periodic-dynamo-benchmarks-test / test (config_{}, 1, 2, linux.g5.4xlarge.nvidia.gpu)"
    usual = {
        Source(job.format(file), "training_timm.csv name", tuple(row(()).cells)): Actual(
            tuple(row((sha((file, model))[:20],)) for model in range(ROWS))
        )
        for file in range(FILES)
    }
    for number in range(RUNS_A_WEEK * WEEKS):
        usual = disturbed(usual, STEPS_A_RUN)
        created = start + timedelta(weeks=number / RUNS_A_WEEK)
        yield (
            Run(number, WORKFLOW, sha(number * COMMITS_A_RUN), created, branch="main"),
            disturbed(usual, FLAKES_A_RUN),
        )


def report_queries(store, runs):
    """The runs among the hundred commits under a pull request, and the nearest one's results."""
    commits = [sha((runs - 1) * COMMITS_A_RUN - back) for back in range(100)]
    records = store.history.at_commits(REPO, "main", commits)
    assert len(records) == 100 // COMMITS_A_RUN
    store.history.actuals([digest for _, digest in records[0].actuals])


def sweep_queries(store, runs):
    records = store.history.newest(REPO, "main", WORKFLOW, WINDOW)
    assert records[0].run.id == runs - 1
    store.history.actuals([digest for record in records for _, digest in record.actuals])


def timed(queries, store, runs):
    start = time.process_time()
    queries(store, runs)
    return time.process_time() - start


def measure(targets, folder):
    year = Store(f"sqlite:///{folder}/year.sqlite")
    for run, actuals in trunk_runs():
        year.history.save(REPO, run, run.created_at, "digest", {1: (run.created_at, actuals)})
        if run.id == RUNS_A_WEEK - 1:
            year.close()  # Folds the write-ahead log into the file.
            shutil.copy(folder / "year.sqlite", folder / "week.sqlite")
    year.close()
    week, size = Store(f"sqlite:///{folder}/week.sqlite"), (folder / "year.sqlite").stat().st_size
    print(f"{RUNS_A_WEEK * WEEKS:,} runs of {FILES * ROWS:,} rows, on SQLite")
    targets.hold("  size after a year", f"{size / 1e6:.0f} MB", "1,000 MB", size < 1e9)
    for name, queries, repeats in (("a report's", report_queries, 101), ("a sweep's", sweep_queries, 15)):
        pairs = [
            (timed(queries, week, RUNS_A_WEEK), timed(queries, year, RUNS_A_WEEK * WEEKS))
            for _ in range(repeats)
        ]
        ratio = median(late / early for early, late in pairs)
        figure = f"{median(late for _, late in pairs) * 1000:.0f} ms, {ratio:.2f}x"
        targets.hold(
            f"  {name} queries: after a year, and against a week", figure, f"{NOISE}x", ratio <= NOISE
        )


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as folder:
        measure(targets, Path(folder))
    targets.exit()
