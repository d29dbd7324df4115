"""Removes a report or a reply that was posted twice.

GitHub can store a comment some time after it answered with an error, and two jobs can post at once.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from bot.core.ci.pulls import Comment
from bot.flows.context import Context
from bot.github import comments
from bot.github.errors import Refused
from bot.report.commands import replies

_MARKER = re.compile(r"<!-- baseline-bot:(?:report|reply \S+) -->")


def remove_doubles(context: Context, listed: Sequence[Comment]) -> list[Comment]:
    """Deletes all but one of the bot's comments for each marker, and returns the comments that remain."""
    seen, doubles = set(), set()
    # All jobs must keep the same comment: the oldest, except that a final answer beats a "waiting" reply.
    for comment in sorted(listed, key=lambda each: (bool(replies.waited_at(each.body)), each.id)):
        marker = _MARKER.match(comment.body)
        if marker and comment.author == context.user:
            if marker[0] in seen:
                doubles.add(comment.id)
            seen.add(marker[0])
    for comment_id in sorted(doubles):
        with suppress(Refused):  # Another job has just deleted it.
            comments.delete(context.repo, comment_id)
    return [comment for comment in listed if comment.id not in doubles]
