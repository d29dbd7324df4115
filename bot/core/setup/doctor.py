"""What `doctor` saw when it tried a config on real runs, and which of that is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from bot.core.ci.results import Actual
from bot.core.ci.runs import Job, Run
from bot.core.config.feeds import Feed, Metric
from bot.core.config.project import Config
from bot.core.config.templates import fields_of, match_end
from bot.core.errors import BadInput
from bot.core.setup.quantities import of_name, of_unit
from bot.core.setup.sheets import Sheet
from bot.core.tables.reader import Key
from bot.core.tables.statements import Direction
from bot.core.verdicts.baselines import Files, load_baseline
from bot.core.verdicts.comparable import unit_of
from bot.core.verdicts.rules import rule_for
from bot.core.verdicts.wide_tolerances import WideTolerances, wide_tolerances

# The GitHub permissions that the bot needs.
NEEDED = {"actions": "read", **dict.fromkeys(("checks", "contents", "issues", "pull_requests"), "write")}


class Level(Enum):
    OK = auto()
    NOTE = auto()
    PROBLEM = auto()


@dataclass(frozen=True)
class Access:
    unreadable: Sequence[str] = ()  # Permissions for which GitHub refused a read.
    granted: Mapping[str, str] | None = None  # GitHub lists them only for an App.
    can_push: bool | None = None  # Known only for a person's token.

    @property
    def lacking(self) -> list[str]:
        """The permissions that are missing.

        A commit status can replace the check, so `checks` is listed only if `statuses` is known to be missing
        too.
        """
        granted = self.granted
        if granted is None:
            return [name for name in self.unreadable if name != "checks"]
        lacking = [name for name, level in NEEDED.items() if granted.get(name) not in (level, "write")]
        return [name for name in lacking if name != "checks" or granted.get("statuses") != "write"]


@dataclass(frozen=True)
class Trace:
    """What `doctor` found when it looked for one job's results for one baseline."""

    job: Job
    feed: Feed
    actual: Actual
    place: str = ""
    names: Sequence[str] = ()  # Every file in that place.
    files: Sequence[str] = ()  # Those that were read.
    places: Sequence[str] = ()  # Every artifact or download that the entry looks in.


@dataclass(frozen=True)
class Tried:
    """One run that the config was tried on."""

    run: Run
    jobs: Sequence[Job]
    artifacts: Sequence[str]
    traces: Sequence[Trace]
    sheets: Mapping[str, Sequence[Sheet]] = field(default_factory=dict)  # What looks like results, by place.

    def sheets_of(self, trace: Trace) -> list[Sheet]:
        """The files that this job's entry reads, with all their columns."""
        found = (sheet for place in trace.places for sheet in self.sheets.get(place, ()))
        return [sheet for sheet in found if sheet.path in trace.files]

    @property
    def unread(self) -> list[tuple[str, str]]:
        """The place and path of each file that is clearly results, and that no entry reads or ignores."""
        return [
            (place, sheet.path)
            for place, sheets in self.sheets.items()
            for sheet in sheets
            if sheet.is_clearly_results
            if not any(_knows(trace, sheet.path) for trace in self.traces if place in trace.places)
        ]


def _knows(trace: Trace, path: str) -> bool:
    globs = (*trace.feed.benchmark.actual, *trace.feed.benchmark.ignore)
    return any(match_end(glob, path, trace.feed.values) is not None for glob in globs)


@dataclass(frozen=True)
class DoctorReport:
    config: Config
    files: Files
    access: Access
    workflows: Sequence[str] = ()
    tried: Mapping[str, Tried | None] = field(default_factory=dict)  # By watched workflow.
    is_live: bool = True  # The default branch has the same config.
    csv_paths: Sequence[str] = ()  # Of the whole checkout.

    @property
    def traces(self) -> list[Trace]:
        return [trace for tried in self.tried.values() if tried for trace in tried.traces]

    @property
    def unmatched_workflows(self) -> list[str]:
        """The config's workflow names and globs that match no workflow of the repository."""

        def matches(glob: str) -> bool:
            alone = self.config.model_copy(update={"workflows": (glob,), "shared_workflows": ()})
            return any(map(alone.watches, self.workflows))

        globs = dict.fromkeys([*self.config.workflows, *self.config.shared_workflows])
        return [glob for glob in globs if not matches(glob)]

    @property
    def unmatched_entries(self) -> list[int]:
        """The indexes of the config's entries that matched no job."""
        used = {id(trace.feed.benchmark) for trace in self.traces}
        return [index for index, entry in enumerate(self.config.benchmarks) if id(entry) not in used]

    @property
    def colliding_entries(self) -> list[int]:
        """The indexes of the entries in use whose artifact has the same name when the bot repeats the job."""

        def collides(name: str) -> bool:
            return "*" not in name and not {"attempt", "job_id"}.intersection(fields_of(name))

        return [
            index
            for index, entry in enumerate(self.config.benchmarks if self.config.repeat.times else ())
            if entry.artifact and collides(entry.artifact) and index not in self.unmatched_entries
        ]

    @property
    def level_of_unused(self) -> Level:
        """How serious an unused part of the config is. A preset may cover more than this repository runs."""
        return Level.NOTE if self.config.preset and self.traces else Level.PROBLEM

    def level_of_gap(self, trace: Trace) -> Level:
        """How serious a job's gap is: only a note if the job failed and its entry works for others."""
        proven = any(t.actual.rows and t.feed.benchmark is trace.feed.benchmark for t in self.traces)
        return Level.NOTE if proven and trace.job.conclusion != "success" else Level.PROBLEM


@dataclass(frozen=True)
class Fit:
    """How a job's results fit its baseline."""

    source: str | None = None  # The file that is read: the baseline, or its fallback.
    error: BadInput | None = None
    new_columns: Sequence[str] = ()  # Metrics that the job measures and the baseline has no column for.
    absent_columns: Sequence[str] = ()
    shares_models: bool = True
    wide_tolerances: Sequence[WideTolerances] = ()


def fit_of(trace: Trace, files: Files) -> Fit:
    """Checks whether a job's results have the columns and models of its baseline."""
    try:
        baseline = load_baseline([trace.feed], files)
    except BadInput as error:
        return Fit(error=error)
    rows = trace.actual.rows
    present = {column for row in rows for column in row.cells}
    due = [m for m in trace.feed.metrics if not (m.settings.optional and baseline.lacks(m.column))]
    new = [m for m in due if m.settings.floor is None and baseline.table and baseline.lacks(m.column)]
    return Fit(
        source=baseline.table.path if baseline.table else None,
        new_columns=[metric.title for metric in new if metric.source in present],
        absent_columns=[m.source for m in due if rows and m.source not in present and m not in new],
        shares_models=not (rows and baseline.rows) or any(row.key in baseline.rows for row in rows),
        wide_tolerances=wide_tolerances(baseline, [trace.feed]),
    )


def undirected(trace: Trace) -> Iterator[tuple[Metric, list[Key]]]:
    """Each metric, with the job's rows, for which the config does not say which way is better."""
    for metric in (m for m in trace.feed.metrics if m.settings.better == "unknown"):
        keys = [key for key, cells in trace.actual.rows if cells.get(metric.source)]
        if keys := [key for key in keys if not rule_for(trace.feed, metric, key, None).has_direction]:
            yield metric, keys


def contradicted(trace: Trace) -> Iterator[tuple[str, Direction, str]]:
    """Each metric for which a row's unit, or else its name, gives the other direction than the config."""
    for metric in (m for m in trace.feed.metrics if m.settings.better):
        for key, cells in trace.actual.rows:
            unit, rule = unit_of(trace.feed, metric, cells) or "", rule_for(trace.feed, metric, key, None)
            better = (of_unit(unit) if unit else of_name(metric.source)).better
            if better and rule.has_direction and rule.higher_is_better != (better == "higher"):
                yield metric.title, better, unit or metric.title
                break
