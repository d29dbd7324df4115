"""What needs measuring again, because another measurement could change the conclusion."""

from collections import defaultdict

from bot.core.ci.runs import Job
from bot.core.repeats.requests import Need, Request
from bot.core.review.review import Review
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.rules import Verdict


def requests_for(review: Review) -> list[Request]:
    """One request for each job and need, whatever the budget allows."""
    judgement = review.judgement
    wanted: dict[tuple[Job, Need], list[Finding]] = defaultdict(list)
    for gap in judgement.gaps:
        if gap.blocks and gap.may_pass:
            wanted[gap.job, Need.GAP] = []
    for finding in judgement.findings:
        if need := _need_of(finding):
            for job in dict.fromkeys(reading.result.job for reading in finding.readings):
                if not job.earlier:
                    wanted[job, need].append(finding)
    return [Request(job, why, tuple(findings)) for (job, why), findings in wanted.items() if job.run]


def _need_of(finding: Finding) -> Need | None:
    if finding.excuse is Excuse.UNSURE:
        return Need.UNSURE
    return Need.CHANCE if finding.blocks and finding.verdict is not Verdict.NEW else None
