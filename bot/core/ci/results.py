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
from bot.core.errors import BadInput
from bot.core.tables.reader import Layout, Row, read_table


class Why(StrEnum):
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
    NO_MATCHING_ROW = "no_matching_row"


@dataclass(frozen=True, slots=True)
class Cause:
    why: Why
    detail: str = ""  # What was looked for, or what is wrong with it.
    diagnosis: str = ""  # From the job's log, in the config's words.
    log_line: str = ""


@dataclass(frozen=True, slots=True)
class Actual:
    rows: tuple[Row, ...] = ()
    cause: Cause | None = None


@dataclass(frozen=True)
class Result:
    feed: Feed
    job: Job
    actual: Actual
    ended: bool = True  # No further shard can turn up, so a missing row is a lost one.

    @property
    def set_id(self) -> tuple[str, str]:
        return self.job.workflow, self.feed.set_name


@dataclass(frozen=True)
class Gap:
    job: Job
    cause: Cause
    baseline: str = ""  # Empty when a whole run broke.
    platform: str = ""
    models: frozenset[tuple[str, ...]] = frozenset()
    set_name: str = ""
    unstable: bool = False
    on_trunk: bool = False

    @property
    def blocks(self) -> bool:
        return not self.unstable

    @property
    def may_pass(self) -> bool:
        """Whether running the job again could close it."""
        return not self.is_a_mismatch and self.cause.why not in (Why.NOT_REACHED, Why.MISDIRECTED)

    @property
    def is_a_mismatch(self) -> bool:
        """Whether it shows that the config does not describe what CI does."""
        matches_no_job = self.cause.why is Why.NOT_FED and self.job.conclusion == "success"
        return matches_no_job or self.cause.why is Why.NO_MATCHING_ROW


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
    """If the file is one of the feed's actuals, the key columns that its name holds."""
    # Archives made on macOS hold a `._NAME` beside each file.
    if any(match_end(glob, path, values) is not None for glob in (*feed.benchmark.ignore, "._*")):
        return None
    matches = (match_end(glob, path, values) for glob in feed.benchmark.actual)
    return next((match for match in matches if match is not None), None)


def columns_read(feed: Feed) -> frozenset[str]:
    return frozenset(
        {metric.source for metric in feed.metrics} | {(feed.benchmark.measured or "").casefold()}
    )


def read_rows(feed: Feed, path: str, data: bytes, named: Mapping[str, str]) -> tuple[Row, ...]:
    """One actual's rows, cut down to the compared columns. `named` holds keys from the file's name."""
    key = feed.benchmark.key
    in_file = tuple(column for column in key if column not in named)
    if not in_file:
        raise BadInput(path, "its name supplies every key column; leave one to the file's own rows")
    wanted = columns_read(feed)
    table = read_table(path, data, Layout(in_file, feed.benchmark.actual_columns), wanted)
    rows = []
    for row in table.rows:
        parts = {**named, **dict(zip(in_file, row.key, strict=True))}
        cells = {column: value for column, value in row.cells.items() if column in wanted}
        rows.append(Row(tuple(parts[column] for column in key), cells))
    return tuple(rows)


def read_actual(feed: Feed, files: Mapping[str, bytes], values: Mapping[str, str]) -> Actual | None:
    """The feed's rows among an artifact's files, or None if none of the files is the feed's."""
    matching = {path: named for path in files if (named := match_actual(feed, path, values)) is not None}
    rows: list[Row] = []
    for path, named in matching.items():
        try:
            found = read_rows(feed, path, files[path], named) if files[path].strip() else ()
        except BadInput as error:
            return Actual(cause=Cause(Why.UNREADABLE, str(error)))
        if not found:
            return Actual(cause=Cause(Why.EMPTY, path))
        rows += found
    return Actual(tuple(rows)) if matching else None


def diagnose(config: Config, lines: Iterable[str]) -> tuple[str, str] | None:
    """The first pattern that the log shows, as its cause and the last line that matches."""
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
