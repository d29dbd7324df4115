"""How often `tolerance: auto` blocks a real run of Liger-Kernel, and how many slowdowns it catches.

python -m benchmarks.timing_noise [--window 12] [--metric speed] [--shuffled] [--rows 100] [--untouched]

Each run is judged against the runs before it: as it is, and with slowdowns put in.
The targets hold for the defaults. With other options the figures are only shown.
"""

import argparse
import random
from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean, median, stdev

from benchmarks.targets import Targets, data_folder
from bot.core.ci.reading import read_rows
from bot.core.ci.results import Actual, Result
from bot.core.ci.runs import Job
from bot.core.config.feeds import feeds_of
from bot.core.config.project import parse_config
from bot.core.flaky.lists import FlakyList
from bot.core.noise.calibration import calibrate
from bot.core.noise.learn import ENOUGH_RUNS
from bot.core.verdicts.baselines import load_baseline
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.rules import Verdict
from tests.support import liger

KERNEL, ROW, THROUGHOUT = 1.15, 2, 1.25
MOST_BLOCKED, LEAST_KERNELS, LEAST_ROWS = 1 / 9, 0.9, 0.6
Z_SCORE = 3
# A slowdown can be called real only if at least this many later runs have it too.
LATER_RUNS = 2
# For `--shuffled`: from this day on, only these kernels show a large step, which looks like changed code.
SETTLED_SINCE = "2025-10"
CHANGED_KERNELS = ("distill_jsd_loss", "fused_linear_cross_entropy", "kto_loss")
DRAWS = 2


def values_of(result):
    return {key: float(cells[liger.VALUE]) for key, cells in result.actual.rows}


def kernel_of(key):
    return key[: len(liger.GROUP)]


class Auto:
    """The product: `calibrate` writes a baseline, and the run is judged against that file."""

    name = "tolerance: auto"

    def __init__(self, earlier, run):
        feeds = [run.feed]
        written = calibrate(load_baseline(feeds, {}), {str(n): [r] for n, r in enumerate(earlier)}).files
        self.baseline = load_baseline(feeds, {path: file.new.encode() for path, file in written.items()})
        self.run = run

    def findings(self, values):
        rows = [
            row._replace(cells=row.cells | {liger.VALUE: repr(values[row.key])})
            for row in self.run.actual.rows
            if row.key in values
        ]
        return judge(self.baseline, [replace(self.run, actual=Actual(rows))], FlakyList())[0]

    def failures(self, values):
        return {finding.key for finding in self.findings(values) if finding.blocks}


class Fixed:
    """A simple method to compare with. As with `auto`, only a slower row fails."""

    name = "5% above the median"

    def __init__(self, earlier, _run):
        series = defaultdict(list)
        for result in earlier:
            for key, value in values_of(result).items():
                series[key].append(value)
        self.limits = {key: self.limit(values) for key, values in series.items() if len(values) > 1}

    def limit(self, values):
        return 1.05 * median(values)

    def failures(self, values):
        return {key for key, value in values.items() if value > self.limits[key]}


class ZScore(Fixed):
    name = f"z-score above {Z_SCORE}"

    def limit(self, values):
        return fmean(values) + Z_SCORE * stdev(values)


def read_runs(metric):
    config = parse_config(liger.CONFIG.replace("speed", metric).encode(), {})
    (feed,) = feeds_of(config, "bench")
    return [
        Result(feed, Job(name), Actual(read_rows(feed, name, text.encode(), {})), ended=False)
        for name, text in liger.runs(data_folder(), liger.HBM3).items()
    ]


def in_order(runs, window):
    for place in range(window, len(runs)):
        yield runs[place - window : place], runs[place]


def shuffled(runs, window):
    """Each run against others drawn at random. With no real change left, a block is most likely false."""
    chance = random.Random(1)
    settled = [
        replace(run, actual=Actual([row for row in run.actual.rows if row.key[0] not in CHANGED_KERNELS]))
        for run in runs
        if run.job.name >= SETTLED_SINCE
    ]
    for run in settled * DRAWS:
        others = chance.sample([other for other in settled if other is not run], window)
        yield sorted(others, key=lambda other: other.job.name), run


def judged_values(earlier, run):
    """The run's rows that are in the newest earlier run, and in enough of them for a tolerance."""
    seen = Counter(key for result in earlier for key in values_of(result))
    newest = values_of(earlier[-1])
    return {key: value for key, value in values_of(run).items() if key in newest and seen[key] >= ENOUGH_RUNS}


def trial(method, values, single_rows, *, untouched_only):
    """For each kind of case, whether each one failed. Only a slowed row's failure counts as a catch."""

    def is_caught(keys, factor):
        slowed = values | {key: values[key] * factor for key in keys}
        return not method.failures(slowed).isdisjoint(keys)

    if untouched_only:
        return {"blocked": [is_caught(values, 1)]}
    kernels = defaultdict(list)
    for key in values:
        kernels[kernel_of(key)].append(key)
    return {
        "blocked": [is_caught(values, 1)],
        "kernels": [is_caught(keys, KERNEL) for keys in kernels.values()],
        "rows": [is_caught([key], ROW) for key in single_rows],
        "throughout": [is_caught(values, THROUGHOUT)],
    }


def real_slowdowns(earlier, run, later):
    """The kernels with a row that is more than 5% above its median in this run and in every later one."""
    since = list(map(values_of, [run, *later]))
    return {
        kernel_of(key)
        for key, limit in Fixed(earlier, run).limits.items()
        if len(later) >= LATER_RUNS and all(values.get(key, 0) > limit for values in since)
    }


def untouched(findings):
    failed = Counter(" ".join(kernel_of(finding.key)) for finding in findings if finding.blocks)
    unsure = sum(finding.verdict is Verdict.UNSURE for finding in findings)
    return f"{len(findings):,} rows, {unsure} unsure, {failed.total()} fail {dict(failed) or ''}"


def show(targets, name, outcomes, *, has_targets):
    lines = [
        ("blocked", "untouched runs that block", "<= 1 of 9", lambda share: share <= MOST_BLOCKED),
        ("lasted", "  for a kernel that stayed slower", None, None),
        ("false", "  for any other kernel", "<= 1 of 9", lambda share: share <= MOST_BLOCKED),
        ("kernels", "kernels 15% slower that fail", ">= 90%", lambda share: share >= LEAST_KERNELS),
        ("rows", "single rows twice as slow that fail", ">= 60%", lambda share: share >= LEAST_ROWS),
        ("throughout", "runs 25% slower throughout that fail", "all", lambda share: share == 1),
    ]
    for kind, what, target, is_met in (line for line in lines if outcomes[line[0]]):
        share = fmean(outcomes[kind])
        figure = f"{sum(outcomes[kind]):,} of {len(outcomes[kind]):,} ({share:.1%})"
        if has_targets and target:
            targets.hold(f"{name}: {what}", figure, target, is_met(share))
        else:
            targets.note(f"{name}: {what}", figure)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--window", type=int, default=12, help="runs to calibrate on")
    parser.add_argument("--metric", choices=["speed", "memory"], default="speed")
    parser.add_argument("--shuffled", action="store_true", help="calibrate on runs drawn at random")
    parser.add_argument("--untouched", action="store_true", help="put no slowdown in, which is quick")
    parser.add_argument("--rows", type=int, default=100, help="single rows to slow in each run")
    options = parser.parse_args()
    runs = read_runs(options.metric)
    targets, chance = Targets(), random.Random(0)
    outcomes = {kind: defaultdict(list) for kind in (Auto, Fixed, ZScore)}
    for earlier, run in (shuffled if options.shuffled else in_order)(runs, options.window):
        values = judged_values(earlier, run)
        single_rows = chance.sample(list(values), min(options.rows, len(values)))
        real = real_slowdowns(earlier, run, [] if options.shuffled else runs[runs.index(run) + 1 :])
        for kind, found in outcomes.items():
            method = kind(earlier, run)
            if kind is Auto:
                targets.note(run.job.name, untouched(method.findings(values)))
            for case, failed in trial(method, values, single_rows, untouched_only=options.untouched).items():
                found[case] += failed
            failing = set(map(kernel_of, method.failures(values)))
            found["lasted"].append(bool(failing & real))
            found["false"].append(bool(failing - real))
    is_standard = (options.window, options.metric, options.shuffled) == (12, "speed", False)
    for kind, found in outcomes.items():
        show(targets, kind.name, found, has_targets=is_standard and kind is Auto)
    targets.exit()


if __name__ == "__main__":
    main()
