"""Which jobs are worth running again."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from bot.core.ci.runs import BROKEN, Job, Run
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.judge_commit import Judgement


def failed_among(wanted: Sequence[Job], listed: Sequence[Job]) -> Sequence[Job]:
    """The wanted jobs that "re-run failed jobs" starts, or none if it would start others too."""
    if not all(job.listed_id for job in wanted):
        return wanted  # The run itself is what broke.
    failed = {job.name for job in listed if job.conclusion in BROKEN}
    starts_others = failed - {job.name for job in wanted}
    return [] if starts_others else [job for job in wanted if job.name in failed]


def restarted_since(run: Run, time: datetime) -> bool:
    """Whether a new attempt of the run has started at or after this time."""
    return run.attempt > 1 and run.started_at is not None and run.started_at >= time


def _is_worth_repeating(finding: Finding) -> bool:
    return finding.blocks or finding.excuse is Excuse.UNSURE


def jobs_to_repeat(judgement: Judgement) -> dict[Run, list[Job]]:
    """The jobs for `rerun`, by run: those with a gap that may go away, or a blocking or unsure finding."""
    jobs = [gap.job for gap in judgement.gaps if gap.may_pass]
    for finding in (finding for finding in judgement.findings if _is_worth_repeating(finding)):
        sets = {reading.result.set_id for reading in finding.readings}
        # A missing row could belong to any shard, so all of the set's shards run again.
        shards = [r for r in judgement.results if finding.absent and r.set_id in sets]
        jobs += [result.job for result in shards or [reading.result for reading in finding.readings]]
    by_run: dict[Run, list[Job]] = defaultdict(list)
    for job in dict.fromkeys(jobs):
        if job.run:
            by_run[job.run].append(job)
    return by_run
