"""Which jobs are worth running again."""

from collections import defaultdict

from bot.core.ci.runs import Job, Run
from bot.core.verdicts.findings import Finding
from bot.core.verdicts.judge_commit import Judgement


def jobs_to_repeat(judgement: Judgement) -> dict[Run, list[Job]]:
    """The jobs for `rerun`, by run: those with a gap that may go away, or a blocking or unsure finding."""
    jobs = [gap.job for gap in judgement.gaps if gap.may_pass]
    for finding in (finding for finding in judgement.changed if finding.is_suspect):
        jobs += jobs_behind(finding, judgement)
    by_run: dict[Run, list[Job]] = defaultdict(list)
    for job in dict.fromkeys(jobs):
        if job.run:
            by_run[job.run].append(job)
    return by_run


def jobs_behind(finding: Finding, judgement: Judgement) -> list[Job]:
    """The newest executions of the jobs that would measure this finding again."""
    shown = [each.result for each in finding.deciding if each.changed]
    sets, jobs = {result.set_id for result in shown}, {result.job for result in shown}
    # A missing row could belong to any shard, so all of the set's shards run again.
    return [
        result.job
        for result in judgement.results
        if result.set_id in sets and result.feed.baseline == finding.baseline
        if finding.absent or any(each.job in jobs or finding.key in each.keys for each in result.executions)
    ]
