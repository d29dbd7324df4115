"""The check that goes with the report."""

from dataclasses import dataclass

from bot.core.errors import BadInput
from bot.core.review.review import Review
from bot.report import markdown as md
from bot.report.comment import headline, loosens, render_report
from bot.report.rows import error_line


@dataclass(frozen=True)
class CheckText:
    conclusion: str | None  # None while in progress.
    title: str
    summary: str


def check_for(review: Review, report: str) -> CheckText:
    """The check for a head that has results. `report` is what `render_report` made of it."""
    blocked = "failure" if review.judgement.blocks else "success"
    title = headline(review)
    return CheckText(None if review.running else blocked, title[0].upper() + title[1:], report)


def check_without_results(review: Review) -> CheckText:
    errors = review.judgement.errors
    loosened = f"; {loosens(review)}" if review.loosenings else ""
    if review.running:
        return CheckText(None, f"Waiting for the benchmarks{loosened}", render_report(review))
    if errors:
        return CheckText(
            "failure", f"{md.count(len(errors), 'file')} cannot be read{loosened}", render_report(review)
        )
    return CheckText("neutral", f"Not tested{loosened}", render_report(review))


def config_check(error: BadInput) -> CheckText:
    summary = md.paragraphs(
        error_line(error), "Nothing is judged until the default branch's config is mended."
    )
    return CheckText("failure", "The config is not valid", summary)


def config_mended_check() -> CheckText:
    summary = "The default branch's config is not valid, so nothing was judged. This pull request's is valid."
    return CheckText("neutral", "Not tested; this pull request mends the config", summary)


def abandoned_check() -> CheckText:
    summary = "The pull request was closed, or moved to another commit, before its benchmarks ended."
    return CheckText("cancelled", "Not finished", summary)
