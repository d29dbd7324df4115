"""The check on a merge group's commit."""

from bot.core.repeats.plan import Plan
from bot.core.review.conclusion import Caveat, State, blocked, carry_over
from bot.core.review.review import Review
from bot.report.pull.check import CAVEATS, CheckText, check_for, check_text
from bot.report.pull.comment import render_pages
from bot.report.text import markdown as md

WAITING = CheckText(
    None, "Waiting for a watched workflow to start", "None has started in the merge queue yet."
)


def judged(review: Review, plan: Plan, number: int, *, advisory: bool) -> CheckText:
    """The check for a group with its own runs. It suggests no commands, since none acts on a group."""
    where = f"This is the merge queue's test of #{number}, on top of the pull requests ahead of it."
    report, rest = render_pages(review, plan, local=True)
    return check_for(review, md.paragraphs(report, where), rest, plan, advisory=advisory)


def carried(number: int, pull_conclusion: str | None, pull_title: str, *, advisory: bool) -> CheckText:
    """The check for a group that ran no benchmark, under `merge_queue: carry`.

    `pull_title` is the title of the pull request's check, and is empty if it has no check.
    """
    conclusion = carry_over(pull_conclusion, advisory=advisory)
    if Caveat.NOT_TESTED_TOGETHER in conclusion.caveats:
        news = CAVEATS[Caveat.NOT_TESTED_TOGETHER]
    else:
        news = f"the check of #{number} does not allow merging"
    summary = md.paragraphs(
        "No benchmark ran in the merge queue, so this check follows the pull request's.",
        f"The check of #{number} says {md.code(pull_title, 300)}." if pull_title else f"#{number} has none.",
    )
    return check_text(conclusion, news, summary)


def never_started(*, advisory: bool) -> CheckText:
    summary = (
        "Add `merge_group` to the `on:` of a benchmark workflow. "
        "To run no benchmarks in the queue, set `merge_queue: carry` in the config instead."
    )
    return check_text(blocked(advisory=advisory), "no watched workflow ran in the merge queue", summary)


def left_the_queue() -> CheckText:
    # Not cancelled: the commit may have been merged, and would show a red mark on trunk.
    summary = "The group was merged, or taken out of the queue, before its benchmarks ended."
    return CheckText(State.NEUTRAL, "Not tested: it left the merge queue first", summary)
