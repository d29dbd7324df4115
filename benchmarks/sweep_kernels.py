"""Adds noisy kernel timings to a world. Their noise is about that of Liger-Kernel's runs on an H100.

They have a random stream of their own, so a seed's other cells are the same with and without them.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from random import Random

from benchmarks.sweep_world import (
    KERNELS,
    LOST_SHARDS,
    RECORDED_BY_AUTHOR,
    SHARDS,
    Cell,
    Move,
    Pull,
    Rows,
    Values,
    World,
    harmless_pull,
    log_uniform,
    turns_of_change,
)

KERNEL_COUNT, SIZES, SHORT_SIZES = 6, (1, 2, 16, 32, 64), (1, 2)
# Standard deviations of a time's logarithm. Short rows also follow the host, all together.
STEADY_NOISE, SHORT_NOISE, HOST_NOISE = (0.002, 0.02), (0.03, 0.12), 0.07
SLOW_HOSTS, SLOW_HOST_FACTOR = 1 / 12, (1.2, 1.6)
SPIKES, SPIKE_FACTOR = 0.01, (1.05, 1.3)
STEPS, STEP_FACTOR = 4, (1.15, 1.5)
DAYS_PER_HARMFUL_PULL = 10


def with_kernels(world: World, seed: int) -> World:
    """The same days with a file of timings, and some more pull requests, each of which slows one kernel."""
    random = Random(f"kernels {seed}")
    kernels = [[(KERNELS, f"kernel_{k}:{size}", "ms") for size in SIZES] for k in range(KERNEL_COUNT)]
    start, noise = {}, {}
    for cells in kernels:
        scale = log_uniform(random, 0.02, 0.06)
        for cell, size in zip(cells, SIZES, strict=True):
            start[cell] = f"{scale * size:.5f}"
            noise[cell] = log_uniform(random, *(SHORT_NOISE if is_short(cell) else STEADY_NOISE))
    moves = _moves(random, start, kernels, world)
    truth = []
    for now in range(len(world.truth)):
        truth.append((truth[-1] if now else start) | {m.cell: m.new for m in moves if m.at == now})
    pulls = [_with_timings(random, pull, truth[pull.base], noise) for pull in world.pulls]
    span = DAYS_PER_HARMFUL_PULL * world.runs_a_day
    for first in range(0, len(truth), span):
        pull, cells = harmless_pull(random, world, first + random.randrange(span)), random.choice(kernels)
        slowed = truth[pull.base] | _scaled(truth[pull.base], cells, log_uniform(random, *STEP_FACTOR))
        pulls.append(replace(_with_timings(random, pull, slowed, noise), harms=tuple(cells)))
    return replace(
        world,
        start=world.start | start,
        moves=sorted([*world.moves, *moves], key=lambda move: move.at),
        truth=[old | new for old, new in zip(world.truth, truth, strict=True)],
        runs=[
            rows | _measure(random, now, noise, LOST_SHARDS)
            for rows, now in zip(world.runs, truth, strict=True)
        ],
        pulls=pulls,
        noise=noise,
    )


def _with_timings(random: Random, pull: Pull, truth: Values, noise: Mapping[Cell, float]) -> Pull:
    return replace(pull, rows=pull.rows | _measure(random, truth, noise, 0), truth=pull.truth | truth)


def time_again(random: Random, world: World, truth: Values) -> dict[str, list[Rows]]:
    """A repeat of the kernels, on another host."""
    return _measure(random, {cell: truth[cell] for cell in world.noise}, world.noise, 0)


def is_short(cell: Cell) -> bool:
    return cell[0] == KERNELS and int(cell[1].partition(":")[2]) in SHORT_SIZES


def _scaled(values: Values, cells: list[Cell], factor: float) -> Values:
    return {cell: f"{float(values[cell]) * factor:.5f}" for cell in cells}


def _moves(random: Random, start: Values, kernels: list[list[Cell]], world: World) -> list[Move]:
    moves = []
    for cells in random.sample(kernels, STEPS):
        factor = log_uniform(random, *STEP_FACTOR) ** (-1 if random.random() < 0.6 else 1)
        old, new, recorded = start, _scaled(start, cells, factor), random.random() < RECORDED_BY_AUTHOR
        for at in turns_of_change(random, random.randrange(1, len(world.truth)), world.runs_a_day):
            moves += [Move(at, cell, old[cell], new[cell], recorded) for cell in cells]
            old, new = new, old
    return [move for move in moves if move.at < len(world.truth)]


def _measure(
    random: Random, truth: Values, noise: Mapping[Cell, float], losses: float
) -> dict[str, list[Rows]]:
    host = math.exp(random.gauss(0, HOST_NOISE))
    host *= random.uniform(*SLOW_HOST_FACTOR) if random.random() < SLOW_HOSTS else 1
    shards: list[list[tuple[str, ...]]] = [[] for _ in range(SHARDS)]
    for index, (cell, value) in enumerate(truth.items()):
        time = float(value) * math.exp(random.gauss(0, noise[cell])) * (host if is_short(cell) else 1)
        time *= random.uniform(*SPIKE_FACTOR) if random.random() < SPIKES else 1
        shards[index // len(SIZES) % SHARDS].append((cell[1], f"{time:.5f}", "1"))
    return {KERNELS: [() if random.random() < losses else tuple(rows) for rows in shards]}
