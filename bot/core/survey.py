"""What the sweep sees on trunk: lasting steps, flakes, cleared flakes and loose ends."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median

from bot.core.baselines import Files, load_baseline
from bot.core.config import Config
from bot.core.errors import BadInput
from bot.core.findings import Finding
from bot.core.flaky import FlakyEntry, FlakyList, load_flaky
from bot.core.history import AS_EXPECTED, Observation, Past, Timeline, TrunkRun, replay
from bot.core.judgement import Judgement
from bot.core.rules import WRITABLE
from bot.core.runs import Run
from bot.core.trend import CLEAN_RUNS, Trend, streak_of, trend_of

# How many of each workflow's newest runs a sweep looks at.
WINDOW = 100


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Step:
    """A cell that has left its baseline and stayed there."""

    finding: Finding
    runs: Sequence[Run]  # The first that showed it.
    before: Run | None  # The last that did not.
    witness: Run  # The oldest of the newest runs that show it.

    @property
    def id(self) -> str:
        finding = self.finding
        value = finding.verdict.name if finding.rule.is_measurement else finding.actual
        return digest_of(finding.cell, finding.expected, value)


@dataclass(frozen=True)
class Flap:
    """A cell that goes back and forth and is not listed as flaky."""

    story: Sequence[Observation]

    @property
    def strays(self) -> list[Observation]:
        return [seen for seen in self.story if seen.value != AS_EXPECTED]

    @property
    def findings(self) -> list[Finding]:
        return [seen.finding for seen in self.strays if seen.finding]

    @property
    def witness(self) -> Run:
        return self.strays[-1].run

    @property
    def id(self) -> str:
        return digest_of("flaky", self.findings[-1].cell)


@dataclass(frozen=True)
class Cleared:
    """A flaky entry whose model has long behaved."""

    entry: FlakyEntry
    witness: Run  # Where the clean record starts.

    @property
    def id(self) -> str:
        return digest_of("unflaky", self.entry.platform, self.entry.model)


@dataclass(frozen=True)
class Survey:
    past: Past
    steps: Sequence[Step] = ()
    flaps: Sequence[Flap] = ()
    cleared: Sequence[Cleared] = ()
    without_job: Sequence[str] = ()
    without_baseline: Sequence[str] = ()
    errors: Sequence[BadInput] = ()
    no_results: bool = False
    recent: Sequence[Run] = ()

    @property
    def witnesses(self) -> set[str]:
        """The commits whose files `without_outdated` needs."""
        items: list[Step | Flap | Cleared] = [*self.steps, *self.flaps, *self.cleared]
        return {item.witness.sha for item in items}

    @property
    def latest(self) -> Judgement:
        """Each baseline's newest usable results."""
        timelines = {path: timeline for path, timeline in self.past.timelines.items() if timeline.runs}
        whole = ([o for _, o in t.runs if not o.has_gap] or [t.runs[-1][1]] for t in timelines.values())
        outcomes = [outcomes[-1] for outcomes in whole]
        return Judgement(
            results=[result for outcome in outcomes for result in outcome.results],
            baselines={path: timeline.baseline for path, timeline in timelines.items()},
            findings=[finding for outcome in outcomes for finding in outcome.findings.values()],
        )


def survey(config: Config, files: Files, runs: Sequence[TrunkRun]) -> Survey:
    """Reads trunk's runs, oldest first, against the files of its tip."""
    flaky, errors = load_flaky(config.flaky, files)
    past = replay(runs, files, flaky)
    items = [item for timeline in past.timelines.values() for item in _trends(timeline, config.sweep.agree)]
    feeds = [results[0].feed for run in runs for results in run.results.values()]
    fed = {path for feed in feeds for path in (feed.baseline, feed.fallback)}
    newest = [results for run in runs[-config.sweep.agree :] for results in run.results.values()]
    return Survey(
        past=past,
        steps=[item for item in items if isinstance(item, Step)],
        flaps=[item for item in items if isinstance(item, Flap)],
        cleared=list(_cleared(flaky, past)),
        without_job=sorted(path for path in files if config.owner_of(path) and path not in fed),
        without_baseline=sorted(
            {
                f.baseline
                for f in feeds
                if f.benchmark.baseline and not {f.baseline, f.fallback} & files.keys()
            }
        ),
        errors=[*errors, *past.errors],
        recent=[trunk_run.run for trunk_run in runs[-config.sweep.agree :]],
        no_results=not any(result.actual.rows for results in newest for result in results),
    )


def _trends(timeline: Timeline, agree: int) -> Iterator[Step | Flap]:
    for cell in sorted({(finding.key, finding.metric) for finding in timeline.findings() if finding.changed}):
        story = timeline.story(cell)
        values = [seen.value for seen in story]
        trend, last = trend_of(values, agree), story[-1].finding
        if trend is Trend.FLAPPING:
            flap = Flap(story)
            if any(not finding.flaky and finding.expected is not None for finding in flap.findings):
                yield flap
        elif trend is Trend.SETTLED and last and last.changed:
            streak = streak_of(values)
            # A model known to flake must hold a new value as long as it would have to hold the old one.
            if (not last.flaky or streak >= CLEAN_RUNS) and (step := _step(story, streak, agree)):
                yield step


def _step(story: Sequence[Observation], streak: int, agree: int) -> Step | None:
    first, newest = story[-streak:][:agree], story[-agree:]
    finding = story[-1].finding
    assert finding is not None
    if finding.rule.is_measurement and finding.verdict in WRITABLE:
        # The first runs' median stays the same from night to night, so the proposal does too.
        candidates = (_typical(finding, sample, newest) for sample in (first, newest))
        finding = next(filter(None, candidates), None)
    before = story[-streak - 1].run if streak < len(story) else None
    return Step(finding, [seen.run for seen in first], before, newest[0].run) if finding else None


def _typical(
    finding: Finding, sample: Sequence[Observation], newest: Sequence[Observation]
) -> Finding | None:
    values, recent = (
        [seen.finding.actual or "" for seen in part if seen.finding] for part in (sample, newest)
    )
    typical = f"{median(map(Decimal, values)):f}"
    if not finding.rule.agree([typical, *recent]):
        return None
    return replace(finding, actual=typical, readings=(replace(finding.readings[0], value=typical),))


def _cleared(flaky: FlakyList, past: Past) -> Iterator[Cleared]:
    records: dict[FlakyEntry, list[list[Observation]]] = {}
    for path, timeline in past.timelines.items():
        listed = {(f.key, f.metric): f for f in timeline.findings() if flaky.lists(f.key)}
        for cell, finding in listed.items():
            platforms = {reading.result.feed.platform for reading in finding.readings}
            for entry in {
                e for platform in platforms for e in flaky.entries_for(finding.key, platform, path)
            }:
                if entry.covers_metric(finding.metric) and (story := timeline.story(cell)):
                    records.setdefault(entry, []).append(story[-CLEAN_RUNS:])
    for entry in flaky.entries:
        stories = records.get(entry, [])
        if stories and all([seen.value for seen in story] == [AS_EXPECTED] * CLEAN_RUNS for story in stories):
            yield Cleared(entry, min((story[0].run for story in stories), key=lambda run: run.created_at))


def without_outdated(found: Survey, config: Config, then: Mapping[str, Files]) -> Survey:
    """Drops what a person has decided since the evidence was gathered."""
    lists = {sha: load_flaky(config.flaky, files)[0] for sha, files in then.items()}

    def cell_untouched(step: Step) -> bool:
        finding = step.finding
        now = found.past.timelines[finding.baseline].baseline
        try:
            before = load_baseline([finding.readings[0].result.feed], then[step.witness.sha])
        except BadInput:
            return False
        return before.cell(finding.key, finding.metric) == now.cell(finding.key, finding.metric)

    def was_listed(flap: Flap) -> bool:
        last = flap.findings[-1]
        entries = lists[flap.witness.sha].entries_for(last.key, last.platform, last.baseline)
        return not last.flaky and any(entry.covers_metric(last.metric) for entry in entries)

    return replace(
        found,
        steps=[step for step in found.steps if cell_untouched(step)],
        flaps=[flap for flap in found.flaps if not was_listed(flap)],
        cleared=[item for item in found.cleared if item.entry in lists[item.witness.sha].entries],
    )
