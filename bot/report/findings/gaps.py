"""Describes gaps: one line for each job, however many models lack results because of it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from bot.core.ci.results import Cause, Gap, Why
from bot.report.findings.names import stem
from bot.report.text import screen
from bot.report.text.alike import grouped
from bot.report.text.markdown import code, codes, count, link, one_line

_FOLD_AT = 4


def by_job(gaps: Sequence[Gap]) -> list[list[Gap]]:
    groups: dict[object, list[Gap]] = defaultdict(list)
    for gap in gaps:
        groups[gap.job, gap.cause.why is Why.NOT_FED].append(gap)
    return list(groups.values())


def gap_sections(gaps: Sequence[Gap], noun: str) -> tuple[screen.Section, list[screen.Section]]:
    """The gaps to show, and a fold with every job's own line if some were summarised."""
    lines, jobs = gap_lines(gaps, noun), by_job(gaps)
    if len(lines) == len(jobs):
        return screen.notes(lines, "Jobs without results"), []
    title = f"All {len(jobs):,} jobs without results"
    return screen.notes(lines), [screen.notes([_job_line(job, noun) for job in jobs], title)]


def gap_lines(gaps: Sequence[Gap], noun: str = "model") -> list[str]:
    """A line for each job, or one for many jobs with the same cause. Those that block come first."""
    jobs = sorted(by_job(gaps), key=lambda job: (not any(gap.blocks for gap in job), _was_stopped(job[0])))
    lines = []
    for alike in grouped(jobs, _likeness):
        lines += (
            [_job_line(job, noun) for job in alike] if len(alike) < _FOLD_AT else [_jobs_line(alike, noun)]
        )
    return lines


def _likeness(gaps: Sequence[Gap]) -> Hashable:
    cause = None if _was_stopped(gaps[0]) else (gaps[0].cause.why, gaps[0].cause.diagnosis)
    return cause, _excuse(gaps)


def _jobs_line(jobs: Sequence[Sequence[Gap]], noun: str) -> str:
    together = [gap for job in jobs for gap in job]
    if _was_stopped(together[0]):
        first = link(together[0].job.name, together[0].job.url)
        stopped = f"{first} and {len(jobs) - 1} other jobs were cancelled or skipped."
        return f"{_opening(together, noun)}: {stopped}{_excuse(together)}"
    models = len({key for gap in together for key in gap.models})
    in_all = f", for {count(models, noun)} in all" if models else ""
    return f"{_job_line(jobs[0], noun)} **{len(jobs) - 1:,} more jobs** have the same cause{in_all}."


def _was_stopped(gap: Gap) -> bool:
    return gap.cause.why in (Why.CANCELLED, Why.SKIPPED) and _is_routine(gap.cause)


def _is_routine(cause: Cause) -> bool:
    return cause.diagnosis in ("", "was cancelled")


def _opening(gaps: Sequence[Gap], noun: str) -> str:
    models = len({key for gap in gaps for key in gap.models})
    is_excused = all(gap.stopped_by_trunk for gap in gaps)
    return ("⚪ **NOT REACHED**" if is_excused else "⚠️ **NO RESULT**") + (
        f" for {count(models, noun)}" if models else ""
    )


def _job_line(gaps: Sequence[Gap], noun: str) -> str:
    job, cause = gaps[0].job, gaps[0].cause
    name = link(job.name, job.url)
    ending = "was cancelled" if job.conclusion == "cancelled" else "failed"
    if cause.why is Why.RUN_BROKE:
        line = f"⚠️ **NO RESULT** from {code(cause.detail)}: {name} {ending} before any benchmark ran."
    elif cause.why is Why.UNMATCHED:
        baselines = codes((gap.baseline for gap in gaps), 3)
        line = (
            f"⚠️ **NO RESULT** for {baselines}: {name} looks like the right job, but matches no entry "
            "of the config. To rename a job, first let the default branch's config match both names."
        )
    elif cause.why is Why.NOT_FED:
        baselines = codes((gap.baseline for gap in gaps), 3)
        why = f"no such job ran here, and {name} {ending}"
        if job.conclusion == "success":
            why = f"no job of {name} matches the config's `job`"
        line = f"⚠️ **NO RESULT** for {baselines}: {why}."
    else:
        what = "; ".join(list(dict.fromkeys(map(_what_happened, gaps)))[:3])
        runner = (
            f" (runner {code(job.runner)})"
            if job.runner and (cause.diagnosis or cause.why is Why.TIMED_OUT)
            else ""
        )
        quoted = f": {code(cause.log_line)}" if cause.log_line and not _is_routine(cause) else ""
        line = f"{_opening(gaps, noun)}: {name} {what}{runner}{quoted}."
    return line + _excuse(gaps)


def _excuse(gaps: Sequence[Gap]) -> str:
    if all(gap.stopped_by_trunk for gap in gaps):
        return " Trunk's own changes stop the same job there, so this does not block."
    shared = " Trunk has this gap too." if all(gap.on_trunk for gap in gaps) else ""
    return shared + (" The job is unstable, so this does not block." if gaps[0].unstable else "")


def _what_happened(gap: Gap) -> str:
    cause = gap.cause
    if cause.diagnosis and not (cause.why is Why.TIMED_OUT and _is_routine(cause)):
        return one_line(cause.diagnosis)
    return {
        Why.CANCELLED: "was cancelled",
        Why.TIMED_OUT: "timed out",
        Why.CUT_SHORT: "failed before it had measured every model",
        Why.SKIPPED: "was skipped after an earlier job failed",
        Why.NO_ARTIFACT: f"left no results: found no {code(cause.detail, 400)}",
        Why.NO_FILE: f"left no file {code(cause.detail)}",
        Why.EMPTY: f"left {code(cause.detail)} without rows",
        Why.EXPIRED: f"has no results any more: the artifact {code(cause.detail)} has expired",
        Why.ERASED: (
            'had results that did not pass, and then "Re-run all jobs" or `overwrite` deleted an artifact '
            "that is needed to weigh them. To start afresh, push a change to the code"
        ),
        Why.UNREADABLE: f"left results that cannot be read: {code(cause.detail, 400)}",
        Why.NOT_REACHED: (
            f"stopped at its own check of {code(stem(cause.detail))}, "
            f"so {code(stem(gap.baseline))} was not reached"
        ),
        Why.NO_MATCHING_ROW: f"left only models that {code(cause.detail)} does not list",
        Why.FILTERED_OUT: f"left only rows that the config's `where` leaves out, in {code(cause.detail)}",
        Why.OTHER_DEVICE: f"ran on another device, so nothing was compared: {code(cause.detail, 400)}",
        Why.UNITS_NOT_KEPT: (
            f"has results stored without their {code(cause.detail)}; `@bot refresh` reads them again"
        ),
        Why.MISDIRECTED: f"has a name that would redirect its baseline to {code(cause.detail)}",
    }[cause.why]
