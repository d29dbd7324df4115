"""Plays a policy through a world with the product's own functions. Every proposal is merged unread."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from csv import DictReader
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import takewhile

from benchmarks.sweep_world import COLUMNS, KERNELS, Cell, Pull, Rows, Values, World
from bot.core.ci.results import Actual, Cause, Result, Why
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import Feed, feeds_of
from bot.core.config.project import Config, parse_config
from bot.core.review.on_trunk import EARLIER_RESULTS, BaselineEvidence, TrunkEvidence, blame, needs_neighbours
from bot.core.sweep.health import WINDOW, trunk_health, without_outdated
from bot.core.sweep.history import TrunkRun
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


@dataclass(frozen=True)
class Reviewed:
    """A pull request's findings, and for each baseline the trunk run that they were compared with."""

    findings: Sequence[Finding]
    evidence: Mapping[str, int]

    @property
    def blocked(self) -> set[Cell]:
        return {cell_of(finding) for finding in self.findings if finding.blocks}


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
            listed=frozenset(cell_of(flake.findings[-1]) for flake in proposal.flakes),
            reported=frozenset(cell_of(item.finding) for item in (*found.changes, *found.wrong_baselines)),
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


def judge_pull(pull: Pull, record: Record) -> Judgement:
    """The pull request's results against the files of its base commit."""
    results = {path: _results(path, tuple(shards)) for path, shards in pull.rows.items()}
    return _judged(results, record.files[pull.base])


def compare_with_trunk(judgement: Judgement, pull: Pull, runs: list[TrunkRun], record: Record) -> Reviewed:
    """Excuses what the pull request shares with trunk's nearest whole result among the finished runs."""
    oldest = runs[pull.base].run.created_at - timedelta(weeks=1)
    whole: dict[str, list[BaselineEvidence]] = defaultdict(list)
    for index in takewhile(lambda i: runs[i].run.created_at >= oldest, range(pull.newest_run, -1, -1)):
        for path, results in runs[index].results.items():
            if not any(result.actual.cause for result in results):
                whole[path].append(BaselineEvidence(str(index), record.files[index], results))
    evidence = {}
    for path, (first, *earlier) in whole.items():
        is_needed = needs_neighbours([f for f in judgement.findings if f.baseline == path], first)
        evidence[path] = replace(first, neighbours=earlier[:EARLIER_RESULTS]) if is_needed else first
    nearest = {path: int(each.sha) for path, each in evidence.items()}
    files = record.files[pull.base]
    return Reviewed(blame(judgement, TrunkEvidence(evidence), files, files).findings, nearest)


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
