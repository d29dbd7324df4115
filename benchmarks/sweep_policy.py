"""90 simulated days: the sweep beside "accept the latest run", and pull requests with and without repeats.

    python -m benchmarks.sweep_policy [--seeds FIRST LAST] [--runs-a-day N] [--proposing] [--sweep-only]

Exits 1 if a target is missed. benchmarks/README.md defines each figure.
"""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median

from benchmarks import repeat_policies
from benchmarks.repeat_policies import DEFAULT, POLICIES, Outcome
from benchmarks.sweep_causes import Blamed, LetThrough, why_blamed, why_let_through
from benchmarks.sweep_kernels import is_short, with_kernels
from benchmarks.sweep_play import (
    CONFIG,
    PROPOSING,
    Record,
    accept_latest,
    case_of,
    cell_of,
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
    """The pull requests that one policy for repeats judged wrongly, by cause; and the jobs that it added."""

    blamed: Counter[str] = field(default_factory=Counter)
    let_through: Counter[str] = field(default_factory=Counter)
    jobs: int = 0

    def add(self, world: World, pull: Pull, outcome: Outcome) -> None:
        self.jobs += outcome.jobs
        if pull.harms and set(map(cell_of, outcome.blocked)).isdisjoint(pull.harms):
            self.let_through[why_let_through(world, pull, outcome)] += 1
        elif outcome.blocked and not pull.harms:
            self.blamed[why_blamed(world, pull, outcome)] += 1


@dataclass
class Score:
    tally: Counter[str] = field(default_factory=Counter)
    errors: dict[str, Errors] = field(default_factory=lambda: {policy: Errors() for policy in POLICIES})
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


def score_pulls(world: World, runs: list[TrunkRun], record: Record, score: Score, seed: int) -> None:
    for number, pull in enumerate(world.pulls):
        case = case_of(world, pull, runs, record, f"{seed} {number}")
        score.tally.update(["harmful" if pull.harms else "harmless"], jobs=len(case.jobs))
        for policy, errors in score.errors.items():
            errors.add(world, pull, repeat_policies.play(case, policy))


def spread(delays: list[float]) -> str:
    ordered = sorted(delays) or [math.nan]
    return f"{median(ordered):g}, {ordered[math.ceil(0.9 * len(ordered)) - 1]:g}".replace("inf", "never")


def figures(score: Score) -> dict[str, str]:
    tally = score.tally

    def of(part: str, whole: str) -> str:
        return f"{tally[part]:,} of {tally[whole]:,}"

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
        "Flaky listings of cells that never flaked": of("listed wrongly", "listed"),
        "Kernels: wrong baseline changes": of("wrong timings", "timings"),
        "Kernels: lasting changes of steady rows missed": of("timing moves missed", "timing moves"),
    }


def print_pulls(score: Score) -> None:
    harmless, harmful, errors = score.tally["harmless"], score.tally["harmful"], score.errors.values()

    def line(label: str, counts: Iterable[int], whole: int) -> None:
        print(f"  {label:60}" + "".join(f"{count / whole:18.1%}" for count in counts))

    tables = [
        (f"Blamed, of {harmless:,} harmless", Blamed, harmless, [each.blamed for each in errors]),
        (f"Let through, of {harmful:,} harmful", LetThrough, harmful, [each.let_through for each in errors]),
    ]
    for title, causes, whole, counts in tables:
        print(f"{title:62}" + "".join(f"{policy:>18}" for policy in POLICIES))
        for cause in causes:
            line(cause, (each[cause] for each in counts), whole)
        line("in all", (each.total() for each in counts), whole)
        print()
    line("More jobs, against the pull requests' own", (each.jobs for each in errors), score.tally["jobs"])
    print()


def targets(ours: Score, weekly: Score | None) -> dict[str, bool]:
    tally, errors = ours.tally, ours.errors[DEFAULT]
    met = {
        "no lasting improvement missed": not tally["missed"],
        "proposed within a median of 5 runs": median(ours.gain_delays) <= 5,
        "at most 2% of harmless pull requests blamed": errors.blamed.total() <= 0.02 * tally["harmless"],
        "at least 97.5% of harmful ones caught": errors.let_through.total() <= 0.025 * tally["harmful"],
        "at most 20% more jobs": errors.jobs <= 0.2 * tally["jobs"],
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
            if name == SWEEP:
                score_pulls(world, runs, record, scores[name], seed)
    columns = [figures(score) for score in scores.values()]
    print(f"Seeds {first} to {last}: {DAYS} days each, {options.runs_a_day} runs a day\n")
    print(f"{'':52}" + "".join(f"{name:>17}" for name in scores))
    for label in columns[0]:
        print(f"{label:52}" + "".join(f"{column[label]:>17}" for column in columns))
    print()
    print_pulls(scores[SWEEP])
    met = targets(scores[SWEEP], scores.get(WEEKLY))
    for target, is_met in met.items():
        print(f"{'met' if is_met else 'MISSED':8}{target}")
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
