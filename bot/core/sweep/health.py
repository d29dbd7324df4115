"""What the sweep sees on trunk: lasting steps, flakes, cleared flakes and loose ends."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.core.ci.runs import Run
from bot.core.config.feeds import Feed
from bot.core.config.project import Config
from bot.core.digests import digest_of
from bot.core.errors import BadInput
from bot.core.flaky.lists import FlakyEntry, FlakyList, load_flaky
from bot.core.sweep.classify import FlakyCell, LastingChange, WrongBaseline, classify
from bot.core.sweep.history import AS_EXPECTED, History, Observation, Timeline, TrunkRun, replay
from bot.core.sweep.trend import CLEAN_RUNS
from bot.core.verdicts.baselines import Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement

# How many of each workflow's newest runs a sweep looks at.
WINDOW = 100
# A baseline that none of this many of a workflow's newest runs fed has lost its job there.
IDLE_RUNS = 20
# Once the branch has moved on for this long without a run of a workflow, that one's history says nothing.
UNTESTED_FOR = timedelta(days=14)


@dataclass(frozen=True)
class Cleared:
    """A flaky entry whose model has long behaved."""

    entry: FlakyEntry
    since: Run  # Where the clean record starts.

    @property
    def id(self) -> str:
        return digest_of("unflaky", self.entry.platform, self.entry.model)


@dataclass(frozen=True)
class TrunkHealth:
    past: History
    steps: Sequence[LastingChange] = ()
    flakes: Sequence[FlakyCell] = ()
    cleared: Sequence[Cleared] = ()
    without_job: Sequence[str] = ()
    without_baseline: Sequence[str] = ()
    errors: Sequence[BadInput] = ()
    no_results: bool = False
    recent: Sequence[Run] = ()
    wrong_baselines: Sequence[WrongBaseline] = ()
    without_results: Sequence[str] = ()  # Baselines with a gap in each of their newest runs.

    @property
    def since_commits(self) -> set[str]:
        """The commits whose files `without_outdated` needs."""
        items: list[LastingChange | FlakyCell | Cleared | WrongBaseline] = [
            *self.steps,
            *self.flakes,
            *self.cleared,
            *self.wrong_baselines,
        ]
        return {item.since.sha for item in items}

    @property
    def latest(self) -> Judgement:
        """Each baseline's newest usable results."""
        timelines = {path: timeline for path, timeline in self.past.timelines.items() if timeline.runs}
        whole = ([o for _, o in t.runs if not o.gaps] or [t.runs[-1][1]] for t in timelines.values())
        outcomes = [outcomes[-1] for outcomes in whole]
        return Judgement(
            results=[result for judged in outcomes for result in judged.results],
            baselines={path: timeline.baseline for path, timeline in timelines.items()},
            findings=[finding for judged in outcomes for finding in judged.findings.values()],
            gaps=[gap for judged in outcomes for gap in judged.gaps],
        )

    @property
    def shown(self) -> list[Finding]:
        """The values in the issue and the pull request."""
        return [*(step.finding for step in self.steps), *(item.finding for item in self.wrong_baselines)]

    def as_shown(self) -> Judgement:
        """The newest run may be a flake, so it speaks only for the models that are not shown."""
        latest, shown = self.latest, self.shown
        keys, cells = {finding.key for finding in shown}, {finding.cell for finding in shown}
        others = (f for f in latest.findings if f.cell not in cells and not (f.changed and f.key in keys))
        return replace(latest, findings=[*shown, *others])


def usable_runs(runs: Sequence[TrunkRun], tip_date: datetime) -> list[TrunkRun]:
    """Without the workflows that have stopped, and the runs that rightly had no benchmark to run."""
    newest = {each.run.workflow: each.run.created_at for each in runs}
    # So many in a row are no longer changes to the docs: the config has lost its jobs.
    if any(each.results for each in runs[-IDLE_RUNS:]):
        runs = [each for each in runs if each.results or each.run.conclusion != "success"]
    return [each for each in runs if tip_date - newest[each.run.workflow] <= UNTESTED_FOR]


def trunk_health(config: Config, files: Files, runs: Sequence[TrunkRun]) -> TrunkHealth:
    """Reads trunk's runs, oldest first, against the files of its tip."""
    flaky, errors = load_flaky(config.flaky, files)
    past = replay(runs, files, flaky)
    agree = config.sweep.agree
    feeds = _current_feeds(runs, max(agree, IDLE_RUNS))
    fed = {path for feed in feeds for path in (feed.baseline, feed.fallback)}
    timelines = {path: timeline for path, timeline in sorted(past.timelines.items()) if path in fed}
    items = [item for timeline in timelines.values() for item in classify(timeline, agree)]
    errors += past.errors
    unwritten = (
        f.baseline for f in feeds if f.benchmark.baseline and not {f.baseline, f.fallback} & files.keys()
    )
    newest = [result for run in runs[-agree:] for results in run.results.values() for result in results]
    return TrunkHealth(
        past=past,
        steps=[item for item in items if isinstance(item, LastingChange)],
        flakes=[item for item in items if isinstance(item, FlakyCell)],
        wrong_baselines=[item for item in items if isinstance(item, WrongBaseline)],
        # A baseline that cannot be read may be the very one in which the model flakes.
        cleared=[] if past.errors else list(_cleared(flaky, timelines)),
        without_job=sorted(path for path in files if config.owner_of(path) and path not in fed),
        without_baseline=sorted(set(unwritten)),
        without_results=[path for path, timeline in timelines.items() if _has_only_gaps(timeline, agree)],
        errors=errors,
        recent=[trunk_run.run for trunk_run in runs[-agree:]],
        no_results=not any(result.actual.rows for result in newest),
    )


def _current_feeds(runs: Sequence[TrunkRun], count: int) -> list[Feed]:
    """Those of each workflow's newest runs, not counting any that fed nothing, as after a failed build."""
    by_workflow: dict[str, list[TrunkRun]] = defaultdict(list)
    for trunk_run in runs:
        if trunk_run.results:
            by_workflow[trunk_run.run.workflow].append(trunk_run)
    newest = (run for of_workflow in by_workflow.values() for run in of_workflow[-count:])
    feeds = (result.feed for run in newest for results in run.results.values() for result in results)
    return [feed for feed in feeds if not feed.misdirected]


def _has_only_gaps(timeline: Timeline, agree: int) -> bool:
    return len(timeline.runs) >= agree and all(judged.gaps for _, judged in timeline.runs[-agree:])


def _cleared(flaky: FlakyList, timelines: Mapping[str, Timeline]) -> Iterator[Cleared]:
    records: dict[FlakyEntry, list[list[Observation]]] = defaultdict(list)
    for path, timeline in timelines.items():
        # By the baseline's cells, not by findings: one that is never measured has no clean record.
        feeds = [r.feed for judged in {o for _, o in timeline.runs} for r in judged.results]
        scopes = {(feed.platform, metric.column) for feed in feeds for metric in feed.metrics}
        for key in filter(flaky.lists, timeline.baseline.rows):
            for platform, metric in scopes:
                for entry in flaky.entries_for(key, platform, path):
                    if entry.covers_metric(metric) and timeline.baseline.cell(key, metric):
                        records[entry].append(timeline.story((key, metric))[-CLEAN_RUNS:])
    for entry in flaky.entries:
        stories = records.get(entry, [])
        if stories and all([seen.value for seen in story] == [AS_EXPECTED] * CLEAN_RUNS for story in stories):
            yield Cleared(entry, min((story[0].run for story in stories), key=lambda run: run.created_at))


def without_outdated(found: TrunkHealth, config: Config, then: Mapping[str, Files]) -> TrunkHealth:
    """Drops what a person has decided since the evidence was gathered."""
    lists = {sha: load_flaky(config.flaky, files)[0] for sha, files in then.items()}

    def cell_untouched(step: LastingChange | WrongBaseline) -> bool:
        finding = step.finding
        now = found.past.timelines[finding.baseline].baseline
        try:
            before = load_baseline([finding.readings[0].result.feed], then[step.since.sha])
        except BadInput:
            return False
        return before.cell(finding.key, finding.metric) == now.cell(finding.key, finding.metric)

    def was_listed(flake: FlakyCell) -> bool:
        last = flake.findings[-1]
        entries = lists[flake.since.sha].entries_for(last.key, last.platform, last.baseline)
        return not last.flaky and any(entry.covers_metric(last.metric) for entry in entries)

    return replace(
        found,
        steps=[step for step in found.steps if cell_untouched(step)],
        wrong_baselines=[item for item in found.wrong_baselines if cell_untouched(item)],
        flakes=[flake for flake in found.flakes if not was_listed(flake)],
        cleared=[item for item in found.cleared if item.entry in lists[item.since.sha].entries],
    )
