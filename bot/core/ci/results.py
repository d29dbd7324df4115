"""What a job left for a baseline: rows, or the cause of their absence."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from bot.core.ci.runs import Job
from bot.core.ci.tested import Tested
from bot.core.config.feeds import Feed
from bot.core.config.project import CONFIG_PATH, DEFAULT_CAUSES, Config
from bot.core.config.regexes import Searcher, SlowRegex
from bot.core.tables.reader import Key, Row


class Why(StrEnum):
    """Why a job has no usable rows for a baseline."""

    CANCELLED = "cancelled"
    TIMED_OUT = "timed_out"
    SKIPPED = "skipped"
    NO_ARTIFACT = "no_artifact"
    NO_FILE = "no_file"
    EMPTY = "empty"
    EXPIRED = "expired"
    ERASED = "erased"  # It had a failure, and then its artifact was deleted.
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
    """One execution's rows for one baseline. A job's newest result holds its earlier ones."""

    feed: Feed
    job: Job
    actual: Actual
    ended: bool = True  # No more shards will come, so a row that is missing now stays missing.
    earlier: tuple["Result", ...] = ()  # Newest first.
    base: str = ""  # The commit of trunk that the tested code was built on, if that is known.
    is_unproven: bool = False  # It may have tested another base, so its pass clears no failure.
    is_erased: bool = False  # Its artifact is gone, and `actual` is what the report kept of it, if anything.

    @property
    def executions(self) -> tuple["Result", ...]:
        return self, *self.earlier

    @property
    def order(self) -> tuple[int, int]:
        """Its run and attempt. A later execution compares as greater."""
        return self.job.run.id if self.job.run else 0, self.job.attempt

    @property
    def is_whole(self) -> bool:
        """Whether this execution has ended and left its rows."""
        return self.job.conclusion is not None and self.actual.cause is None

    @property
    def is_erased_failure(self) -> bool:
        """Whether all that is known of this execution is that it had a failure."""
        return self.actual.cause is not None and self.actual.cause.why is Why.ERASED

    @property
    def cause(self) -> Cause | None:
        """Why the job has no results.

        An earlier execution stands in if CI's own checker stopped this one, or if a bot started it: a repeat
        that nobody needed for its rows must not leave a gap. No execution stands in for an erased failure.
        """
        if erased := next((each for each in self.executions if each.is_erased_failure), None):
            return erased.actual.cause
        cause, run = self.actual.cause, self.job.run
        was_stopped = cause is not None and cause.why is Why.NOT_REACHED
        is_spare = was_stopped or bool(run and self.job.attempt > 1 and run.restarted_by.endswith("[bot]"))
        return None if is_spare and any(each.is_whole for each in self.earlier) else cause

    @cached_property
    def keys(self) -> frozenset[Key]:
        """The rows of this execution."""
        return frozenset(row.key for row in self.actual.rows)

    def built_on(self, code: Mapping[int, Tested]) -> "Result":
        """The result with what each execution tested, from that of each run."""
        earlier, tested = tuple(each.built_on(code) for each in self.earlier), code.get(self.order[0])
        base, is_unproven = (tested.trunk or "", bool(tested.unproven)) if tested else ("", False)
        return replace(self, base=base, is_unproven=is_unproven, earlier=earlier)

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
    skipped_by: str = ""  # Who has withdrawn its cancelled workflow.

    @property
    def blocks(self) -> bool:
        """Whether it fails the check."""
        return not (self.unstable or self.stopped_by_trunk or self.skipped_by)

    @property
    def may_pass(self) -> bool:
        """Whether running the job again could give the missing results."""
        lasting = (Why.NOT_REACHED, Why.MISDIRECTED, Why.ERASED)
        return not self.is_a_mismatch and self.cause.why not in lasting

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
