"""The `baselines` check of one commit, as a check run or as a commit status."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.core.digests import digest_of
from bot.flows.context import Context
from bot.github import checks
from bot.github.checks import Check
from bot.github.errors import Refused
from bot.github.login import JOB_USER
from bot.report.pull.check import CheckText
from bot.store.reports import Published


@dataclass
class CommitCheck:
    """Reads and writes one commit's check. A write that would change nothing is skipped."""

    context: Context
    sha: str
    owner: str  # A pull request's number or a merge group's branch: several can share a head.
    url: str  # Where a status links to, since it has no page of its own.
    state: Published  # Saves requests. Cleared before each write, in case GitHub's response is lost.
    before_writing: Callable[[], None] = lambda: None

    def find(self) -> Check | None:
        """Reads the check from GitHub, and updates `state` to match."""
        found = self._newest()
        self.state.check_id = found.id if found else None
        self.state.check_digest = _digest(found) if found else ""
        self.state.in_progress = found is not None and found.conclusion is None
        return found

    def last_conclusion(self) -> str | None:
        """How the check last ended, even if it is in progress again."""
        found = self._newest(ended=True)
        return found.conclusion if found else None

    def exists(self) -> bool:
        """Whether the commit has the check. GitHub is asked only if the store does not know."""
        if self.state.check_digest is None:
            self.find()
        return bool(self.state.check_digest)

    def show(self, text: CheckText) -> None:
        """Writes the check as a check run or a status, whichever suits the token."""
        state, conclusion = self.state, text.conclusion.value if text.conclusion else None
        as_run = Check(conclusion, text.title[: checks.TITLE_CHARACTERS], text.summary, text=text.text)
        if self.exists() and state.check_digest in (_digest(as_run), _digest(checks.as_status(as_run))):
            return
        # An App that may not write check runs may have been granted statuses instead.
        writers = [self._write_status] if self.is_status else [self._write_run, self._write_status]
        # A check run that has ended cannot be put back in progress. A new one of the same name replaces it.
        if not (state.in_progress or conclusion):
            state.check_id = None
        was_in_progress = state.in_progress
        state.check_digest, state.in_progress = None, True
        self.before_writing()
        refusals = []
        for write in writers:
            try:
                written = write(as_run)
            except Refused as refusal:
                refusals.append(refusal)
                if refusal.status != 403:
                    break
            else:
                state.check_digest, state.in_progress = _digest(written), written.conclusion is None
                return
        state.in_progress = was_in_progress
        raise refusals[0]

    def link_to(self, page: str, text: CheckText) -> None:
        """Makes a status link to another page that shows the report. A check run shows it on its own."""
        if self.is_status and page:
            self.url, self.state.check_digest = page, ""
            self.show(text)

    def end(self, text: CheckText) -> None:
        """Ends the check if it is in progress, and otherwise leaves the commit alone."""
        if self.exists() and self.state.in_progress:
            self.show(text)

    @property
    def is_status(self) -> bool:
        """Whether the check is a commit status, and not a check run.

        An Actions job's check run can land in a suite that GitHub ignores, and a person's token cannot make
        one.
        """
        user = self.context.user
        return user == JOB_USER or not user.endswith("[bot]")

    def _newest(self, *, ended: bool = False) -> Check | None:
        repo, user = self.context.repo, self.context.user
        if self.is_status:
            return checks.find_status(repo, self.sha, user, ended=ended)
        return checks.find(repo, self.sha, self.owner, user, ended=ended)

    def _write_run(self, check: Check) -> Check:
        if self.state.check_id:
            checks.update(self.context.repo, self.state.check_id, check)
        else:
            self.state.check_id = checks.create(self.context.repo, self.sha, self.owner, check)
        return check

    def _write_status(self, check: Check) -> Check:
        status = checks.as_status(check)
        checks.set_status(self.context.repo, self.sha, status, self.url)
        return status


def check_on(context: Context, sha: str, owner: object, url: str = "") -> CommitCheck:
    """The check of a commit that the store keeps no record of."""
    return CommitCheck(context, sha, str(owner), url, Published(context.repo.key, 0))


def _digest(check: Check) -> str:
    return digest_of(check.conclusion, check.title, check.summary + check.text)
