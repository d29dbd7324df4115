"""The sweep beside "accept the latest run", over 90 simulated days of trunk.

    python -m benchmarks.sweep_policy [--seeds FIRST LAST] [--runs-a-day N] [--proposing] [--sweep-only]

Exits 1 if a target is missed. docs/sweep.md defines each figure.
"""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import median

from benchmarks.sweep_causes import Blamed, LetThrough, why_blamed, why_let_through
from benchmarks.sweep_kernels import is_short, with_kernels
from benchmarks.sweep_play import (
    CONFIG,
    PROPOSING,
    Record,
    Reviewed,
    accept_latest,
    cell_of,
    compare_with_trunk,
    judge_pull,
    play,
    sweep,
    trunk_runs,
    values_in,
)
from benchmarks.sweep_world import DAYS, KERNELS, Cell, Move, Pull, World, make_world
from bot.core.sweep.history import TrunkRun

# Tune only on seeds below 2000, so that these stay a fair test.
REPORTED_SEEDS = (2000, 2011)
LASTING_DAYS = 21
SWEEP, WEEKLY = "sweep", "latest, weekly"


@dataclass
class Errors:
    """The pull requests that were judged wrongly, by cause."""

    blamed: Counter[str] = field(default_factory=Counter)
    let_through: Counter[str] = field(default_factory=Counter)

    def add(self, world: World, pull: Pull, reviewed: Reviewed) -> None:
        if pull.harms and reviewed.blocked.isdisjoint(pull.harms):
            self.let_through[why_let_through(world, pull, reviewed)] += 1
        elif reviewed.blocked and not pull.harms:
            self.blamed[why_blamed(world, pull, reviewed)] += 1


@dataclass
class Score:
    tally: Counter[str] = field(default_factory=Counter)
    first: Errors = field(default_factory=Errors)  # In the first report.
    later: Errors = field(default_factory=Errors)  # Once trunk's run of the base commit has ended.
    gain_delays: list[float] = field(default_factory=list)
    loss_delays: list[float] = field(default_factory=list)


def compare(cell: Cell, old: str | None, new: str) -> int:
    """1 if the new value is better or the first, -1 if worse. Not by the judge, which is on trial."""
    if old is None:
        return 1
    if cell[2] == "accuracy":
        return 0 if new == old else 1 if new == "pass" else -1
    if cell[2] == "graph_breaks":
        return (int(new) < int(old)) - (int(new) > int(old))
    gain = float(new) / float(old) - 1 if cell[2] == "speedup" else float(old) / float(new) - 1
    margin = 0.25 if is_short(cell) else 0.05
    return (gain > margin) - (gain < -margin)


def score_changes(world: World, record: Record, score: Score) -> None:
    for now, night in record.nights.items():
        for change in night.changes:
            cell = cell_of(change.finding)
            wrong = compare(cell, change.value, world.truth[now][cell]) != 0
            if cell[0] == KERNELS:
                score.tally["timings"] += 1
                score.tally["wrong timings"] += wrong
                continue
            soon = world.truth[min(now + 5 * world.runs_a_day, len(world.truth) - 1)][cell]
            score.tally["changes"] += 1
            score.tally["wrong"] += wrong
            score.tally["wrong, no outage"] += wrong and now not in world.outage
            score.tally["overtaken"] += not wrong and compare(cell, change.value, soon) != 0
        for cell in night.listed:
            score.tally["listed"] += 1
            score.tally["listed wrongly"] += not any(f.touches(cell) and f.start <= now for f in world.flakes)


def lasting(world: World) -> Iterator[tuple[Move, range]]:
    """The changes that their authors did not record and that hold for LASTING_DAYS, with their runs."""
    for move in world.moves:
        later = [other.at for other in world.moves if other.cell == move.cell and other.at > move.at]
        spell = range(move.at, min(later, default=len(world.truth)))
        if not move.recorded and len(spell) >= LASTING_DAYS * world.runs_a_day:
            yield move, spell


def score_moves(world: World, record: Record, score: Score) -> None:
    held, week = [values_in(files) for files in record.files], 7 * world.runs_a_day
    for move, spell in lasting(world):
        cell, way = move.cell, compare(move.cell, move.old, move.new)
        if is_short(cell):
            continue
        if compare(cell, held[move.at].get(cell), move.new) != way:
            # The baseline is there already, as after the revert of a change that it never took.
            continue
        nights = [now for now in spell if now in record.nights]
        written = [now for now in nights if compare(cell, held[now + 1].get(cell), move.new) != way]
        told = sorted(written + [now for now in nights if cell in record.nights[now].reported])
        if cell[0] == KERNELS:
            score.tally["timing moves"] += 1
            score.tally["timing moves missed"] += not (written if way > 0 else told)
            continue
        if way < 0:
            score.loss_delays.append(told[0] - move.at + 1 if told else math.inf)
            continue
        score.gain_delays.append(written[0] - move.at + 1 if written else math.inf)
        flaking = any(f.touches(cell) and f.start < move.at + week and f.end > move.at for f in world.flakes)
        score.tally["gains"] += 1
        score.tally["missed"] += not written
        score.tally["flaking"] += flaking
        score.tally["flaking missed"] += flaking and not written
        score.tally["untold"] += not told
        score.tally["late"] += score.gain_delays[-1] > week


def score_pulls(world: World, runs: list[TrunkRun], record: Record, score: Score) -> None:
    for pull in world.pulls:
        judgement = judge_pull(pull, record)
        score.tally["harmful" if pull.harms else "harmless"] += 1
        score.tally["blamed plainly"] += not pull.harms and judgement.blocks
        first = compare_with_trunk(judgement, pull, runs, record)
        score.first.add(world, pull, first)
        unlisted = {cell_of(f) for f in first.findings if replace(f, flaky=False).blocks}
        score.tally["blamed with no list"] += not pull.harms and bool(unlisted)
        score.tally["let through with no list"] += bool(pull.harms) and unlisted.isdisjoint(pull.harms)
        # The bot judges a pull request again when trunk's run of its base commit ends.
        later = replace(pull, newest_run=pull.base)
        score.later.add(
            world, later, first if later == pull else compare_with_trunk(judgement, later, runs, record)
        )


def spread(delays: list[float]) -> str:
    ordered = sorted(delays) or [math.nan]
    return f"{median(ordered):g}, {ordered[math.ceil(0.9 * len(ordered)) - 1]:g}".replace("inf", "never")


def figures(score: Score) -> dict[str, str]:
    tally = score.tally

    def of(part: str, whole: str) -> str:
        return f"{tally[part]:,} of {tally[whole]:,}"

    def share(part: int, whole: str) -> str:
        return f"{part / tally[whole]:.1%}"

    return {
        "Wrong baseline changes": of("wrong", "changes"),
        "… outside the outage": f"{tally['wrong, no outage']:,}",
        "Right changes that trunk left within 5 days": f"{tally['overtaken']:,}",
        "Lasting improvements missed": of("missed", "gains"),
        "… of cells that go on flaking": of("flaking missed", "flaking"),
        "… missed, and not in the issue": str(tally["untold"]),
        "… not proposed within a week": str(tally["late"]),
        "Runs until an improvement is proposed (median, p90)": spread(score.gain_delays),
        "Runs until a regression is shown (median, p90)": spread(score.loss_delays),
        "Harmless pull requests blamed, by baselines alone": share(tally["blamed plainly"], "harmless"),
        "… once compared with trunk": share(score.first.blamed.total(), "harmless"),
        "… once trunk's run of their base has ended": share(score.later.blamed.total(), "harmless"),
        "… at first, if flaky lists excused nothing": share(tally["blamed with no list"], "harmless"),
        "Harmful pull requests let through": share(score.first.let_through.total(), "harmful"),
        "… if flaky lists excused nothing": share(tally["let through with no list"], "harmful"),
        "Flaky listings of cells that never flaked": of("listed wrongly", "listed"),
        "Kernels: wrong baseline changes": of("wrong timings", "timings"),
        "Kernels: lasting changes of steady rows missed": of("timing moves missed", "timing moves"),
    }


def print_causes(score: Score) -> None:
    harmless, harmful = score.tally["harmless"], score.tally["harmful"]
    tables = [
        (f"Blamed, of {harmless:,} harmless", Blamed, harmless, score.first.blamed, score.later.blamed),
        (
            f"Let through, of {harmful:,} harmful",
            LetThrough,
            harmful,
            score.first.let_through,
            score.later.let_through,
        ),
    ]
    for title, causes, whole, first, later in tables:
        print(f"{title:62}{'first report':>14}{'after trunk':>14}")
        for cause in causes:
            print(f"  {cause:60}{first[cause] / whole:14.1%}{later[cause] / whole:14.1%}")
        print(f"  {'in all':60}{first.total() / whole:14.1%}{later.total() / whole:14.1%}\n")


def targets(ours: Score, weekly: Score | None) -> dict[str, bool]:
    tally = ours.tally
    met = {
        "no lasting improvement missed": not tally["missed"],
        "proposed within a median of 5 runs": median(ours.gain_delays) <= 5,
        "at most 7% of harmless pull requests blamed": ours.first.blamed.total() <= 0.07 * tally["harmless"],
        "at most 2% of harmful ones let through": ours.first.let_through.total() <= 0.02 * tally["harmful"],
    }
    if weekly:
        met["at most 1/20 of the weekly policy's wrong changes, with and without the outage"] = all(
            20 * tally[name] <= weekly.tally[name] for name in ("wrong", "wrong, no outage")
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", nargs=2, type=int, default=REPORTED_SEEDS, metavar=("FIRST", "LAST"))
    parser.add_argument("--runs-a-day", type=int, default=4)
    parser.add_argument("--proposing", action="store_true", help="sweep with `regressions: propose`")
    parser.add_argument("--sweep-only", action="store_true", help="leave out the two other policies")
    options = parser.parse_args()
    policies = {SWEEP: sweep(PROPOSING if options.proposing else CONFIG)}
    if not options.sweep_only:
        policies |= {WEEKLY: accept_latest(7), "latest, nightly": accept_latest(1)}
    scores = {name: Score() for name in policies}
    first, last = options.seeds
    for seed in range(first, last + 1):
        world = with_kernels(make_world(seed, options.runs_a_day), seed)
        runs = trunk_runs(world)
        for name, policy in policies.items():
            record = play(world, runs, policy)
            score_changes(world, record, scores[name])
            score_moves(world, record, scores[name])
            score_pulls(world, runs, record, scores[name])
    columns = [figures(score) for score in scores.values()]
    print(f"Seeds {first} to {last}: {DAYS} days each, {options.runs_a_day} runs a day\n")
    print(f"{'':52}" + "".join(f"{name:>17}" for name in scores))
    for label in columns[0]:
        print(f"{label:52}" + "".join(f"{column[label]:>17}" for column in columns))
    print()
    print_causes(scores[SWEEP])
    met = targets(scores[SWEEP], scores.get(WEEKLY))
    for target, is_met in met.items():
        print(f"{'met' if is_met else 'MISSED':8}{target}")
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
