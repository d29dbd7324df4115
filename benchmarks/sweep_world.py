"""A seeded default branch: what is true of each cell, and what its runs and pull requests measure.

Nothing here depends on a policy, so every policy meets the same days.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

DAYS = 90
MODELS, TIMED_MODELS, SHARDS = 24, 6, 2
CUDA, ROCM, SPEED = "expected/cuda/models.csv", "expected/rocm/models.csv", "expected/cuda/speed.csv"
KERNELS = "expected/cuda/kernels.csv"
COLUMNS = {CUDA: ("accuracy", "graph_breaks"), ROCM: ("accuracy", "graph_breaks"), SPEED: ("speedup",)}

STEPS, NEW_MODELS = 40, 2
REVERTED, LANDED_AGAIN, RECORDED_BY_AUTHOR, ENDS_FLAKE = 0.25, 0.5, 0.2, 0.5
FLAKES, FLAKE_RATES, BURSTY = 12, (0.02, 0.40), 0.25
NOISE, LOST_SHARDS = 0.01, 0.03
OUTAGE_DAYS, OUTAGE_CRASHES = 2, 0.7
PULLS_A_DAY, HARMFUL_PULLS = 3, 0.2

Cell = tuple[str, str, str]  # Baseline, model, metric.
Values = dict[Cell, str]
Rows = tuple[tuple[str, ...], ...]  # Each is a model, its cells, and how many graphs it compiled.


@dataclass
class Flake:
    cell: Cell
    kind: str  # better, worse, crash or lost
    rate: float
    bursty: bool
    start: int
    end: int

    def touches(self, cell: Cell) -> bool:
        return cell == self.cell or (self.kind == "lost" and cell[:2] == self.cell[:2])

    def chance(self, struck_last: bool) -> float:
        """A burst goes on half of the time; the share of runs that are struck stays `rate`."""
        if not self.bursty:
            return self.rate
        return 0.5 if struck_last else 0.5 * self.rate / (1 - self.rate)


@dataclass(frozen=True)
class Move:
    """A commit that really changes a cell."""

    at: int
    cell: Cell
    old: str | None
    new: str
    recorded: bool = False  # The same commit edits the baseline.


@dataclass(frozen=True)
class Pull:
    base: int
    newest_run: int  # Its base commit need not have a finished run of its own.
    rows: dict[str, list[Rows]]
    harms: tuple[Cell, ...]  # One cell, a kernel at all its sizes, or none.
    struck: list[Flake]
    truth: Values


@dataclass
class World:
    runs_a_day: int
    start: Values
    moves: list[Move]
    flakes: list[Flake]
    outage: range
    victims: set[tuple[str, str]]  # The models that crash in the outage.
    truth: list[Values] = field(default_factory=list)
    runs: list[dict[str, list[Rows]]] = field(default_factory=list)  # By baseline and shard; empty if lost.
    struck: list[list[Flake]] = field(default_factory=list)  # The flakes that show in each run.
    pulls: list[Pull] = field(default_factory=list)
    noise: dict[Cell, float] = field(default_factory=dict)  # Of each kernel.


def make_world(seed: int, runs_a_day: int) -> World:
    random, length = Random(seed), DAYS * runs_a_day
    start = {
        (path, f"model_{index:02}", metric): _first_value(random, metric)
        for path, metrics in COLUMNS.items()
        for index in range(TIMED_MODELS if path == SPEED else MODELS)
        for metric in metrics
    }
    flakes = [_flake(random, cell, length) for cell in random.sample(list(start), FLAKES)]
    moves = _moves(random, start, flakes, runs_a_day)
    dark = random.randrange(length - OUTAGE_DAYS * runs_a_day)
    victims = {cell[:2] for cell in start if cell[2] != "graph_breaks" and random.random() < OUTAGE_CRASHES}
    world = World(runs_a_day, start, moves, flakes, range(dark, dark + OUTAGE_DAYS * runs_a_day), victims)
    struck: list[Flake] = []
    for now in range(length):
        truth = (world.truth[-1] if now else start) | {m.cell: m.new for m in moves if m.at == now}
        world.truth.append(truth)
        live = [flake for flake in flakes if flake.start <= now < flake.end]
        down = victims if now in world.outage else set()
        struck = [flake for flake in live if random.random() < flake.chance(flake in struck)]
        world.struck.append(struck)
        world.runs.append(_measure(random, truth, struck, down, LOST_SHARDS))
        if now % runs_a_day == runs_a_day - 1:
            world.pulls += [_pull(random, world) for _ in range(PULLS_A_DAY)]
    return world


def _first_value(random: Random, metric: str) -> str:
    if metric == "accuracy":
        return "pass" if random.random() < 0.7 else "fail_accuracy"
    return str(random.randint(10, 30)) if metric == "graph_breaks" else f"{random.uniform(1, 3):.3f}"


def _shifted(random: Random, cell: Cell, value: str, *, better: bool, most: int = 3) -> str:
    """A status has only one way to go, whichever is asked for."""
    if cell[2] == "accuracy":
        return "fail_accuracy" if value == "pass" else "pass"
    if cell[2] == "graph_breaks":
        return str(int(value) + random.randint(1, most) * (-1 if better else 1))
    return f"{float(value) * (1 + random.uniform(0.06, 0.25) * (1 if better else -1)):.3f}"


def log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _flake(random: Random, cell: Cell, length: int) -> Flake:
    kinds = ["better", "worse"] * 3 + ["lost"] + ["crash"] * 2 * (cell[2] == "accuracy")
    start = random.choice([0, random.randrange(length)])
    end = random.choice([length, length, random.randint(start + 1, length)])
    rate = log_uniform(random, *FLAKE_RATES)
    return Flake(cell, random.choice(kinds), rate, random.random() < BURSTY, start, end)


def turns_of_change(random: Random, at: int, runs_a_day: int) -> Iterator[int]:
    """When a change lands, and perhaps is reverted, and perhaps lands again."""
    for _ in range(1 if random.random() >= REVERTED else 3 if random.random() < LANDED_AGAIN else 2):
        yield at
        at += math.ceil(log_uniform(random, 0.125, 5) * runs_a_day)


def _moves(random: Random, start: Values, flakes: list[Flake], runs_a_day: int) -> list[Move]:
    length = DAYS * runs_a_day
    values, busy_until, moves = dict(start), dict.fromkeys(start, 0), []
    for at in sorted(random.randrange(1, length) for _ in range(STEPS)):
        cell = random.choice([cell for cell in start if busy_until[cell] < at])
        old, recorded = values[cell], random.random() < RECORDED_BY_AUTHOR
        new = _shifted(random, cell, old, better=random.random() < 0.6)
        for flake in flakes:
            if flake.cell == cell and flake.start <= at < flake.end and random.random() < ENDS_FLAKE:
                flake.end = at
        for turn in turns_of_change(random, at, runs_a_day):
            moves.append(Move(turn, cell, old, new, recorded))
            values[cell], busy_until[cell] = new, turn
            old, new = new, old
    for index in range(NEW_MODELS):
        path, at = random.choice([CUDA, ROCM]), random.randrange(1, length)
        moves += [Move(at, (path, f"new_{index}", m), None, _first_value(random, m)) for m in COLUMNS[path]]
    return sorted((move for move in moves if move.at < length), key=lambda move: move.at)


def _measure(
    random: Random, truth: Values, struck: list[Flake], down: set[tuple[str, str]], losses: float
) -> dict[str, list[Rows]]:
    seen = dict(truth)
    for flake in struck:
        if flake.kind in ("better", "worse"):
            better = flake.kind == "better"
            seen[flake.cell] = _shifted(random, flake.cell, seen[flake.cell], better=better, most=1)
    lost = {flake.cell[:2] for flake in struck if flake.kind == "lost"}
    crashed = down | {flake.cell[:2] for flake in struck if flake.kind == "crash"}
    shards: dict[str, list[list[tuple[str, ...]]]] = {path: [[] for _ in range(SHARDS)] for path in COLUMNS}
    for index, (path, model) in enumerate(dict.fromkeys(cell[:2] for cell in truth)):
        cells = [seen[path, model, metric] for metric in COLUMNS[path]]
        if (path, model) in lost or (path == SPEED and (path, model) in crashed):
            continue
        if path == SPEED:
            cells = [f"{float(cells[0]) * random.gauss(1, NOISE):.3f}"]
        row = (model, "fail_to_run", "0", "0") if (path, model) in crashed else (model, *cells, "1")
        shards[path][index % SHARDS].append(row)
    return {
        path: [() if random.random() < losses else tuple(rows) for rows in of_path]
        for path, of_path in shards.items()
    }


def measure_again(
    random: Random, world: World, base: int, truth: Values, struck: list[Flake]
) -> tuple[dict[str, list[Rows]], list[Flake]]:
    """A repeat of a run in which these flakes showed. A burst goes on as it does from run to run."""
    live = (flake for flake in world.flakes if flake.start <= base < flake.end)
    struck = [flake for flake in live if random.random() < flake.chance(flake in struck)]
    models = {cell: value for cell, value in truth.items() if cell[0] != KERNELS}
    return _measure(random, models, struck, world.victims if base in world.outage else set(), 0), struck


def _pull(random: Random, world: World) -> Pull:
    base = len(world.truth) - 1 - random.randrange(world.runs_a_day)
    truth, harms = dict(world.truth[base]), None
    if random.random() < HARMFUL_PULLS and base not in world.outage:
        harms = random.choice([cell for cell in world.start if truth[cell] != "fail_accuracy"])
        truth[harms] = _shifted(random, harms, truth[harms], better=False)
    return _tested(random, world, base, truth, (harms,) if harms else ())


def harmless_pull(random: Random, world: World, base: int) -> Pull:
    return _tested(random, world, base, world.truth[base], ())


def _tested(random: Random, world: World, base: int, truth: Values, harms: tuple[Cell, ...]) -> Pull:
    struck = [f for f in world.flakes if f.start <= base < f.end and random.random() < f.rate]
    rows = _measure(random, truth, struck, world.victims if base in world.outage else set(), losses=0)
    return Pull(base, base - random.randrange(2), rows, harms, struck, truth)
