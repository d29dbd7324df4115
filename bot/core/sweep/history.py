"""Trunk's runs judged against today's baselines, and what each cell showed in them."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.core.ci.results import Gap, Result
from bot.core.ci.runs import Run
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyList
from bot.core.noise.series import Observation, Series, devices_of
from bot.core.tables.reader import Key
from bot.core.verdicts.baselines import Baseline, Cell, Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_baseline import judge
from bot.core.verdicts.rules import Verdict


@dataclass(frozen=True)
class TrunkRun:
    """One attempt of a run on trunk, and its results by baseline."""

    run: Run
    results: dict[str, Sequence[Result]]
    # Where it ran only some jobs again, their models. The other results are an earlier run's.
    repeated: dict[str, frozenset[Key]] = field(default_factory=dict)

    @property
    def has_rows(self) -> bool:
        return any(result.actual.rows for results in self.results.values() for result in results)


@dataclass(frozen=True, eq=False)
class JudgedRun:
    """One run's results for a baseline, judged against the baseline as it is now."""

    results: Sequence[Result]
    findings: Mapping[Cell, Finding]
    gaps: Sequence[Gap]
    repeated: frozenset[Key] | None = None  # If set, only these models were measured in this run.

    @cached_property
    def lost_to_gaps(self) -> frozenset[Key]:
        """The models that a gap left out. Other job sets' values for them are not conclusive."""
        return frozenset(key for gap in self.gaps for key in gap.models)

    @cached_property
    def is_whole(self) -> bool:
        """Whether every model that ran has a row, so that a missing row means something."""
        feeds = [result.feed for result in self.results]
        return not self.gaps and any(not (feed.benchmark.partial or feed.unstable) for feed in feeds)

    @cached_property
    def models(self) -> frozenset[Key]:
        """The models that have a finding."""
        return frozenset(key for key, _ in self.findings)

    @cached_property
    def reporting_models(self) -> frozenset[Key]:
        """The models that left at least one value."""
        return frozenset(f.key for f in self.findings.values() if f.verdict is not Verdict.NO_RESULT)

    @cached_property
    def failed_models(self) -> frozenset[Key]:
        """The models whose status regressed, or that lack a value."""
        return frozenset(
            f.key
            for f in self.findings.values()
            if f.verdict is Verdict.NO_RESULT or (f.verdict is Verdict.FAIL and f.rule.is_status)
        )


@dataclass
class Timeline:
    """One baseline's runs, oldest first."""

    baseline: Baseline
    runs: list[tuple[Run, JudgedRun]] = field(default_factory=list)

    @property
    def newest_whole(self) -> JudgedRun:
        """The newest run without a gap, or else the newest."""
        return min((judged for _, judged in reversed(self.runs)), key=lambda judged: bool(judged.gaps))

    def findings(self) -> Iterator[Finding]:
        """The findings of all runs; once only for runs with equal results."""
        for judged in dict.fromkeys(judged for _, judged in self.runs):
            yield from judged.findings.values()

    def observations(self, cell: Cell, *, partial: bool = False) -> list[Observation]:
        """What each run showed for the cell. `partial` includes runs in which one of its jobs left a gap."""
        observations = []
        for run, judged in self.runs:
            is_own = judged.repeated is None or cell[0] in judged.repeated
            if not is_own or (cell[0] in judged.lost_to_gaps and not partial):
                continue
            finding = judged.findings.get(cell)
            if finding is not None and finding.verdict is not Verdict.SKIPPED:
                observations.append(Observation(run, finding))
            elif finding is None and cell[0] not in self.baseline.rows and judged.is_whole:
                observations.append(Observation(run, None))
        return observations

    def series(self, wanted: Callable[[Finding], bool] = lambda finding: True) -> list[Series]:
        """The series of each cell that has a `wanted` finding, in the order of the cells' names."""
        cells = sorted({(finding.key, finding.metric) for finding in self.findings() if wanted(finding)})
        every = map(self.observations, cells)
        return [Series(observations) for observations in every if any(seen.finding for seen in observations)]


@dataclass(frozen=True)
class History:
    """A timeline for each baseline that could be read, and an error for each that could not."""

    timelines: Mapping[str, Timeline]
    errors: Sequence[BadInput]


def replay(
    runs: Sequence[TrunkRun], files: Files, flaky: FlakyList, only: Container[Key] | None = None
) -> History:
    """Judges trunk's runs, oldest first, against today's files. `only` limits the rows."""
    by_path: dict[str, list[TrunkRun]] = defaultdict(list)
    for trunk_run in runs:
        for path, results in trunk_run.results.items():
            if results and not any(result.feed.misdirected for result in results):
                by_path[path].append(trunk_run)
    timelines, errors = {}, []
    for path, own in by_path.items():
        try:
            timelines[path] = _timeline(path, own, files, flaky, only)
        except BadInput as error:
            errors.append(error)
    return History(timelines, errors)


def _timeline(
    path: str, runs: Sequence[TrunkRun], files: Files, flaky: FlakyList, only: Container[Key] | None
) -> Timeline:
    baseline = load_baseline([result.feed for result in runs[-1].results[path]], files)
    if not baseline.rows:
        # A baseline that names its device turns other devices' runs into gaps. A new one takes the newest.
        devices = next(filter(None, (devices_of(each.results[path]) for each in reversed(runs))), frozenset())
        runs = [each for each in runs if devices_of(each.results[path]) <= devices]
    # Most runs have the same rows as another, and the store gives them one object. Those are judged once.
    known: dict[Hashable, JudgedRun] = {}
    newest_first = []
    for each in reversed(runs):
        results, repeated = each.results[path], each.repeated.get(path)
        identity = each.run.workflow, repeated, *((r.job.name, id(r.actual)) for r in results)
        if identity not in known:
            findings, gaps = judge(baseline, [r for r in results if not r.feed.unstable], flaky, only=only)
            known[identity] = JudgedRun(results, {(f.key, f.metric): f for f in findings}, gaps, repeated)
        newest_first.append((each.run, known[identity]))
    return Timeline(baseline, newest_first[::-1])
