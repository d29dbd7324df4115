"""Finds and updates the "Baseline health" issue. There is only one, whichever account runs the sweep."""

from contextlib import suppress
from itertools import chain

from bot.flows.context import Context
from bot.github import commits, issues, notices
from bot.github.errors import Refused
from bot.github.issues import Issue
from bot.report import sweep as words

# The label identifies the issue: anyone can copy the marker, but outsiders cannot set a label.
LABEL = "baseline-health"


def health_issue(context: Context) -> Issue | None:
    """Finds the health issue by its label, or else among the issues that this account opened."""
    listed = chain(issues.labelled(context.repo, LABEL), issues.opened_by(context.repo, context.user))
    return next((issue for issue in listed if issue.body.startswith(words.ISSUE_MARKER)), None)


def keep_issue(context: Context, text: str) -> str | None:
    """Writes `text` to the health issue, and returns its URL. Empty text closes it, and returns None.

    An issue that a person closed stays closed until its text changes.
    """
    issue, body = health_issue(context), f"{words.ISSUE_MARKER}\n{text or words.HEALTHY}"
    if issue is None:
        return _open(context, body) if text else None
    if LABEL not in issue.labels:
        issues.add_label(context.repo, issue, LABEL)
    if issue.body != body:
        issues.edit(context.repo, issue, body, is_open=bool(text))
    return issue.url if text else None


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
