"""Everything that the sweep finds on trunk: lasting changes, flakes, outages, and files without a use."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from typing import TypeVar

from bot.core.ci.results import Gap
from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.flaky.lists import load_flaky
from bot.core.noise.series import tolerance_cell
from bot.core.review.on_trunk import trunk_baseline
from bot.core.sweep.classify import classify
from bot.core.sweep.entries import EntryRecord, entry_records
from bot.core.sweep.failing import unstable_failures
from bot.core.sweep.history import History, Timeline, TrunkRun, replay
from bot.core.sweep.items import Drift, Flake, Item, LastingChange, WrongBaseline
from bot.core.sweep.outages import Outage, find_outages, without_outages
from bot.core.verdicts.baselines import Baseline, Files
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.flakiness import is_flaky
from bot.core.verdicts.judge_commit import Judgement

# How many of each workflow's newest runs a sweep looks at.
WINDOW = 100
# A workflow no longer feeds a baseline if none of this many of its newest runs did.
IDLE_RUNS = 20
# A workflow has stopped once the branch has gone on for this long without a run of it.
UNTESTED_FOR = timedelta(days=14)

Kind = TypeVar("Kind", bound=Item)


@dataclass(frozen=True)
class TrunkHealth:
    """What the sweep's pull request and its issue are made from."""

    history: History  # Without the outages.
    items: Sequence[Item] = ()
    entries: Sequence[EntryRecord] = ()
    unstable: Sequence[Finding | Gap] = ()
    outages: Sequence[Outage] = ()  # Those among a baseline's newest runs.
    passed_over: Sequence[Finding] = ()  # What differs in a baseline's newest run, if `latest` is older.
    without_job: Sequence[str] = ()
    renamed: Mapping[str, Job] = field(default_factory=dict)  # By baseline, its job under an unmatched name.
    without_baseline: Sequence[str] = ()
    without_results: Sequence[str] = ()  # Baselines with a gap in each of their newest runs.
    errors: Sequence[BadInput] = ()
    no_results: bool = False

    def of(self, kind: type[Kind]) -> list[Kind]:
        """The items of one kind."""
        return [item for item in self.items if isinstance(item, kind)]

    @property
    def changes(self) -> list[LastingChange]:
        return self.of(LastingChange)

    @property
    def clean_entries(self) -> list[EntryRecord]:
        # The model may be flaky in the very baseline that cannot be read.
        return [record for record in self.entries if record.clean_since and not self.history.errors]

    @property
    def since_commits(self) -> set[str]:
        """The commits whose files `without_outdated` needs."""
        runs = [*(item.since for item in self.items), *(record.clean_since for record in self.entries)]
        return {run.sha for run in runs if run}

    @property
    def latest(self) -> Judgement:
        """Each baseline's newest usable results."""
        timelines = {path: timeline for path, timeline in self.history.timelines.items() if timeline.runs}
        newest = [timeline.newest_whole for timeline in timelines.values()]
        return Judgement(
            results=[result for judged in newest for result in judged.results],
            baselines={path: timeline.baseline for path, timeline in timelines.items()},
            findings=[finding for judged in newest for finding in judged.findings.values()],
            gaps=[gap for judged in newest for gap in judged.gaps],
        )

    @property
    def shown(self) -> list[Finding]:
        """The values in the issue and the pull request."""
        return [
            item.finding for item in self.items if isinstance(item, LastingChange | WrongBaseline | Drift)
        ]

    def as_shown(self) -> Judgement:
        """The values that the sweep reports, and the newest only for other models, as those may be flakes."""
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
    unwritten = (
        f.baseline for f in feeds if f.benchmark.baseline and not {f.baseline, f.fallback} & files.keys()
    )
    recent = {(path, run) for path in timelines for run, _ in every_run.timelines[path].runs[-agree:]}
    return TrunkHealth(
        history=history,
        items=[item for timeline in timelines.values() for item in classify(timeline, agree)],
        entries=entry_records(flaky, timelines),
        unstable=[each for line in timelines.values() for each in unstable_failures(line, flaky, agree)],
        outages=[each for each in outages if any((path, each.run) in recent for path in each.failed)],
        passed_over=list(_passed_over(every_run, timelines)),
        without_job=sorted(path for path in files if config.owner_of(path) and path not in fed),
        without_baseline=sorted(set(unwritten)),
        without_results=[path for path, timeline in timelines.items() if _has_only_gaps(timeline, agree)],
        errors=[*errors, *history.errors],
        no_results=not any(run.has_rows for run in runs[-agree:]),
    )


def _passed_over(every_run: History, usable: Mapping[str, Timeline]) -> Iterator[Finding]:
    for path, timeline in usable.items():
        _, newest = every_run.timelines[path].runs[-1]
        if not timeline.runs or newest is not timeline.newest_whole:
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

    @cache
    def baseline_at(path: str, sha: str) -> Baseline | None:
        return trunk_baseline(found.history.timelines[path].runs[-1][1].results, then[sha])

    def still_counts(item: Item, sha: str) -> bool:
        finding = item.finding
        if isinstance(item, Flake) and is_flaky(finding, lists[sha]):
            return False  # Someone has removed its entry.
        old, now = baseline_at(finding.baseline, sha), found.history.timelines[finding.baseline].baseline
        columns = [finding.metric, tolerance_cell(finding, "").title.casefold()]
        return old is not None and all(old.cell(finding.key, c) == now.cell(finding.key, c) for c in columns)

    def as_listed(record: EntryRecord) -> EntryRecord:
        is_newer = record.clean_since and record.entry not in lists[record.clean_since.sha].entries
        return replace(record, clean_since=None) if is_newer else record

    items = [item for item in found.items if item.since is None or still_counts(item, item.since.sha)]
    return replace(found, items=items, entries=list(map(as_listed, found.entries)))
