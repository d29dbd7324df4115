"""What trunk shows of each flaky entry: how often it still flakes, and since when it is listed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from bot.core.ci.runs import Run
from bot.core.digests import digest_of
from bot.core.flaky.lists import FlakyEntry, FlakyList
from bot.core.noise.series import AS_EXPECTED, Observation
from bot.core.noise.trend import CLEAN_RUNS
from bot.core.sweep.history import Timeline

# A flaky list as each of its newest commits left it, newest first.
Versions = Sequence[tuple[datetime, FlakyList]]
MAX_VERSIONS = 30


@dataclass(frozen=True)
class EntryRecord:
    """A flaky entry, and what the newest CLEAN_RUNS runs of each of its cells show."""

    entry: FlakyEntry
    flaked: int  # In how many runs one of the cells differed from its baseline,
    runs: int  # of how many.
    clean_since: Run | None  # Set if every cell has matched for long enough to remove the entry.

    @property
    def id(self) -> str:
        """The same from night to night, so that a rejected removal is recognised."""
        return digest_of("unflaky", self.entry.platform, self.entry.model)


def entry_records(flaky: FlakyList, timelines: Mapping[str, Timeline]) -> list[EntryRecord]:
    """One for each entry."""
    cells: dict[FlakyEntry, list[list[Observation]]] = defaultdict(list)
    for path, timeline in timelines.items():
        # Goes by the baseline's cells, not by findings, so that a cell that is never measured is not clean.
        feeds = [r.feed for judged in {judged for _, judged in timeline.runs} for r in judged.results]
        scopes = {(feed.platform, metric.column) for feed in feeds for metric in feed.metrics}
        for key in filter(flaky.lists, timeline.baseline.rows):
            for platform, metric in scopes:
                for entry in flaky.entries_for(key, platform, path):
                    if entry.covers_metric(metric) and timeline.baseline.cell(key, metric):
                        cells[entry].append(timeline.observations((key, metric))[-CLEAN_RUNS:])
    return [_record(entry, cells[entry]) for entry in flaky.entries]


def _record(entry: FlakyEntry, cells: Sequence[Sequence[Observation]]) -> EntryRecord:
    runs = {seen.run for cell in cells for seen in cell}
    flaked = {seen.run for cell in cells for seen in cell if seen.value != AS_EXPECTED}
    is_clean = cells and not flaked and all(len(cell) == CLEAN_RUNS for cell in cells)
    since = min(runs, key=lambda run: (run.created_at, run.id, run.attempt)) if is_clean else None
    return EntryRecord(entry, len(flaked), len(runs), since)


def listed_since(entry: FlakyEntry, versions: Versions) -> tuple[datetime, bool] | None:
    """Since when the model is listed for that platform, and whether it may be for longer still."""

    def lists(version: tuple[datetime, FlakyList]) -> bool:
        return any(other.platform == entry.platform for other in version[1].of_model(entry.model))

    dates = [date for date, _ in takewhile(lists, versions)]
    return (dates[-1], len(dates) == MAX_VERSIONS) if dates else None
