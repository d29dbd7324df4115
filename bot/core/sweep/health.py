"""Everything that the sweep finds on trunk: lasting changes, flakes, outages, and files without a use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from bot.core.ci.results import Gap
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import Feed
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.flaky.lists import load_flaky
from bot.core.noise.series import Observation, tolerance_cell
from bot.core.sweep.classify import Drift, FlakyCell, LastingChange, NoisyMeasurement, WrongBaseline, classify
from bot.core.sweep.early import Failing, unconfirmed, unstable_failures
from bot.core.sweep.entries import CleanEntry, EntryRecord, entry_records
from bot.core.sweep.history import History, JudgedRun, Timeline, TrunkRun, replay
from bot.core.sweep.outages import Outage, find_outages, without_outages
from bot.core.sweep.tolerances import Retuning
from bot.core.verdicts.baselines import Baseline, Files, load_baseline
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import is_flaky
from bot.core.verdicts.judge_commit import Judgement

# How many of each workflow's newest runs a sweep looks at.
WINDOW = 100
# A workflow no longer feeds a baseline if none of this many of its newest runs did.
IDLE_RUNS = 20
# A workflow has stopped once the branch has gone on for this long without a run of it.
UNTESTED_FOR = timedelta(days=14)


@dataclass(frozen=True)
class TrunkHealth:
    """What the sweep's pull request and its issue are made from."""

    history: History  # Without the outages.
    changes: Sequence[LastingChange] = ()
    flakes: Sequence[FlakyCell] = ()
    noisy: Sequence[NoisyMeasurement] = ()
    wrong_baselines: Sequence[WrongBaseline] = ()
    retunings: Sequence[Retuning] = ()
    drifts: Sequence[Drift] = ()
    clean_entries: Sequence[CleanEntry] = ()
    entries: Sequence[EntryRecord] = ()
    unconfirmed: Sequence[Failing] = ()
    unstable: Sequence[Failing | Gap] = ()
    outages: Sequence[Outage] = ()  # Those among a baseline's newest runs.
    passed_over: Sequence[Finding] = ()  # What differs in a baseline's newest run, if `latest` is older.
    without_job: Sequence[str] = ()
    renamed: Mapping[str, Job] = field(default_factory=dict)  # By baseline, its job under an unmatched name.
    without_baseline: Sequence[str] = ()
    without_results: Sequence[str] = ()  # Baselines with a gap in each of their newest runs.
    errors: Sequence[BadInput] = ()
    no_results: bool = False

    @property
    def since_commits(self) -> set[str]:
        """The commits whose files `without_outdated` needs."""
        items: list[LastingChange | CleanEntry | WrongBaseline | Drift | Failing] = [
            *self.unconfirmed,
            *self.drifts,
            *self.changes,
            *self.clean_entries,
            *self.wrong_baselines,
        ]
        flaky = (seen.run.sha for flake in self.flakes for seen in flake.unlisted)
        retuned = (item.since.sha for item in self.retunings if item.since)
        return {*(item.since.sha for item in items), *flaky, *retuned}

    @property
    def latest(self) -> Judgement:
        """Each baseline's newest usable results."""
        timelines = {path: timeline for path, timeline in self.history.timelines.items() if timeline.runs}
        newest = [_newest_usable(timeline) for timeline in timelines.values()]
        return Judgement(
            results=[result for judged in newest if judged for result in judged.results],
            baselines={path: timeline.baseline for path, timeline in timelines.items()},
            findings=[finding for judged in newest if judged for finding in judged.findings.values()],
            gaps=[gap for judged in newest if judged for gap in judged.gaps],
        )

    @property
    def shown(self) -> list[Finding]:
        """The values in the issue and the pull request."""
        items: list[LastingChange | WrongBaseline | Drift] = [
            *self.changes,
            *self.wrong_baselines,
            *self.drifts,
        ]
        return [item.finding for item in items]

    def as_shown(self) -> Judgement:
        """The values that the sweep reports, plus the newest for other models. The newest alone may be a
        flake.
        """
        latest, shown = self.latest, self.shown
        keys, cells = {finding.key for finding in shown}, {finding.cell for finding in shown}
        others = (f for f in latest.findings if f.cell not in cells and not (f.changed and f.key in keys))
        return replace(latest, findings=[*shown, *others])


def usable_runs(runs: Sequence[TrunkRun], tip_date: datetime) -> list[TrunkRun]:
    """Leaves out workflows that have stopped, and green runs that had no benchmark to run."""
    newest = {
        run.workflow: run.created_at for run in sorted((r.run for r in runs), key=lambda r: r.created_at)
    }
    # A few runs without benchmarks are changes to the docs. Many in a row mean that no job matches.
    if any(each.results for each in runs[-IDLE_RUNS:]):
        runs = [each for each in runs if each.results or each.run.conclusion != "success"]
    return [each for each in runs if tip_date - newest[each.run.workflow] <= UNTESTED_FOR]


def trunk_health(config: Config, files: Files, runs: Sequence[TrunkRun]) -> TrunkHealth:
    """Finds lasting changes, flakes and outages in trunk's runs (oldest first), against its newest files."""
    agree = config.sweep.agree
    flaky, errors = load_flaky(config.flaky, files)
    every_run = replay(runs, files, flaky)
    outages = find_outages(every_run, agree)
    history = without_outages(every_run, outages)
    feeds = _current_feeds(runs, max(agree, IDLE_RUNS))
    fed = {path for feed in feeds for path in (feed.baseline, feed.fallback)}
    timelines = {path: timeline for path, timeline in sorted(history.timelines.items()) if path in fed}
    items = [item for timeline in timelines.values() for item in classify(timeline, agree)]
    explained = {
        item.finding.cell
        for item in items
        if isinstance(item, LastingChange | WrongBaseline | NoisyMeasurement)
    }
    explained |= {f.cell for item in items if isinstance(item, FlakyCell) for f in item.findings}
    entries = entry_records(flaky, timelines)
    unwritten = (
        f.baseline for f in feeds if f.benchmark.baseline and not {f.baseline, f.fallback} & files.keys()
    )
    newest = [result for run in runs[-agree:] for results in run.results.values() for result in results]
    recent = {(path, run) for path in timelines for run, _ in every_run.timelines[path].runs[-agree:]}
    return TrunkHealth(
        history=history,
        changes=[item for item in items if isinstance(item, LastingChange)],
        flakes=[item for item in items if isinstance(item, FlakyCell)],
        noisy=[item for item in items if isinstance(item, NoisyMeasurement)],
        wrong_baselines=[item for item in items if isinstance(item, WrongBaseline)],
        retunings=[item for item in items if isinstance(item, Retuning)],
        drifts=[item for item in items if isinstance(item, Drift)],
        # The model may be flaky in the very baseline that cannot be read.
        clean_entries=[] if history.errors else [clean for record in entries if (clean := record.clean)],
        entries=entries,
        unconfirmed=[each for timeline in timelines.values() for each in unconfirmed(timeline, explained)],
        unstable=[each for line in timelines.values() for each in unstable_failures(line, flaky, agree)],
        outages=[each for each in outages if any((path, each.run) in recent for path in each.failed)],
        passed_over=list(_passed_over(every_run, timelines)),
        without_job=sorted(path for path in files if config.owner_of(path) and path not in fed),
        without_baseline=sorted(set(unwritten)),
        without_results=[path for path, timeline in timelines.items() if _has_only_gaps(timeline, agree)],
        errors=[*errors, *history.errors],
        no_results=not any(result.actual.rows for result in newest),
    )


def _newest_usable(timeline: Timeline) -> JudgedRun | None:
    """The newest run without a gap, or else the newest."""
    runs = [judged for _, judged in reversed(timeline.runs)]
    return min(runs, key=lambda judged: bool(judged.gaps), default=None)


def _passed_over(every_run: History, usable: Mapping[str, Timeline]) -> Iterator[Finding]:
    for path, timeline in usable.items():
        _, newest = every_run.timelines[path].runs[-1]
        if newest is not _newest_usable(timeline):
            yield from (finding for finding in newest.findings.values() if finding.changed)


def _current_feeds(runs: Sequence[TrunkRun], count: int) -> list[Feed]:
    """The feeds of each workflow's newest runs. A failed build, which fed nothing, does not count."""
    by_workflow: dict[str, list[TrunkRun]] = defaultdict(list)
    for trunk_run in runs:
        if trunk_run.results:
            by_workflow[trunk_run.run.workflow].append(trunk_run)
    newest = (run for of_workflow in by_workflow.values() for run in of_workflow[-count:])
    feeds = (result.feed for run in newest for results in run.results.values() for result in results)
    return [feed for feed in feeds if not feed.misdirected]


def _has_only_gaps(timeline: Timeline, agree: int) -> bool:
    return len(timeline.runs) >= agree and all(judged.gaps for _, judged in timeline.runs[-agree:])


def without_outdated(found: TrunkHealth, config: Config, then: Mapping[str, Files]) -> TrunkHealth:
    """Leaves out cells and flaky entries that someone has edited since the runs. `then` is by commit."""
    lists = {sha: load_flaky(config.flaky, files)[0] for sha, files in then.items()}

    earlier: dict[tuple[str, str], Baseline] = {}

    def cell_untouched(finding: Finding, since: Run) -> bool:
        now = found.history.timelines[finding.baseline].baseline
        version = finding.baseline, since.sha
        try:
            if version not in earlier:
                earlier[version] = load_baseline([finding.feed], then[since.sha])
        except BadInput:
            return False
        columns = [finding.metric, tolerance_cell(finding, "").title.casefold()]
        return all(
            earlier[version].cell(finding.key, each) == now.cell(finding.key, each) for each in columns
        )

    def still_counts(seen: Observation) -> bool:
        """False if someone has removed its flaky entry or edited its cell since the run."""
        finding = seen.finding
        assert finding is not None
        return not is_flaky(finding, lists[seen.run.sha]) and cell_untouched(finding, seen.run)

    flakes = [replace(flake, unlisted=list(filter(still_counts, flake.unlisted))) for flake in found.flakes]
    return replace(
        found,
        changes=[item for item in found.changes if cell_untouched(item.finding, item.since)],
        wrong_baselines=[item for item in found.wrong_baselines if cell_untouched(item.finding, item.since)],
        drifts=[item for item in found.drifts if cell_untouched(item.finding, item.since)],
        unconfirmed=[item for item in found.unconfirmed if cell_untouched(item.finding, item.since)],
        retunings=[r for r in found.retunings if not r.since or cell_untouched(r.finding, r.since)],
        flakes=[flake for flake in flakes if flake.unlisted],
        clean_entries=[item for item in found.clean_entries if item.entry in lists[item.since.sha].entries],
    )
