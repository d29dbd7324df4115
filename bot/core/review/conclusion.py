"""Which conclusion the check has, and why it is neutral.

GitHub lets a neutral check merge. So a caveat only ever turns a success into neutral, and
only `check: advisory` turns a failure into neutral.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from bot.core.review.review import Review
from bot.core.verdicts.findings import Excuse, Finding
from bot.core.verdicts.rules import Verdict


class State(StrEnum):
    """GitHub's words for how a check ended."""

    SUCCESS = "success"
    NEUTRAL = "neutral"
    FAILURE = "failure"
    ACTION_REQUIRED = "action_required"
    CANCELLED = "cancelled"


class Caveat(Enum):
    """Something that was not tested or not counted. The check's title names each one."""

    NOT_TESTED = auto()
    NO_BASELINES = auto()
    OTHER_BASE = auto()
    TRUNK_CHANGED = auto()
    NOT_TESTED_TOGETHER = auto()
    NO_MATCHING_JOB = auto()
    UNMATCHED_JOB = auto()
    NOT_REACHED = auto()
    SKIPPED = auto()
    NOT_RUN = auto()
    EDIT_NOT_MEASURED = auto()
    UNSTABLE_FAILURE = auto()
    UNSTABLE_GAP = auto()
    BELOW = auto()
    UNSURE = auto()
    ADVISORY = auto()


@dataclass(frozen=True)
class Conclusion:
    state: State | None  # None while the check is in progress.
    caveats: tuple[Caveat, ...] = ()


def conclude(review: Review, *, advisory: bool = False) -> Conclusion:
    """The check's conclusion for a commit."""
    if review.running:
        return Conclusion(None)
    if review.judgement.blocks:
        return blocked(advisory=advisory)
    if awaits_approval(review):
        return blocked(State.ACTION_REQUIRED, advisory=advisory)
    applies = {
        Caveat.NOT_TESTED: not review.has_results,
        Caveat.NO_BASELINES: review.judgement.has_no_baselines,
        Caveat.OTHER_BASE: bool(review.unproven),
        Caveat.TRUNK_CHANGED: bool(review.changed_on_trunk),
        Caveat.NO_MATCHING_JOB: not review.has_results
        and bool(review.unmatched_workflows or review.unmatched_jobs),
        Caveat.UNMATCHED_JOB: review.has_results and bool(review.unmatched_jobs),
        Caveat.NOT_REACHED: bool(review.not_reached),
        Caveat.SKIPPED: bool(review.skips),
        Caveat.NOT_RUN: review.has_results and bool(review.not_run),
        Caveat.EDIT_NOT_MEASURED: review.has_results and bool(review.unmeasured_edits),
        Caveat.UNSTABLE_FAILURE: any(map(_fails_only_an_unstable_job, review.judgement.changed)),
        Caveat.UNSTABLE_GAP: any(gap.unstable for gap in review.judgement.gaps),
        Caveat.BELOW: any(finding.below for finding in review.judgement.changed),
    }
    caveats = tuple(caveat for caveat in applies if applies[caveat])
    return Conclusion(State.NEUTRAL if caveats else State.SUCCESS, caveats)


def _fails_only_an_unstable_job(finding: Finding) -> bool:
    """What is flaky or on trunk has that excuse first, so such a failure is new."""
    is_broken = finding.is_regression or finding.verdict in (Verdict.NO_RESULT, Verdict.CONFLICT)
    return is_broken and finding.rule.blocks and finding.excuse is Excuse.UNSTABLE


def carry_over(pull_conclusion: str | None, *, advisory: bool) -> Conclusion:
    """The conclusion for a merge group that ran no benchmark, from that of its pull request's check."""
    if pull_conclusion in (State.SUCCESS, State.NEUTRAL):
        return Conclusion(State.NEUTRAL, (Caveat.NOT_TESTED_TOGETHER,))
    return blocked(advisory=advisory)


def blocked(state: State = State.FAILURE, *, advisory: bool) -> Conclusion:
    """The conclusion when something should keep the commit from merging."""
    return Conclusion(State.NEUTRAL, (Caveat.ADVISORY,)) if advisory else Conclusion(state)


def awaits_approval(review: Review) -> bool:
    """Whether there are no results because nobody has approved a run yet. That is not a skip."""
    runs = sorted(review.runs.get(review.head, ()), key=lambda run: run.id)
    newest = {run.workflow: run for run in runs}
    return not review.has_results and any(run.conclusion == "action_required" for run in newest.values())


def needs_check(review: Review) -> bool:
    """Whether the commit gets a check: a watched run started, whatever it did, or a tracked file changed."""
    return bool(review.workflows or review.runs.get(review.head) or review.edited_files)
