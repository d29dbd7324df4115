"""What is known of a run while the bot repeats some of its jobs, and afterwards."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.core.ci.results import Cause, Gap, Result, Why
from bot.core.ci.runs import BROKEN, Job, Run, up_to_attempt
from bot.core.verdicts.judge_commit import Judgement


def without_open_repeat(run: Run, jobs: Sequence[Job], bot: str) -> tuple[Run, list[Job]]:
    """The run as it last ended, if the bot's own attempt is still going, or was cancelled without a result.

    So the report keeps its table, and an update need not wait.
    """
    has_measured = any(job.attempt == run.attempt and job.ran_to_its_end for job in jobs)
    is_open = run.conclusion is None or (run.conclusion == "cancelled" and not has_measured)
    if run.restarted_by != bot or not is_open:
        return run, list(jobs)
    before = up_to_attempt(jobs, run.attempt - 1)
    # Without any job, it was the run itself that broke.
    has_failed = not before or any(job.conclusion in BROKEN for job in before)
    ended = replace(run, attempt=run.attempt - 1, conclusion="failure" if has_failed else "success")
    return ended, [
        replace(job, run=ended, earlier=tuple(replace(each, run=ended) for each in job.earlier))
        for job in before
    ]


def with_erased_gaps(judgement: Judgement) -> Judgement:
    """Adds a gap where a change was cleared that executions deleted unread may have confirmed."""
    unread = {
        (each.job, result.feed.baseline): sum(e.is_erased and not e.actual.rows for e in result.executions)
        for result in judgement.results
        if not result.feed.unstable
        for each in result.executions
    }
    gaps = []
    for finding in (each for each in judgement.findings if each.is_cleared and each.rule.blocks):
        job = finding.job
        if unread.get((job, finding.baseline)):
            gaps.append(
                Gap(job, Cause(Why.ERASED), finding.baseline, finding.platform, frozenset({finding.key}))
            )
    return replace(judgement, gaps=[*judgement.gaps, *gaps])


def with_lost_artifacts(results: Iterable[Result]) -> list[Job]:
    """The jobs that have results from only some executions, as when each attempt uploads under one name."""

    def is_lost(result: Result) -> bool:
        cause = result.actual.cause
        return cause is not None and cause.why is Why.NO_ARTIFACT and not cause.diagnosis

    def has_lost_one(result: Result) -> bool:
        # `overwrite` deletes a good execution's artifact. Without it, GitHub may refuse the repeat's.
        suspects = [result, *(each for each in result.earlier if each.job.conclusion == "success")]
        return any(map(is_lost, suspects)) and any(each.is_whole for each in result.executions)

    return list(dict.fromkeys(result.job for result in results if has_lost_one(result)))
