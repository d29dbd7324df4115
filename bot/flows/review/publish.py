"""The one comment and the one check. Nothing is written that is there already."""

from collections.abc import Callable
from dataclasses import astuple
from functools import cached_property

from bot.core.ci.pulls import Comment, Pull
from bot.core.digests import digest_of
from bot.flows.context import Context
from bot.github import checks, comments, pulls
from bot.github.checks import Check
from bot.github.errors import BranchMoved, Refused
from bot.report.check import CheckText, abandoned_check
from bot.report.comment import MARKER, outdated


class Publisher:
    """The store's record spares requests. It is cleared before each write, whose answer may be lost."""

    def __init__(self, context: Context, pull: Pull, *, trust_head: bool = False) -> None:
        self.context, self.repo, self.pull = context, context.repo, pull
        self.state = context.store.reports.get(context.repo.key, pull.number)
        self._head_is_current = trust_head

    def save(self) -> None:
        self.context.store.reports.save(self.state)

    def forget(self) -> None:
        self.state.comment_id = self.state.comment_digest = self.state.check_digest = None

    def follow_head(self, run_sha: str = "") -> None:
        """Ends a check that would otherwise stay in progress on a commit that is no longer the head."""
        state, head = self.state, self.pull.head if self.pull.is_open else ""
        left = state.head if state.in_progress else "" if state.head else run_sha
        if left and left != head:
            check = self._find_check(left)
            if check and check.conclusion is None:
                checks.update(self.repo, check.id, *astuple(abandoned_check()))
        if state.head != head:
            state.head, state.check_id, state.check_digest = head, None, None
            state.in_progress = state.has_results = False
            state.awaits_trunk = None

    def read_ahead(self) -> None:
        """Learns what is there, so that the writes need not wait for it."""
        self.has_check()
        self.has_comment()

    def _before_writing(self) -> None:
        """Gathering results takes a while, and results for an older commit must not replace newer ones."""
        if not self._head_is_current:
            now = pulls.get(self.repo, self.pull.number)
            if now is None or now.head != self.pull.head:
                raise BranchMoved("the pull request has moved on")
            self._head_is_current = True
        self.save()

    # The comment

    @cached_property
    def _found_comment(self) -> Comment | None:
        listed = comments.on(self.repo, self.pull.number)
        found = next((c for c in listed if c.body.startswith(MARKER) and c.author == self.context.user), None)
        self.state.comment_id = found.id if found else None
        self.state.comment_digest = digest_of(found.body) if found else ""
        return found

    def has_comment(self) -> bool:
        return bool(self._found_comment if self.state.comment_digest is None else self.state.comment_id)

    def comment(self, report: str) -> None:
        self._write_comment(f"{MARKER}\n{report}")

    def amend_comment(self, amend: Callable[[str], str]) -> None:
        self._write_comment(amend(self._found_comment.body if self._found_comment else MARKER))

    def outdate_comment(self) -> None:
        mark = f"outdated for {self.pull.head}"
        if self.state.comment_digest != mark and self.has_comment() and self._found_comment:
            self._write_comment(outdated(self._found_comment.body, self.pull.head))
            self.state.comment_digest = mark

    def _write_comment(self, body: str) -> None:
        state, exists = self.state, self.has_comment()
        if state.comment_digest == digest_of(body):
            return
        state.comment_digest = None
        self._before_writing()
        if not (exists and self._edit_comment(body)):
            state.comment_id = comments.add(self.repo, self.pull.number, body)
        state.comment_digest = digest_of(body)

    def _edit_comment(self, body: str) -> bool:
        try:
            comments.edit(self.repo, self.state.comment_id or 0, body)
        except Refused as error:
            if error.status != 404:
                raise
            return False  # Someone deleted it.
        return True

    # The check

    def _find_check(self, sha: str) -> Check | None:
        try:
            return checks.find(self.repo, sha, self.pull.number, self.context.user)
        except Refused as error:
            if error.status in (403, 404, 422):
                return None
            raise

    def has_check(self) -> bool:
        state = self.state
        if state.check_digest is None:
            found = self._find_check(self.pull.head)
            state.check_id = found.id if found else None
            state.check_digest = digest_of(found.conclusion, found.title, found.summary) if found else ""
            state.in_progress = found is not None and found.conclusion is None
        return bool(state.check_digest)

    def check(self, text: CheckText) -> None:
        state, fields = self.state, (text.conclusion, text.title[:255], text.summary)
        if self.has_check() and state.check_digest == digest_of(*fields):
            return
        # A check that has completed cannot be put back in progress; a new one of the same name replaces it.
        check_id = state.check_id if state.in_progress or text.conclusion else None
        was_in_progress = state.in_progress
        state.check_digest, state.in_progress = None, True
        self._before_writing()
        try:
            if check_id:
                checks.update(self.repo, check_id, *fields)
            else:
                state.check_id = checks.create(self.repo, self.pull.head, self.pull.number, *fields)
        except Refused as refusal:
            state.in_progress = was_in_progress
            self._set_status_instead(text, refusal)
        state.check_digest, state.in_progress = digest_of(*fields), text.conclusion is None

    def _set_status_instead(self, text: CheckText, refusal: Refused) -> None:
        """Only Apps can make checks."""
        if refusal.status != 403:
            raise refusal
        try:
            checks.set_status(self.repo, self.pull.head, text.conclusion, text.title, self.pull.url)
        except Refused:
            raise refusal from None
