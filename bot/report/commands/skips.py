"""The texts of `skip`. Its reply is also its record, since an Actions job has nowhere else to keep one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote, unquote

from bot.core.review.skips import Skip
from bot.report.commands import replies
from bot.report.text import markdown as md

_RECORD = "<!-- baseline-bot:skip {} {} {} -->"
# Only at the very start of a reply, where no reply ever quotes a stranger's text.
_IN_REPLY = re.compile(replies.marker(r"[\d-]+") + r"\r?\n" + _RECORD.format(*[r"(\S+)"] * 3))


def skipped(skip: Skip) -> str:
    record = _RECORD.format(*(quote(part, safe="") for part in (skip.workflow, skip.commit, skip.user)))
    return (
        f"{record}\nSkipped {md.code(skip.workflow)} for {md.sha(skip.commit)}: its cancelled jobs no longer "
        "block. Failures that were measured still do, and a push of new code ends the skip."
    )


def recorded_in(comments: Iterable[str]) -> list[Skip]:
    """The skips in these comments, which must be the bot's own."""
    return [Skip(*map(unquote, found.groups())) for found in map(_IN_REPLY.match, comments) if found]


def nothing_to_skip(workflow: str, skippable: Sequence[str]) -> str:
    others = f" You can skip {md.codes(skippable, 20)}." if skippable else ""
    return f"Nothing was skipped: no cancelled job of {md.code(workflow)} blocks this commit.{others}"


def offer(workflows: Sequence[str]) -> str:
    if not workflows:
        return ""
    name = workflows[0] if len(workflows) == 1 else "WORKFLOW"
    word = f'"{name}"' if re.search(r"[\s,]", name) else name
    return f"If the cancelled workflow is not needed, comment {md.code(f'@bot skip {word}')}."


def in_title(skips: Mapping[str, str]) -> list[str]:
    """For the check's title, which is plain text."""
    return [f"{md.one_line(workflow, 60)} skipped by {user}" for workflow, user in skips.items()]


def notes(skips: Mapping[str, str]) -> list[str]:
    return [
        f"⚪ **SKIPPED** by {md.code(user)}: {md.code(workflow)} was cancelled, and does not block."
        for workflow, user in skips.items()
    ]
