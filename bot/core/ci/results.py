"""What a job left for a baseline: rows, or the cause of their absence."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from bot.core.ci.runs import Job
from bot.core.config.feeds import Feed
from bot.core.config.project import CONFIG_PATH, DEFAULT_CAUSES, Config
from bot.core.config.regexes import Searcher, SlowRegex
from bot.core.config.templates import match_end
from bot.core.config.where import selects
from bot.core.errors import BadInput
from bot.core.tables.reader import Layout, Row, read_table, titles_of
from bot.core.tables.units import is_unit_column

# A cell of every row that was read with its unit columns. Release 0.1.0 stored rows without them.
UNITS_KEPT = "#units"


class Why(StrEnum):
    """Why a job has no usable rows for a baseline."""

    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    SKIPPED = "skipped"
    NO_ARTIFACT = "no_artifact"
    NO_FILE = "no_file"
    EMPTY = "empty"
    EXPIRED = "expired"
    UNREADABLE = "unreadable"
    NOT_REACHED = "not_reached"
    MISDIRECTED = "misdirected"
    RUN_BROKE = "run_broke"
    NOT_FED = "not_fed"
    UNMATCHED = "unmatched"
    CUT_SHORT = "cut_short"
    NO_MATCHING_ROW = "no_matching_row"
    FILTERED_OUT = "filtered_out"
    OTHER_DEVICE = "other_device"
    UNITS_NOT_KEPT = "units_not_kept"


@dataclass(frozen=True, slots=True)
class Cause:
    why: Why
    detail: str = ""  # What was looked for, or what is wrong with it.
    diagnosis: str = ""  # From the job's log, in the config's words.
    log_line: str = ""


@dataclass(frozen=True, slots=True)
class Actual:
    """The rows that a job measured for one baseline, or the cause of their absence."""

    rows: tuple[Row, ...] = ()
    cause: Cause | None = None


@dataclass(frozen=True)
class Result:
    """One job's rows for one baseline."""

    feed: Feed
    job: Job
    actual: Actual
    ended: bool = True  # No more shards will come, so a row that is missing now stays missing.
    earlier: Actual | None = None  # What the job's previous execution left, if this one repeats it.

    @property
    def set_id(self) -> tuple[str, str]:
        return self.job.workflow, self.feed.set_name


@dataclass(frozen=True)
class Gap:
    """Results that should exist and do not, with the cause."""

    job: Job
    cause: Cause
    baseline: str = ""  # Empty when a whole run broke.
    platform: str = ""
    models: frozenset[tuple[str, ...]] = frozenset()
    set_name: str = ""
    unstable: bool = False
    on_trunk: bool = False
    stopped_by_trunk: bool = False  # Not reached, only because of changes that stop trunk's job too.

    @property
    def blocks(self) -> bool:
        """Whether it fails the check."""
        return not (self.unstable or self.stopped_by_trunk)

    @property
    def may_pass(self) -> bool:
        """Whether running the job again could give the missing results."""
        return not self.is_a_mismatch and self.cause.why not in (Why.NOT_REACHED, Why.MISDIRECTED)

    @property
    def is_a_mismatch(self) -> bool:
        """Whether it shows that the config does not describe what CI does."""
        matches_no_job = self.cause.why is Why.NOT_FED and self.job.conclusion == "success"
        return matches_no_job or self.cause.why in (Why.UNMATCHED, Why.NO_MATCHING_ROW, Why.FILTERED_OUT)


def run_values(feed: Feed, job: Job, repo: str) -> dict[str, str]:
    """The values for the templates that locate a job's results."""
    run_id = job.run.id if job.run else 0
    return {
        **feed.values,
        "repo": repo,
        "run_id": str(run_id),
        "attempt": str(job.attempt),
        "job_id": str(job.id),
    }


def match_actual(feed: Feed, path: str, values: Mapping[str, str]) -> dict[str, str] | None:
    """Matches a file against the feed's `actual`. Returns the fields in its name, or None if no match."""
    # Archives made on macOS hold a `._NAME` beside each file.
    if any(match_end(glob, path, values) is not None for glob in (*feed.benchmark.ignore, "._*")):
        return None
    matches = (match_end(glob, path, values) for glob in feed.benchmark.actual)
    return next((match for match in matches if match is not None), None)


def columns_read(feed: Feed) -> frozenset[str]:
    """The actual's columns that the config names. Unit columns are kept too, under whatever name."""
    entry = feed.benchmark
    named = [entry.hardware, *entry.where, *(metric.settings.unit_column for metric in feed.metrics)]
    return frozenset(
        {metric.source for metric in feed.metrics}
        | {(entry.measured or "").casefold()}
        | {column.casefold() for column in named if column}
    )


def lacks_units(feed: Feed, actual: Actual) -> bool:
    """Whether these rows were stored without the unit columns that their file may have had."""
    return _may_have_units(feed) and bool(actual.rows) and UNITS_KEPT not in actual.rows[0].cells


def _may_have_units(feed: Feed) -> bool:
    return any(metric.settings.is_measurement for metric in feed.metrics)


def read_rows(feed: Feed, path: str, data: bytes, named: Mapping[str, str]) -> tuple[Row, ...]:
    """The rows of one actual that `where` keeps. `named` holds keys from the file's name."""
    return _kept_rows(feed, path, _all_rows(feed, path, data, named))


def _kept_rows(feed: Feed, path: str, rows: tuple[Row, ...]) -> tuple[Row, ...]:
    where = feed.benchmark.where
    if rows and (absent := [column for column in where if column.casefold() not in rows[0].cells]):
        raise BadInput(path, f"has no column '{absent[0]}', which `where` names")
    return tuple(row for row in rows if selects(where, row.cells)) if where else rows


def _all_rows(feed: Feed, path: str, data: bytes, named: Mapping[str, str]) -> tuple[Row, ...]:
    key = feed.benchmark.key
    in_file = tuple(column for column in key if column not in named)
    if not in_file:
        raise BadInput(path, "its name supplies every key column; leave one to the file's own rows")
    layout, wanted = Layout(in_file, feed.benchmark.actual_columns), columns_read(feed)
    constants = {column.casefold(): cell for column, cell in named.items() if column.casefold() in wanted}
    if _may_have_units(feed):
        wanted |= set(filter(is_unit_column, map(str.casefold, titles_of(path, data, layout))))
        constants[UNITS_KEPT] = ""
    table = read_table(path, data, layout, wanted)
    rows = []
    for row in table.rows:
        parts = {**named, **dict(zip(in_file, row.key, strict=True))}
        cells = {column: value for column, value in row.cells.items() if column in wanted}
        rows.append(Row(tuple(parts[column] for column in key), cells | constants))
    return tuple(rows)


def read_actual(feed: Feed, files: Mapping[str, bytes], values: Mapping[str, str]) -> Actual | None:
    """The feed's rows among an artifact's files, or None if none of the files is the feed's."""
    matching = {path: named for path in files if (named := match_actual(feed, path, values)) is not None}
    rows: list[Row] = []
    for path, named in matching.items():
        try:
            found = _all_rows(feed, path, files[path], named) if files[path].strip() else ()
            rows += _kept_rows(feed, path, found)
        except BadInput as error:
            return Actual(cause=Cause(Why.UNREADABLE, str(error)))
        if not found:
            return Actual(cause=Cause(Why.EMPTY, path))
    if not matching:
        return None
    return Actual(tuple(rows)) if rows else Actual(cause=Cause(Why.FILTERED_OUT, min(matching)))


def diagnose(config: Config, lines: Iterable[str]) -> tuple[str, str] | None:
    """Why a job failed, from its log: the first matching pattern's cause, and its last matching line."""
    ending = [re.sub(r"^\S+Z |\x1b\[[\d;]*m", "", line[:2000]).strip() for line in lines][::-1]
    distinct = dict.fromkeys(filter(None, ending))
    searcher = Searcher(CONFIG_PATH)
    try:
        for index, own in enumerate(config.causes):
            for line in distinct:
                if searcher.search(f"causes[{index}].pattern", own.pattern, line):
                    return own.cause, line[:200]
    except SlowRegex as error:
        # The gap blocks with or without a cause, so the rest of the report can still be made.
        return "left no results, and its log could not be searched", error.cause
    for cause, pattern in DEFAULT_CAUSES.items():
        if found := next(filter(re.compile(pattern).search, distinct), None):
            return cause, found[:200]
    return None
