"""The check's four rules on many random walks, and whether those walks notice faults that are planted.

python -m benchmarks.random_walk [--seeds FIRST LAST] [--no-faults]
"""

import argparse
import logging
import os
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import structlog

from benchmarks.targets import Targets
from bot.sandbox import Hub
from tests.support.walk import walk
from tests.support.walk_oracle import Violation
from tests.support.world import SharedStore, World

# Each replaces one name in the bot with a plausible mistake.
FAULTS = {
    "only a workflow's newest run counts": (
        "bot.core.ci.evidence._newest_first",
        lambda runs: [max(runs, key=lambda each: each[0].id)],
    ),
    "a skipped job displaces a result": ("bot.core.ci.evidence.counting_execution", lambda jobs: jobs[0]),
    "a renamed job is not recognised": ("bot.core.review.due.lookalikes", lambda *arguments: {}),
    "trunk's excuse never lapses": (
        "bot.core.review.on_trunk._unless_trunk_moved",
        lambda before, after: before,
    ),
    "trunk's evidence is its newest run alone": (
        "bot.flows.review.trunk_search.newest_results",
        lambda runs: runs[0],
    ),
    "the listing is trusted over the event": ("bot.flows.review.report.note_runs", lambda *arguments: None),
    "a check that hangs is left alone": ("bot.flows.queue.chores.STALE_CHECK_SECONDS", 10**9),
}


def outcomes(store, seeds):
    """Each seed with what happened on its walk, or with the rule that it broke."""
    for seed in seeds:
        store.empty()
        with Hub() as hub:
            world = World(hub, store)
            try:
                yield seed, walk(world, seed)
            except Violation as violation:
                yield seed, violation
            finally:
                world.bot.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 199), metavar=("FIRST", "LAST"))
    parser.add_argument("--no-faults", action="store_true")
    options = parser.parse_args()
    seeds = range(options.seeds[0], options.seeds[1] + 1)
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    targets, counts, broken = Targets(), Counter(), 0
    with tempfile.TemporaryDirectory() as folder:
        store = SharedStore(Path(folder) / "bot.sqlite")
        for seed, outcome in outcomes(store, seeds):
            if isinstance(outcome, Violation):
                broken += 1
                print(f"Seed {seed} breaks {outcome}", *outcome.__notes__, sep="\n", flush=True)
            else:
                counts += outcome
        for what, times in sorted(counts.items()):
            targets.note(f"  {what}", f"{times:,}")
        targets.hold("Walks that break a rule", f"{broken} of {len(seeds)}", "0", not broken)
        for fault, (name, mistake) in () if options.no_faults else FAULTS.items():
            with patch(name, mistake):
                caught = (
                    f"rule {o.rule}, seed {s}" for s, o in outcomes(store, seeds) if isinstance(o, Violation)
                )
                first = next(caught, None)
                del caught
            targets.hold(f"Planted: {fault}", first or "not caught", "caught", bool(first))
    targets.exit()


if __name__ == "__main__":
    main()
