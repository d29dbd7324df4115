"""Plays a policy through a world with the product's own functions. Every proposal is merged unread."""

from collections.abc import Callable, Mapping
from csv import DictReader
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from random import Random

from benchmarks.repeat_policies import TRUNK_RUN, Case, Measure, in_run
from benchmarks.sweep_kernels import time_again
from benchmarks.sweep_world import (
    COLUMNS,
    KERNELS,
    SHARDS,
    Cell,
    Flake,
    Pull,
    Rows,
    Values,
    World,
    measure_again,
)
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import Feed, feeds_of
from bot.core.config.project import Config, parse_config
from bot.core.review.on_trunk import RECENT_RESULTS
from bot.core.sweep.health import WINDOW, trunk_health, without_outdated
from bot.core.sweep.history import TrunkRun
from bot.core.sweep.items import WrongBaseline
from bot.core.sweep.proposal import propose
from bot.core.tables.reader import Row
from bot.core.update.rewrite import CellUpdate, FileUpdate, rewrite
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Checkout, Judgement, judge_all
from bot.core.verdicts.rules import WRITABLE

CONFIG_TEXT = rb"""
version: 1
workflows: [benchmarks]
benchmarks:
  - &models
    job: '(?P<platform>\w+) (?P<suite>models) (?P<shard>\d+)'
    artifact: results
    actual: results.csv
    baseline: 'expected/{platform}/{suite}.csv'
    measured: unique_graphs
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
  - <<: *models
    job: '(?P<platform>\w+) (?P<suite>speed) (?P<shard>\d+)'
    metrics:
      speedup: {better: higher, tolerance: 5%}
  - <<: *models
    job: '(?P<platform>\w+) (?P<suite>kernels) (?P<shard>\d+)'
    key: [name, size]
    group: [name]
    metrics:
      ms: {better: lower, tolerance: auto}
"""
CONFIG = parse_config(CONFIG_TEXT, {})
PROPOSING = parse_config(CONFIG_TEXT + b"sweep: {regressions: propose}\n", {})
METRICS = {**COLUMNS, KERNELS: ("ms",)}


@dataclass(frozen=True)
class Night:
    """What a policy did after a day's last run."""

    edits: Mapping[str, FileUpdate] = field(default_factory=dict)
    changes: tuple[CellUpdate, ...] = ()
    listed: frozenset[Cell] = frozenset()  # As flaky.
    reported: frozenset[Cell] = frozenset()  # In the issue.


@dataclass
class Record:
    files: list[Files] = field(default_factory=list)  # Of each run's commit, and then of the tip.
    nights: dict[int, Night] = field(default_factory=dict)


Policy = Callable[[int, list[TrunkRun], list[Files]], Night]


def cell_of(finding: Finding) -> Cell:
    return finding.baseline, finding.model, finding.metric


def sweep(config: Config) -> Policy:
    def night(day: int, runs: list[TrunkRun], files: list[Files]) -> Night:
        found = trunk_health(config, files[-1], runs[-WINDOW:])
        found = without_outdated(found, config, {sha: files[int(sha)] for sha in found.since_commits})
        if found.no_results:
            return Night()
        proposal = propose(found, config, files[-1])
        return Night(
            proposal.files,
            tuple(change for _, change in proposal.changes),
            listed=frozenset(cell_of(flake.finding) for flake in proposal.flakes),
            reported=frozenset(cell_of(item.finding) for item in (*found.changes, *found.of(WrongBaseline))),
        )

    return night


def accept_latest(every_days: int) -> Policy:
    """Kinder than PyTorch's script: it keeps a lost shard's rows, and writes no zeros of a crashed model."""

    def night(day: int, runs: list[TrunkRun], files: list[Files]) -> Night:
        if day % every_days:
            return Night()
        judgement = _judged(runs[-1].results, files[-1])
        edits, changes = rewrite(judgement, [f for f in judgement.findings if f.verdict in WRITABLE], [])
        return Night(edits, tuple(changes))

    return night


def trunk_runs(world: World) -> list[TrunkRun]:
    start, pace = datetime(2026, 1, 1, tzinfo=UTC), timedelta(days=1) / world.runs_a_day
    shared = cache(_results)
    return [
        TrunkRun(
            Run(index, "benchmarks", str(index), start + index * pace),
            {path: shared(path, tuple(shards)) for path, shards in rows.items()},
        )
        for index, rows in enumerate(world.runs)
    ]


def play(world: World, runs: list[TrunkRun], policy: Policy) -> Record:
    record, files = Record(), _with_values({}, world.start)
    for now in range(len(runs)):
        files = _with_values(files, {m.cell: m.new for m in world.moves if m.at == now and m.recorded})
        record.files.append(files)
        day, hour = divmod(now + 1, world.runs_a_day)
        if not hour:
            record.nights[now] = night = policy(day, runs[: now + 1], record.files)
            files = {**files, **{path: edit.new.encode() for path, edit in night.edits.items()}}
    record.files.append(files)
    return record


def case_of(world: World, pull: Pull, runs: list[TrunkRun], record: Record, seed: str) -> Case:
    """The pull request and its base commit, with what each repeat of them would measure."""

    def executions(name: str, first: dict[str, list[Rows]], truth: Values, struck: list[Flake]) -> Measure:
        random, rounds = Random(f"{seed} {name}"), [(first, struck)]

        def measure(job: str, before: int) -> Result:
            while len(rounds) <= before:
                rows, now = measure_again(random, world, pull.base, truth, rounds[-1][1])
                rounds.append((rows | time_again(random, world, truth), now))
            path, shard = _JOBS[job]
            return _results(path, tuple(rounds[before][0][path]))[shard]

        return cache(measure)

    base, week = pull.base, 7 * world.runs_a_day
    earlier = [
        (
            record.files[index],
            [in_run(each, TRUNK_RUN) for some in runs[index].results.values() for each in some],
        )
        for index in range(base - 1, max(base - min(week, RECENT_RESULTS) - 1, -1), -1)
    ]
    ours = executions("pull", pull.rows, pull.truth, pull.struck)
    trunk = executions("base", world.runs[base], world.truth[base], world.struck[base])
    return Case(CONFIG, record.files[base], list(_JOBS), ours, trunk, earlier, pull.newest_run < base)


def values_in(files: Files) -> Values:
    return {cell: value for path in METRICS for cell, value in _values(path, files.get(path, b"")).items()}


@cache
def _values(path: str, data: bytes) -> Values:
    return {(path, model, m): row[m] for model, row in _rows(path, data).items() for m in METRICS[path]}


def _key_columns(path: str) -> tuple[str, ...]:
    return ("name", "size") if path == KERNELS else ("name",)


def _rows(path: str, data: bytes) -> dict[str, dict[str, str]]:
    rows = DictReader(data.decode().splitlines())
    return {":".join(row[column] for column in _key_columns(path)): row for row in rows}


def _with_values(files: Files, changes: Values) -> Files:
    """An author's edit, which leaves the tolerances as they are."""
    edited = dict(files)
    for (path, model, metric), value in changes.items():
        rows = _rows(path, edited.get(path, b""))
        rows.setdefault(model, dict(zip(_key_columns(path), model.split(":"), strict=True)))[metric] = value
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        lines = [columns, *([rows[name].get(column, "") for column in columns] for name in sorted(rows))]
        edited[path] = "".join(",".join(line) + "\n" for line in lines).encode()
    return edited


def _judged(results: Mapping[str, list[Result]], files: Files) -> Judgement:
    return judge_all(CONFIG, Checkout(files), [result for some in results.values() for result in some])


@cache
def _job(path: str, shard: int) -> tuple[Feed, Job]:
    _, platform, suite = path.removesuffix(".csv").split("/")
    name = f"{platform} {suite} {shard}"
    return feeds_of(CONFIG, name)[0], Job(name)


def _results(path: str, shards: tuple[Rows, ...]) -> list[Result]:
    columns = (*METRICS[path], "unique_graphs")
    tables = [
        tuple(Row(tuple(name.split(":")), dict(zip(columns, cells, strict=True))) for name, *cells in shard)
        for shard in shards
    ]
    return [
        Result(*_job(path, shard), Actual(rows, None if rows else Cause(Why.NO_FILE)))
        for shard, rows in enumerate(tables)
    ]


_JOBS = {_job(path, shard)[1].name: (path, shard) for path in METRICS for shard in range(SHARDS)}
