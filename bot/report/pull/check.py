"""The check that goes with the report."""

from dataclasses import dataclass, replace

from bot.core.errors import BadInput
from bot.core.repeats.conclusion import conclude_with
from bot.core.repeats.plan import NO_REPEATS, Plan
from bot.core.review.conclusion import Caveat, Conclusion, State, awaits_approval, blocked
from bot.core.review.review import Review
from bot.report.commands import skips
from bot.report.findings.rows import error_line
from bot.report.pull import bases, measured
from bot.report.pull.comment import edits_in_title, headline
from bot.report.text import markdown as md

# Appended to the check's title, unless the title already has the same words.
CAVEATS = {
    Caveat.NOT_TESTED: "not tested",
    Caveat.NO_BASELINES: "there are no baselines to compare with yet",
    Caveat.OTHER_BASE: bases.NOT_TESTED,
    Caveat.TRUNK_CHANGED: bases.NOT_MEASURED,
    Caveat.NOT_TESTED_TOGETHER: "not tested together",
    Caveat.NO_MATCHING_JOB: "the config matches no job",
    Caveat.UNMATCHED_JOB: "some results were not judged, as the config does not match their job",
    Caveat.NOT_REACHED: "some baselines were not reached, as on trunk",
    Caveat.SKIPPED: measured.NOT_FULLY_TESTED,
    Caveat.NOT_RUN: measured.NOT_FULLY_TESTED,
    Caveat.EDIT_NOT_MEASURED: measured.NOT_FULLY_TESTED,
    Caveat.UNSTABLE_FAILURE: "something newly fails in an unstable job, which is not counted",
    Caveat.UNSTABLE_GAP: "an unstable job left no results",
    Caveat.BELOW: "changes from lower in the stack are not counted",
    Caveat.UNSURE: "what is unsure is not counted, as repeats are off",
    Caveat.ADVISORY: "advisory, so it does not block",
}


@dataclass(frozen=True)
class CheckText:
    conclusion: State | None  # None while in progress.
    title: str
    summary: str
    text: str = ""  # Below the summary on the check's page: what the report had no room for.


def check_for(
    review: Review, report: str, rest: str = "", plan: Plan = NO_REPEATS, *, advisory: bool = False
) -> CheckText:
    """The check for a commit. `report` and `rest` are what `render_pages` made of it."""
    conclusion = conclude_with(review, plan, advisory=advisory)
    return replace(check_text(conclusion, _news(review, plan), report), text=rest)


def check_text(conclusion: Conclusion, news: str, summary: str) -> CheckText:
    """A check whose title gives the outcome (`news`), and then what was not tested or not counted."""
    caveats = dict.fromkeys(CAVEATS[caveat] for caveat in conclusion.caveats)
    title = "; ".join([news, *(words for words in caveats if words not in news)])
    return CheckText(conclusion.state, title[0].upper() + title[1:], summary)


def _news(review: Review, plan: Plan) -> str:
    if review.has_results:
        return "; ".join([headline(review, plan), *skips.in_title(review.skips), *measured.in_title(review)])
    if review.running:
        news = "waiting for the benchmarks"
    elif errors := review.judgement.errors:
        news = f"{md.count(len(errors), 'file')} cannot be read"
    elif awaits_approval(review):
        news = "the benchmarks need a maintainer's approval to run"
    else:
        news = CAVEATS[Caveat.NOT_TESTED]
    return news + edits_in_title(review)


def shared_with(number: int, theirs: CheckText) -> CheckText:
    """The status of a commit that does not pass for another pull request."""
    return replace(theirs, title=f"#{number} has the same commit: {theirs.title}")


def config_check(error: BadInput, *, advisory: bool) -> CheckText:
    summary = md.paragraphs(
        error_line(error), "Nothing is judged until the default branch's config is fixed."
    )
    return check_text(blocked(advisory=advisory), "the config is not valid", summary)


def config_mended_check() -> CheckText:
    summary = "The default branch's config is not valid, so nothing was judged. This pull request's is valid."
    return CheckText(State.NEUTRAL, "Not tested; this pull request fixes the config", summary)


def abandoned_check() -> CheckText:
    summary = "The pull request was closed, or moved to another commit, before its benchmarks ended."
    return CheckText(State.CANCELLED, "Not finished", summary)
