"""What is known of a run while the bot repeats some of its jobs."""

from collections.abc import Sequence
from dataclasses import replace

from bot.core.ci.runs import BROKEN, Job, Run


def without_open_repeat(run: Run, jobs: Sequence[Job], bot: str) -> tuple[Run, list[Job]]:
    """The run as it last ended, if the bot's own attempt is still going, or was cancelled without a result.

    So the report keeps its table, and an update need not wait.
    """
    has_measured = any(job.attempt == run.attempt and job.ran_to_its_end for job in jobs)
    is_open = run.conclusion is None or (run.conclusion == "cancelled" and not has_measured)
    if run.restarted_by != bot or not is_open:
        return run, list(jobs)
    histories = [[each for each in (job, *job.earlier) if each.attempt < run.attempt] for job in jobs]
    histories = [history for history in histories if history]
    # Without any job, it was the run itself that broke.
    has_failed = not histories or any(history[0].conclusion in BROKEN for history in histories)
    ended = replace(run, attempt=run.attempt - 1, conclusion="failure" if has_failed else "success")
    return ended, [
        replace(newest, run=ended, earlier=tuple(replace(job, run=ended) for job in earlier))
        for newest, *earlier in histories
    ]
