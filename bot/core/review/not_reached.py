"""Excuses a missing result file when CI's own checker stops the job before it, on trunk too."""

from collections.abc import Mapping
from dataclasses import replace

from bot.core.ci.results import Gap, Why
from bot.core.review.on_trunk import TrunkEvidence, blame
from bot.core.verdicts.baselines import Files
from bot.core.verdicts.judge_commit import Judgement
from bot.core.verdicts.stopped_jobs import Stops, lacks_file


def excuse_not_reached(
    judgement: Judgement, stops: Stops, trunk: TrunkEvidence, tested: Mapping[str, Files], fork_point: Files
) -> Judgement:
    """Excuses a file if only trunk's changes stopped its job, and the same job stopped on trunk.

    `tested` has the files of each tested commit: recording a change at the head does not make it trunk's.
    """

    def is_trunks(gap: Gap) -> bool:
        if gap.cause.why is not Why.NOT_REACHED or gap.job.run is None:
            return False
        blamed = blame(
            replace(judgement, findings=stops[gap.job]), trunk, tested[gap.job.run.sha], fork_point
        )
        return all(finding.on_trunk for finding in blamed.findings) and stopped_on_trunk(gap)

    def stopped_on_trunk(gap: Gap) -> bool:
        own = next(r.feed for r in judgement.results if (r.job, r.feed.baseline) == (gap.job, gap.baseline))
        same_job = [
            result
            for result in trunk.of_stopped_jobs
            if (result.feed.baseline, result.feed.set_stem) == (own.baseline, own.set_stem)
            and result.feed.values.get("shard") == own.values.get("shard")
        ]
        return bool(same_job) and all(map(lacks_file, same_job))

    gaps = [replace(gap, stopped_by_trunk=True) if is_trunks(gap) else gap for gap in judgement.gaps]
    return replace(judgement, gaps=gaps)
