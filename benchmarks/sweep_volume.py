"""How long the sweep thinks on PyTorch's volume: 100 runs of 7,000 rows, nearly all unchanged.

python -m benchmarks.sweep_volume
"""

import resource
from datetime import UTC, datetime, timedelta
from functools import cache
from random import Random
from time import process_time

from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import feeds_of
from bot.core.config.project import parse_config
from bot.core.sweep.health import WINDOW, trunk_health
from bot.core.sweep.history import TrunkRun
from bot.core.sweep.items import Flake
from bot.core.sweep.proposal import propose
from bot.core.tables.reader import Row

BASELINES, MODELS, SHARDS = 140, 50, 2
USUAL = {"accuracy": "pass", "graph_breaks": "7", "calls_captured": "500", "fallbacks_to_eager": "0"}
CONFIG = parse_config(
    rb"""
version: 1
workflows: [benchmarks]
benchmarks:
  - job: '(?P<suite>\d+) (?P<shard>\d+)'
    platform: cuda
    artifact: results
    actual: results.csv
    baseline: 'expected/{suite}.csv'
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
      calls_captured: {better: higher, tolerance: 5%, ratchet: false}
      fallbacks_to_eager: {better: lower}
""",
    {},
)


@cache
def results_of(suite: int, *, flaked: bool, improved: bool, lost: bool, outage: bool) -> list[Result]:
    rows = [
        Row((f"model_{i}",), USUAL | ({"accuracy": "fail_to_run"} if outage else {})) for i in range(MODELS)
    ]
    rows[0].cells.update({"accuracy": "fail_accuracy"} if flaked else {})
    rows[1].cells.update({"graph_breaks": "6"} if improved else {})
    actuals = [Actual(tuple(rows[shard::SHARDS])) for shard in range(SHARDS)]
    actuals[0] = Actual(cause=Cause(Why.NO_FILE)) if lost else actuals[0]
    names = [f"{suite} {shard}" for shard in range(SHARDS)]
    return [Result(feeds_of(CONFIG, n)[0], Job(n), actual) for n, actual in zip(names, actuals, strict=True)]


def main() -> None:
    random, start = Random(0), datetime(2026, 1, 1, tzinfo=UTC)
    lines = [("name", *USUAL), *((f"model_{index}", *USUAL.values()) for index in range(MODELS))]
    text = "".join(",".join(line) + "\n" for line in lines)
    files = {f"expected/{suite}.csv": text.encode() for suite in range(BASELINES)}
    runs = [
        TrunkRun(
            Run(index, "benchmarks", str(index), start + timedelta(hours=index)),
            {
                path: results_of(
                    suite,
                    flaked=suite % 2 == 0 and random.random() < 0.1,
                    improved=index > suite,
                    lost=random.random() < 0.02,
                    outage=index == 50,
                )
                for suite, path in enumerate(files)
            },
        )
        for index in range(WINDOW)
    ]
    began = process_time()
    found = trunk_health(CONFIG, files, runs)
    surveyed = process_time()
    proposal = propose(found, CONFIG, files)
    distinct, peak = results_of.cache_info().currsize, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{len(runs)} runs of {BASELINES * MODELS:,} rows; {distinct} distinct results in {len(files)} files"
    )
    print(f"survey  {surveyed - began:.1f} s: {len(found.changes)} changes, {len(found.of(Flake))} flakes")
    print(f"propose {process_time() - surveyed:.1f} s: {len(proposal.files)} files")
    print(f"peak memory {peak // 1024} MiB")


if __name__ == "__main__":
    main()
