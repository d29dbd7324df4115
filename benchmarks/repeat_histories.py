"""Plays real histories of timings as pull requests, with and without repeats.

    python -m benchmarks.repeat_histories [NAME...] [--plants 200]

Nobody publishes repeats of one commit, so neighbouring runs stand in for them. Even runs are trunk. From run
24 on, the baseline is calibrated on trunk's newest 20. A pull request on run t measures run t+1, then t-1 and
t-3 if it is repeated; a repeat of trunk gives t+2. It changes nothing, so every block counts as false. A
slowdown is planted by multiplying one row in all of its measurements. The targets are for `cuda` and
`reactant` together; each history is also shown alone.
"""

import argparse
import csv
import gzip
import random
from collections import Counter, defaultdict
from dataclasses import replace
from math import ceil

from benchmarks.repeat_policies import DEFAULT, POLICIES, TRUNK_RUN, Case, in_run, play
from benchmarks.targets import Targets, data_folder
from benchmarks.timing_noise import read_runs
from bot.core.ci.reading import read_rows
from bot.core.ci.results import Actual, Result
from bot.core.ci.runs import Job
from bot.core.config.feeds import feeds_of
from bot.core.config.project import parse_config
from bot.core.noise.calibration import calibrate
from bot.core.verdicts.baselines import load_baseline
from tests.support import liger

WITH_TARGETS, OTHERS = ("cuda", "reactant"), ("otelcpp", "liger")
TOGETHER = "cuda and reactant"
# Liger has only 21 runs on one device, so its pull requests start once trunk has six.
FIRST_RUN, FIRST_OF_LIGER, WINDOW = 24, 10, 20
MOST_BLAMED, MOST_JOBS, LEAST_CAUGHT = 0.02, 1, {1.2: 0.5, 2: 0.8}
CONFIG = b"""
version: 1
workflows: [benchmarks]
benchmarks:
  - job: bench
    artifact: results
    actual: results.csv
    baseline: expected.csv
    metrics:
      value: {better: lower, tolerance: auto}
"""


def read_history(name):
    """The config, and each run's result, oldest first."""
    if name == "liger":
        config = parse_config(liger.CONFIG.replace("repeat: {times: 0}\n", "").encode(), {})
        return config, [replace(run, job=Job("bench")) for run in read_runs("speed")]
    config, lines = parse_config(CONFIG, {}), defaultdict(list)
    (feed,) = feeds_of(config, "bench")
    with gzip.open(data_folder() / f"timings/histories/{name}.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            lines[int(row["run"])].append(f'"{row["name"]}",{row["value"]}\n')
    texts = ("".join(["name,value\n", *lines[run]]) for run in sorted(lines))
    return config, [Result(feed, Job("bench"), Actual(read_rows(feed, name, t.encode(), {}))) for t in texts]


def changed(result, keys, slowed=None, factor=1):
    """The result with only these rows, one of them multiplied."""
    (column,) = (metric.source for metric in result.feed.metrics)

    def scaled(row):
        return row._replace(cells=row.cells | {column: repr(float(row.cells[column]) * factor)})

    rows = (scaled(row) if row.key == slowed else row for row in result.actual.rows if row.key in keys)
    return replace(result, actual=Actual(tuple(rows)), ended=False)


def pull_on(config, runs, now):
    """A harmless pull request on this run, and its rows: those in all runs that stand in for its commit."""
    trunk = runs[now::-2][:WINDOW]
    feeds, named = [runs[now].feed], {str(n): [run] for n, run in enumerate(reversed(trunk))}
    files = {
        path: file.new.encode() for path, file in calibrate(load_baseline(feeds, {}), named).files.items()
    }
    ours, base = [runs[now + step] for step in (1, -1, -3)], [runs[now], runs[now + 2]]
    keys = frozenset(load_baseline(feeds, files).rows).intersection(*(run.keys for run in (*ours, *base)))
    ours, base = ([changed(run, keys) for run in some] for some in (ours, base))
    earlier = [(files, [in_run(changed(run, keys), TRUNK_RUN)]) for run in trunk[1:]]
    case = Case(config, files, ["bench"], lambda _, n: ours[n], lambda _, n: base[n], earlier, base_repeats=1)
    return case, sorted(keys)


def with_slowdown(case, key, factor):
    runs = [case.ours("bench", n) for n in range(3)]
    slowed = [changed(run, run.keys, key, factor) for run in runs]
    return replace(case, ours=lambda _, n: slowed[n])


def score(name, plants):
    config, runs = read_history(name)
    plants = plants / 10 if name == "liger" else plants  # Each of its runs has 1,700 rows to judge.
    bases = range(FIRST_OF_LIGER if name == "liger" else FIRST_RUN, len(runs) - 2, 2)
    chance, tallies = random.Random(name), {policy: Counter() for policy in POLICIES}
    for now in bases:
        case, keys = pull_on(config, runs, now)
        rows = chance.sample(keys, min(len(keys), ceil(plants / len(bases))))
        for policy, tally in tallies.items():
            outcome = play(case, policy)
            tally.update(pulls=1, blamed=bool(outcome.blocked), jobs=outcome.jobs, planted=len(rows))
            for factor in LEAST_CAUGHT:
                for key in rows:
                    blocked = play(with_slowdown(case, key, factor), policy).blocked
                    tally[factor] += any(finding.key == key for finding in blocked)
    return tallies


def show(targets, name, tallies):
    for policy, tally in tallies.items():
        pulls, blamed, jobs = tally["pulls"], tally["blamed"] / tally["pulls"], tally["jobs"] / tally["pulls"]
        lines = [
            (
                "harmless blamed",
                f"{tally['blamed']} of {pulls} ({blamed:.1%})",
                "<= 2%",
                blamed <= MOST_BLAMED,
            )
        ]
        for factor, least in LEAST_CAUGHT.items():
            share = tally[factor] / tally["planted"]
            figure = f"{share:.1%} of {tally['planted']}"
            lines.append((f"rows {factor} times slower caught", figure, f">= {least:.0%}", share >= least))
        lines.append(("more jobs for a harmless pull request", f"{jobs:.2f}", "<= 1", jobs <= MOST_JOBS))
        for what, figure, target, is_met in lines:
            if policy == DEFAULT and name == TOGETHER:
                targets.hold(f"{name}, {policy}: {what}", figure, target, is_met)
            else:
                targets.note(f"{name}, {policy}: {what}", figure)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=[*WITH_TARGETS, *OTHERS])
    parser.add_argument("--plants", type=int, default=200, help="about how many rows to slow in each history")
    options, targets = parser.parse_args(), Targets()
    scores = {}
    for name in options.names:
        scores[name] = score(name, options.plants)
        show(targets, name, scores[name])
    if scores.keys() >= set(WITH_TARGETS):
        both = {
            policy: sum((scores[name][policy] for name in WITH_TARGETS), Counter()) for policy in POLICIES
        }
        show(targets, TOGETHER, both)
    targets.exit()


if __name__ == "__main__":
    main()
