"""Issues, pull requests and their comments. As on GitHub, a pull request is a kind of issue."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from bot.sandbox import shapes

if TYPE_CHECKING:
    from bot.sandbox.actions import Run
    from bot.sandbox.checks import Check
    from bot.sandbox.git import Files
    from bot.sandbox.repo import Repo

CHECK_NAME = "baselines"


@dataclass(eq=False)
class Comment:
    issue: Issue = field(repr=False)
    id: int
    body: str
    author: str
    created_at: datetime
    updated_at: datetime
    edits: int = 0
    reaction_ids: dict[tuple[str, str], int] = field(default_factory=dict, repr=False)  # by login and content

    @property
    def reactions(self) -> list[str]:
        return [content for _, content in list(self.reaction_ids)]

    def edit(self, body: str, by: str | None = None) -> None:
        with self.issue.hub.change() as now:
            changes = {"body": {"from": self.body}}
            self.body = body
            self.edits += 1
            self.updated_at = self.issue.updated_at = now
            self.announce("edited", by or self.author, changes=changes)

    def announce(self, action: str, by: str, **fields: object) -> None:
        fields |= {"issue": shapes.issue(self.issue), "comment": shapes.comment(self)}
        self.issue.hub.webhooks.emit(self.issue.repo, "issue_comment", by, action=action, **fields)


class Issue:
    is_pull = False

    def __init__(self, repo: Repo, title: str, body: str | None, author: str) -> None:
        self.hub = repo.hub
        self.repo = repo
        self.id = repo.hub.next_id()
        self.number = repo.next_number
        self.title = title
        self.body = body
        self.author = author
        self.state = "open"
        self.labels: list[str] = []
        self.comments: list[Comment] = []
        self.created_at = self.updated_at = repo.hub.now()
        self.closed_at: datetime | None = None
        self.closed_by: str | None = None
        self.merged_at: datetime | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.repo.full_name}#{self.number} {self.state}>"

    def say(self, body: str, by: str = "maintainer") -> Comment:
        with self.hub.change() as now:
            comment = Comment(self, self.hub.next_id(), body, by, now, now)
            self.comments.append(comment)
            self.repo.comments_by_id[comment.id] = comment
            self.updated_at = now
            comment.announce("created", by)
            return comment

    def close(self, by: str = "maintainer") -> None:
        with self.hub.change() as now:
            self.state, self.closed_at, self.closed_by, self.updated_at = "closed", now, by, now

    def reopen(self, by: str = "maintainer") -> None:
        with self.hub.change() as now:
            self.state, self.closed_at, self.closed_by, self.updated_at = "open", None, None, now


class Pull(Issue):
    is_pull = True

    def __init__(
        self,
        repo: Repo,
        title: str,
        body: str | None,
        author: str,
        head_repo: Repo,
        branch: str,
        base: str,
        allow_edits: bool,
    ) -> None:
        super().__init__(repo, title, body, author)
        self.head_repo = head_repo
        self.branch = branch
        self.base = base
        self.allow_edits = allow_edits
        self.squashed_as: str | None = None
        self._note_tips()

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def from_fork(self) -> bool:
        return self.head_repo is not self.repo

    @property
    def check(self) -> Check | None:
        """The bot's newest check on the head. Its external id tells apart pull requests that share one."""
        checks = [c for c in self.repo.checks if c.name == CHECK_NAME and c.head_sha == self.head_sha]
        if any(check.external_id for check in checks):
            checks = [check for check in checks if check.external_id == str(self.number)]
        return checks[-1] if checks else None

    def read(self, path: str) -> str | None:
        return self.repo.read(path, self.head_sha)

    def push(
        self, files: Files | None = None, author: str | None = None, message: str = "Push more work"
    ) -> str:
        with self.hub.lock:
            if files is None:
                files = {f"src/change_{self.number}.py": f"CHANGE = {self.hub.next_id()}\n"}
            return self.head_repo.commit(self.branch, files, message, author or self.author)

    def start_run(self, workflow: str, tag: str | None = None) -> Run:
        with self.hub.lock:
            if tag is None:
                return self.repo.start_run(
                    workflow, self.head_sha, self.branch, "pull_request", self.head_repo, self.author
                )
            self.repo.tags[tag] = self.head_sha
            return self.repo.start_run(workflow, self.head_sha, tag)

    def merge(self, by: str = "maintainer") -> str:
        """Squash onto the base, and return the new commit."""
        with self.hub.lock:
            tip = self.repo.tip(self.base)
            tree = self.repo.store.merged_tree(tip, self.head_sha)
            message = f"{self.title} (#{self.number})"
            self.squashed_as = self.repo.commit_tree(self.base, tree, [tip], message, self.author)
            self.merged_at = self.hub.now()
            self.close(by)
            return self.squashed_as

    def close(self, by: str = "maintainer") -> None:
        with self.hub.lock:
            super().close(by)
            self.announce("closed", by)

    def reopen(self, by: str = "maintainer") -> None:
        with self.hub.lock:
            self._note_tips()
            super().reopen(by)
            self.announce("reopened", by)

    def follow_branch(self, by: str) -> None:
        before = self.head_sha
        self._note_tips()
        self.updated_at = self.hub.now()
        if self.repo.store.contains(self.base_sha, self.head_sha):
            self.close(by)  # nothing is left to merge
        else:
            self.announce("synchronize", by, before=before, after=self.head_sha)

    def announce(self, action: str, by: str, **fields: object) -> None:
        fields |= {"number": self.number, "pull_request": shapes.pull(self)}
        self.hub.webhooks.emit(self.repo, "pull_request", by, action=action, **fields)

    def _note_tips(self) -> None:
        # GitHub's `base.sha` is as of the last push to the pull request, not the base's present tip.
        self.head_sha = self.head_repo.tip(self.branch)
        self.base_sha = self.repo.tip(self.base)
