"""Finds and updates the "Baseline health" issue. There is only one, whichever account runs the sweep."""

from contextlib import suppress
from itertools import chain

from bot.flows.context import Context
from bot.github import comments, commits, issues, notices
from bot.github.errors import Refused
from bot.github.issues import Issue
from bot.report.text import markdown as md
from bot.report.trunk import sweep as words

# The label identifies the issue: anyone can copy the marker, but outsiders cannot set a label.
LABEL = "baseline-health"
_REST = "\n\n<!-- baseline-bot:"


def health_issue(context: Context) -> Issue | None:
    """Finds the health issue by its label, or else among the issues that this account opened."""
    listed = chain(issues.labelled(context.repo, LABEL), issues.opened_by(context.repo, context.user))
    return next((issue for issue in listed if issue.body.startswith(words.ISSUE_MARKER)), None)


def keep_issue(context: Context, text: str, rest: str = "") -> str | None:
    """Writes `text` to the health issue, and returns its URL. Empty text closes it, and returns None.

    An issue that a person closed stays closed until `text` changes.
    `rest` follows the text, and starts with a hidden marker.
    """
    issue, body = health_issue(context), md.paragraphs(f"{words.ISSUE_MARKER}\n{text or words.HEALTHY}", rest)
    if issue is None:
        return _open(context, body) if text else None
    if LABEL not in issue.labels:
        issues.add_label(context.repo, issue, LABEL)
    if issue.body != body:
        has_news = issue.body.partition(_REST)[0] != body.partition(_REST)[0]
        issues.edit(context.repo, issue, body, is_open=bool(text) and (issue.is_open or has_news))
    return issue.url if text else None


def comment_once(context: Context, issue: Issue, subject: str, text: str) -> None:
    """Comments on the health issue, unless an earlier try has done so for this subject."""
    marker = f"<!-- baseline-bot:news {subject} -->"
    earlier = (each for each in comments.on(context.repo, issue.number) if each.author == context.user)
    if not any(each.body.startswith(marker) for each in earlier):
        with suppress(Refused):  # The conversation may be locked. The issue's text still has the news.
            comments.add(context.repo, issue.number, f"{marker}\n{text}")


def _open(context: Context, body: str) -> str:
    with suppress(issues.Disabled):
        return issues.create(context.repo, words.ISSUE_TITLE, body, LABEL)
    context.bot.listener.reported(body)
    tip = commits.get(context.repo, f"heads/{context.default_branch}")
    with suppress(Refused):  # A person's token cannot make checks. That person has the text on the terminal.
        return notices.show(context.repo, tip.sha, words.ISSUE_TITLE, body)
    return "see above, since the repository takes no issues"


def tell_failure(context: Context, notice: str) -> None:
    """Reports a failed sweep in the health issue, above what the last sweep found."""
    issue = health_issue(context)
    keep_issue(context, words.above_issue(notice, issue.body if issue and issue.is_open else ""))
