"""Trunk's runs as values, and each cell's story through them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from bot.core.ci.results import Gap, Result
from bot.core.ci.runs import Run
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList
from bot.core.sweep.trend import is_outage
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Cell, Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.rules import Verdict

AS_EXPECTED = "as expected"


@dataclass(frozen=True)
class TrunkRun:
    """Equal results are one object, shared between runs, and are judged once."""

    run: Run
    results: Mapping[str, Sequence[Result]]


@dataclass(frozen=True, eq=False)
class JudgedRun:
    """One run's results for a baseline, judged against the baseline as it is now."""

    results: Sequence[Result]
    findings: Mapping[Cell, Finding]
    gaps: Sequence[Gap]

    @cached_property
    def lost_to_gaps(self) -> frozenset[Key]:
        """The models that some job lost to a gap. It might have disagreed with its twins."""
        return frozenset(key for gap in self.gaps for key in gap.models)

    @cached_property
    def is_whole(self) -> bool:
        """Whether a model without a row was really not there."""
        feeds = [result.feed for result in self.results]
        return not self.gaps and any(not (feed.benchmark.partial or feed.unstable) for feed in feeds)


@dataclass(frozen=True)
class Observation:
    run: Run
    finding: Finding | None  # None for a model that was neither expected nor there.

    @property
    def value(self) -> Hashable:
        """What must be equal for two runs to tell the same story."""
        finding = self.finding
        if finding is None or not finding.changed:
            return AS_EXPECTED
        if finding.verdict in (Verdict.NO_RESULT, Verdict.CONFLICT) or finding.rule.is_measurement:
            return finding.verdict
        return (finding.actual if finding.rule.is_status else Decimal(finding.actual or 0),)


@dataclass
class Timeline:
    """One baseline's runs, oldest first, without outages."""

    baseline: Baseline
    runs: list[tuple[Run, JudgedRun]] = field(default_factory=list)

    def findings(self) -> Iterator[Finding]:
        for judged in dict.fromkeys(judged for _, judged in self.runs):
            yield from judged.findings.values()

    def story(self, cell: Cell, *, partial: bool = False) -> list[Observation]:
        """With `partial`, also the runs in which one of the model's jobs left a gap."""
        story = []
        for run, judged in self.runs:
            if cell[0] in judged.lost_to_gaps and not partial:
                continue
            finding = judged.findings.get(cell)
            if finding is not None and finding.verdict is not Verdict.SKIPPED:
                story.append(Observation(run, finding))
            elif finding is None and cell[0] not in self.baseline.rows and judged.is_whole:
                story.append(Observation(run, None))
        return story


@dataclass(frozen=True)
class History:
    timelines: Mapping[str, Timeline]
    outages: Sequence[Run]
    errors: Sequence[BadInput]


def replay(runs: Sequence[TrunkRun], files: Files, flaky: FlakyList) -> History:
    """Judges trunk's runs, oldest first, against today's files."""
    by_path: dict[str, list[tuple[Run, Sequence[Result]]]] = defaultdict(list)
    for trunk_run in runs:
        for path, results in trunk_run.results.items():
            if results and not any(result.feed.misdirected for result in results):
                by_path[path].append((trunk_run.run, results))
    timelines, errors = {}, []
    for path, series in by_path.items():
        try:
            timelines[path] = _timeline(series, files, flaky)
        except BadInput as error:
            errors.append(error)
    outages = _drop_outages(list(timelines.values()))
    return History(timelines, [trunk_run.run for trunk_run in runs if trunk_run.run.id in outages], errors)


def _timeline(series: Sequence[tuple[Run, Sequence[Result]]], files: Files, flaky: FlakyList) -> Timeline:
    timeline = Timeline(load_baseline([result.feed for result in series[-1][1]], files))
    judged_runs: dict[tuple[int, ...], JudgedRun] = {}
    for run, results in series:
        same = tuple(map(id, results))
        if same not in judged_runs:
            stable = [result for result in results if not result.feed.unstable]
            findings, gaps = judge(timeline.baseline, stable, flaky)
            judged_runs[same] = JudgedRun(results, {(f.key, f.metric): f for f in findings}, gaps)
        timeline.runs.append((run, judged_runs[same]))
    return timeline


def _drop_outages(timelines: Sequence[Timeline]) -> set[int]:
    """Takes out the runs in which many models crashed, of one baseline or of all together."""
    crashed: Counter[int] = Counter()
    models: Counter[int] = Counter()
    outages = set()
    for timeline in timelines:
        counts = list(zip(timeline.runs, _crash_counts(timeline), strict=True))
        for (run, _), count in counts:
            crashed[run.id] += count[0]
            models[run.id] += count[1]
        outages |= {run.id for (run, _), count in counts if is_outage(*count)}
        timeline.runs = [each for each, count in counts if not is_outage(*count)]
    whole_runs = {run_id for run_id in crashed if is_outage(crashed[run_id], models[run_id])}
    for timeline in timelines:
        timeline.runs = [(run, judged) for run, judged in timeline.runs if run.id not in whole_runs]
    return outages | whole_runs


def _crash_counts(timeline: Timeline) -> Iterator[tuple[int, int]]:
    """For each run, how many models crashed, of how many. A row that has not yet reported is new or stale."""
    alive: set[Key] = set()
    known: dict[tuple[JudgedRun, int], tuple[int, int]] = {}
    for _, judged in timeline.runs:
        if (judged, len(alive)) not in known:
            alive |= {f.key for f in judged.findings.values() if f.verdict is not Verdict.NO_RESULT}
            known[judged, len(alive)] = _crash_count(judged, alive)
        yield known[judged, len(alive)]


def _crash_count(judged: JudgedRun, alive: set[Key]) -> tuple[int, int]:
    crashed = {
        f.key
        for f in judged.findings.values()
        if f.verdict is Verdict.NO_RESULT or (f.verdict is Verdict.FAIL and f.rule.is_status)
    }
    return len(crashed & alive), len({key for key, _ in judged.findings} & alive)
