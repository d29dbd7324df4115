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
class CleanEntry:
    """A flaky entry whose model has matched its baseline for long enough to remove it."""

    entry: FlakyEntry
    since: Run  # The first of the clean runs.

    @property
    def id(self) -> str:
        """The same from night to night, so that a rejected proposal is recognised."""
        return digest_of("unflaky", self.entry.platform, self.entry.model)


@dataclass(frozen=True)
class EntryRecord:
    """A flaky entry, and the newest CLEAN_RUNS observations of each cell that it covers."""

    entry: FlakyEntry
    cells: Sequence[Sequence[Observation]]

    @property
    def rate(self) -> tuple[int, int]:
        """In how many runs one of the cells differed from its baseline, of how many."""
        every = [seen for cell in self.cells for seen in cell]
        return len({seen.run for seen in every if seen.value != AS_EXPECTED}), len(
            {seen.run for seen in every}
        )

    @property
    def clean(self) -> CleanEntry | None:
        if not self.cells or self.rate[0] or any(len(cell) < CLEAN_RUNS for cell in self.cells):
            return None
        return CleanEntry(
            self.entry, min((cell[0].run for cell in self.cells), key=lambda run: run.created_at)
        )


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
    return [EntryRecord(entry, cells[entry]) for entry in flaky.entries]


def listed_since(entry: FlakyEntry, versions: Versions) -> tuple[datetime, bool] | None:
    """Since when the model is listed for that platform, and whether it may be for longer still."""

    def lists(version: tuple[datetime, FlakyList]) -> bool:
        return any(other.platform == entry.platform for other in version[1].of_model(entry.model))

    dates = [date for date, _ in takewhile(lists, versions)]
    return (dates[-1], len(dates) == MAX_VERSIONS) if dates else None
