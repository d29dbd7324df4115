"""How repeats change the check: it waits for those that could change it, and UNSURE never passes."""

from dataclasses import replace

from bot.core.repeats.plan import Plan, Repeat
from bot.core.repeats.requests import Need
from bot.core.review.conclusion import Caveat, Conclusion, State, blocked, conclude
from bot.core.review.review import Review
from bot.core.verdicts.findings import Excuse, Finding


def conclude_with(review: Review, plan: Plan, *, advisory: bool = False) -> Conclusion:
    """The check's conclusion for a commit."""
    known = conclude(review, advisory=advisory)
    if known.state is None or awaited(review, plan):
        return Conclusion(None)
    if not unsure(review) or known.state not in (State.SUCCESS, State.NEUTRAL) or review.judgement.blocks:
        return known
    if plan.is_on:
        return blocked(advisory=advisory)
    return replace(known, state=State.NEUTRAL, caveats=(*known.caveats, Caveat.UNSURE))


def awaited(review: Review, plan: Plan) -> list[Repeat]:
    """The repeats that keep the check in progress. None do if it fails whatever they measure.

    The check must end, so it never waits for a repeat whose end may not reach the bot.
    """
    useful = [repeat for repeat in plan.coming if repeat.needs != [Need.ASKED]]
    heard = [repeat for repeat in useful if plan.is_heard(repeat)]
    cells = {finding.cell for repeat in heard for finding in repeat.findings}
    jobs = {repeat.job for repeat in heard if Need.GAP in repeat.needs}
    judgement = review.judgement
    blocking = judgement.blocking + (unsure(review) if plan.is_on else [])
    rest = replace(judgement, findings=[], gaps=[gap for gap in judgement.gaps if gap.job not in jobs])
    return [] if rest.blocks or any(finding.cell not in cells for finding in blocking) else heard


def unsure(review: Review) -> list[Finding]:
    return [finding for finding in review.judgement.changed if finding.excuse is Excuse.UNSURE]
