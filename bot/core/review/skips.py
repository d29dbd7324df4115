"""Cancelled workflows that a person with write access has withdrawn, with `skip`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.core.ci.results import Gap
from bot.core.review.review import Review


@dataclass(frozen=True)
class Skip:
    workflow: str
    commit: str
    user: str


def skippable(gaps: Iterable[Gap]) -> list[str]:
    """The workflows whose cancellation blocks the check."""
    return sorted({gap.job.workflow for gap in gaps if _is_skippable(gap)})


def with_skips(review: Review, skips: Iterable[Skip]) -> Review:
    """Excuses the gaps that those cancellations left. Findings and other gaps stay as they are.

    A skip holds as long as its commit's results do, so a commit that only updates baselines keeps it.
    """
    users = {skip.workflow: skip.user for skip in skips if skip.commit in review.runs}
    gaps = [
        replace(gap, skipped_by=users.get(gap.job.workflow, "")) if _is_skippable(gap) else gap
        for gap in review.judgement.gaps
    ]
    return replace(review, judgement=replace(review.judgement, gaps=gaps))


def _is_skippable(gap: Gap) -> bool:
    return gap.blocks and gap.job.conclusion == "cancelled"
