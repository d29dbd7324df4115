"""The check's rules on many random walks, and whether those walks notice faults that are planted.

python -m benchmarks.random_walk [--seeds FIRST LAST] [--no-faults | --fault WORDS]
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
from bot.core.ci.tested import Target
from bot.core.review.conclusion import Caveat, Conclusion, State
from bot.sandbox import Hub
from tests.support.walk import walk
from tests.support.walk_oracle import Violation
from tests.support.world import SharedStore


def passing_over_the_unmeasured(state, caveats=()):
    kept = tuple(each for each in caveats if each not in (Caveat.NOT_RUN, Caveat.EDIT_NOT_MEASURED))
    return Conclusion(State.SUCCESS if caveats and not kept else state, kept)


# Each replaces one name in the bot with a plausible mistake. A number is the rule that must notice it.
FAULTS = {
    "only a workflow's newest run counts": (
        "bot.core.ci.evidence._newest_first",
        lambda runs: [max(runs, key=lambda each: each[0].id)],
    ),
    "a skipped job displaces a result": ("bot.core.ci.evidence.counting_execution", lambda jobs: jobs[0]),
    "trunk's excuse never lapses": ("bot.core.verdicts.trunk.is_near", lambda ours, theirs: True),
    "trunk's evidence is its newest run alone": (
        "bot.flows.review.trunk_search.newest_results",
        lambda runs: runs[0],
    ),
    "a renamed job is not recognised": ("bot.core.review.due.lookalikes", lambda *arguments: {}),
    "the listing is trusted over the event": ("bot.flows.review.report.note_runs", lambda *arguments: None),
    "a check that hangs is left alone": ("bot.flows.queue.chores.STALE_CHECK_SECONDS", 10**9, 4),
    "one pass clears any number of failures": (
        "bot.core.verdicts.evidence.Evidence.confirms",
        lambda *arguments: False,
        5,
    ),
    "what no job measured is passed over": (
        "bot.core.review.conclusion.Conclusion",
        passing_over_the_unmeasured,
        6,
    ),
    "a run counts for any base": (
        "bot.flows.review.tested.target_of",
        lambda run, pulls, number, bases: Target(bases[0]),
        7,
    ),
    "a run is taken to have merged with the base's present tip": (
        "bot.flows.review.tested.tip_at",
        lambda moves, time, contained: next(moves).after,
    ),
    "GitHub's own stacks are taken for those made by hand": (
        "bot.core.ci.stack.Stack.merged_with",
        lambda stack, base: [base],
    ),
    "any dispatched run is trunk's": ("bot.flows.trunk.own_runs.takes_inputs", lambda file: False),
    "repeats are not counted": ("bot.core.repeats.plan._times_repeated", lambda job, state: 0, 8),
    "the budget is not kept": ("bot.core.repeats.ledger.Ledger.spent", lambda *arguments: 0, 8),
}


def outcome_of(store, seed):
    """What happened on the walk, or the rule that it broke."""
    store.empty()
    with Hub() as hub:
        try:
            return walk(hub, store, seed)
        except Violation as violation:
            return violation


def first_catch(store, seeds, name, mistake, rule=None):
    """A seed that breaks a rule without the fault too has caught nothing."""
    for seed in seeds:
        with patch(name, mistake):
            faulty = outcome_of(store, seed)
        is_broken = isinstance(faulty, Violation) and rule in (None, faulty.rule)
        if is_broken and not isinstance(outcome_of(store, seed), Violation):
            return f"rule {faulty.rule}, seed {seed}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 299), metavar=("FIRST", "LAST"))
    parser.add_argument("--no-faults", action="store_true")
    parser.add_argument("--fault", help="plant only the faults with these words, and make no other walk")
    options = parser.parse_args()
    seeds = range(options.seeds[0], options.seeds[1] + 1)
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    targets, counts, broken = Targets(), Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        store = SharedStore(Path(folder) / "bot.sqlite")
        if options.fault is None:
            for seed in seeds:
                if isinstance(outcome := outcome_of(store, seed), Violation):
                    broken.append(seed)
                    print(f"Seed {seed} breaks {outcome}", *outcome.__notes__, sep="\n", flush=True)
                else:
                    counts += outcome
            for what, times in sorted(counts.items()):
                targets.note(f"  {what}", f"{times:,}")
            targets.hold("Walks that break a rule", f"{len(broken)} of {len(seeds)}", "0", not broken)
        for title, fault in () if options.no_faults else FAULTS.items():
            if (options.fault or "") in title:
                first = first_catch(store, seeds, *fault)
                targets.hold(f"Planted: {title}", first or "not caught", "caught", bool(first))
    targets.exit()


if __name__ == "__main__":
    main()
