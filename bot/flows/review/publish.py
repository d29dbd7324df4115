"""Writes a pull request's one comment and one check. A write that would change nothing is skipped."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from bot.core.ci.pulls import Comment, Pull
from bot.core.digests import digest_of
from bot.core.review.review import Review
from bot.core.verdicts.judge_commit import Judgement
from bot.flows.context import Context, Project
from bot.flows.review import races
from bot.flows.review.commit_check import CommitCheck, check_on
from bot.flows.review.commit_runs import note_runs
from bot.flows.review.doubles import remove_doubles
from bot.flows.review.kept import kept_marker, own_report
from bot.flows.review.races import Overtaken
from bot.github import comments, pulls
from bot.github.errors import Refused
from bot.report.pull.check import abandoned_check
from bot.report.pull.comment import MARKER, outdated

# Hidden in a report from an Actions job, once any finding has blocked. Only such a finding can excuse one
# higher in a stack, so this tells later jobs to look for pull requests above.
_HAS_BLOCKED = "<!-- a finding has blocked -->"
# GitHub takes 65,536 characters. The rest is for a notice above the report.
_MOST_CHARACTERS = 64_300


class Publisher:
    """Keeps one pull request's comment and check up to date.

    `state` records what GitHub shows, to save requests. The affected part is cleared before each write, in
    case GitHub's response is lost.
    """

    def __init__(self, context: Context, pull: Pull, *, earlier_heads: Collection[str] = ()) -> None:
        """`earlier_heads` are commits that GitHub may still show as the head, just after the bot's commit."""
        self.context, self.repo, self.pull = context, context.repo, pull
        self.state = context.store.reports.get(context.repo.key, pull.number)
        self.check = CommitCheck(
            context, pull.head, str(pull.number), pull.url, self.state, self._before_writing
        )
        self.has_written = self._is_head_confirmed = False
        self.is_locked = False  # The conversation has refused the comment.
        self.has_blocked = False  # Whether a finding has ever blocked. Only a job keeps track of this.
        self._before = ""  # The comment before the review was made.
        self._hidden = ""  # For the marker's line: what the next job needs to know.
        self._to_keep = Judgement()  # Its results go on that line too, as far as the report leaves room.
        self._heads = {pull.head, *earlier_heads}
        self._listed: list[Comment] | None = None

    def save(self) -> None:
        """Stores what is known of the comment and the check."""
        self.context.store.reports.save(self.state)

    def forget(self) -> None:
        """Clears what is known of the comment and the check, so that both are read from GitHub again."""
        self.forget_comment()
        self.state.check_digest = None

    def forget_comment(self) -> None:
        """Clears what is known of the comment. The next read also finds a doubled or deleted one."""
        self.state.comment_digest = self._listed = None

    def follow_head(self, run_sha: str = "") -> None:
        """Points the state at the current head, and ends a check left in progress on an earlier one."""
        state, head = self.state, self.pull.head if self.pull.is_open else ""
        left = state.head if state.in_progress else "" if state.head else run_sha
        if left and left != head:
            check_on(self.context, left, self.pull.number, self.pull.url).end(abandoned_check())
        if state.head != head:
            state.head, state.check_id, state.check_digest = head, None, None
            state.in_progress = state.has_results = False
            state.awaits_trunk = None

    @contextmanager
    def reading(self, *, will_write: bool) -> Iterator[None]:
        """Surrounds the making of a review, and reads what GitHub shows of the last one."""
        if self.context.install.has_rivals:
            self._before = self.comment_on_github()
            note_runs(self.context, races.runs_marked_in(self._before, self.pull.head))
            yield
            return
        # Read early, so that the writes need not wait for it.
        read = (
            self.context.meanwhile(lambda: (self.check.exists(), self.has_comment())) if will_write else None
        )
        yield
        if read:
            read.result()

    @contextmanager
    def writing(self, project: Project, review: Review) -> Iterator[None]:
        """Surrounds the writing of a review. Raises `Overtaken` if another job may have a newer one."""
        has_rivals = self.context.install.has_rivals
        # A server's next look mends an outdated report on a run that is going, so that saves a request.
        self._is_head_confirmed = review.running and not has_rivals
        if has_rivals:
            self.forget()
            if self.comment_on_github() != self._before:
                raise Overtaken("another job has reported meanwhile")
            self.has_blocked = _HAS_BLOCKED in self._before or bool(review.judgement.blocking)
            self._hidden = races.runs_marker(review) + _HAS_BLOCKED * self.has_blocked
            self._to_keep = review.judgement
        with races.confirmed(project, review, lambda: self.has_written):
            yield
            if has_rivals and self.has_written:
                self.confirm_head()

    def confirm_head(self) -> None:
        """Raises `Overtaken` if the pull request has another head or base by now."""
        now = pulls.get(self.repo, self.pull.number)
        if now is None or now.head not in self._heads or now.base != self.pull.base:
            raise Overtaken("the pull request has moved on")

    def _before_writing(self) -> None:
        """Confirms the head before the first write, so that an old commit's results cannot replace newer."""
        if not self._is_head_confirmed:
            self.confirm_head()
        self.has_written = self._is_head_confirmed = True
        self.save()

    def comment_on_github(self) -> str:
        """The text of the report comment, or "" if there is none. If there are two, the older counts."""
        if self._listed is None:
            self._listed = list(comments.on(self.repo, self.pull.number))
            found = own_report(self.context, self._listed)
            self.state.comment_id = found.id if found else None
            self.state.comment_digest = digest_of(found.body) if found else ""
        return next((c.body for c in self._listed if c.id == self.state.comment_id), "")

    def has_comment(self) -> bool:
        """Whether the pull request has the comment. GitHub is asked only if the store does not know."""
        if self.state.comment_digest is None:
            self.comment_on_github()
        return bool(self.state.comment_id)

    def comment(self, report: str) -> None:
        """Posts the report, or edits it in place."""
        opening = MARKER + self._hidden
        kept = kept_marker(self._to_keep, _MOST_CHARACTERS - len(opening) - len(report))
        self._write_comment(f"{opening}{kept}\n{report}")

    def amend_comment(self, amend: Callable[[str], str]) -> None:
        """Replaces the comment with what `amend` makes of its present text. The hidden text stays."""
        opening, _, shown = (self.comment_on_github() or MARKER).partition("\n")
        self._write_comment(opening + amend(f"{MARKER}\n{shown}").removeprefix(MARKER))

    def outdate_comment(self) -> None:
        """Collapses the report in the comment, and says that the head has no results yet."""
        mark = f"outdated for {self.pull.head}"
        if self.state.comment_digest != mark and self.has_comment() and self.comment_on_github():
            self.amend_comment(lambda body: outdated(body, self.pull.head))
            self.state.comment_digest = None if self.is_locked else mark

    def remove_doubles(self) -> None:
        """Deletes doubled reports and replies, if the comments were listed."""
        if self._listed:
            self._listed = remove_doubles(self.context, self._listed)

    def _write_comment(self, body: str) -> None:
        state, exists = self.state, self.has_comment()
        if state.comment_digest == digest_of(body):
            return
        state.comment_digest = None
        self._before_writing()
        try:
            if not (exists and self._edit_comment(body)):
                self._add_comment(body)
        except Refused as error:
            if not comments.is_locked(error):
                raise
            self.is_locked = True
        else:
            state.comment_digest = digest_of(body)

    def _add_comment(self, body: str) -> None:
        added = self.state.comment_id = comments.add(self.repo, self.pull.number, body)
        if not self.context.install.has_rivals:
            return
        # Another job may have posted the first report at the same moment. If so, edit the older one.
        self.forget_comment()
        if self.has_comment() and self.state.comment_id != added:
            self._edit_comment(body)

    def _edit_comment(self, body: str) -> bool:
        try:
            comments.edit(self.repo, self.state.comment_id or 0, body)
        except Refused as error:
            if error.status != 404:
                raise
            return False  # Someone deleted it.
        return True
