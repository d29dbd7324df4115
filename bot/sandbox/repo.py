"""A repository with its issues, pull requests and comments. As on GitHub, a pull request is an issue."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bot.sandbox.actions import ActionsRepo, Run
from bot.sandbox.branches import Push
from bot.sandbox.checks import Check, Status
from bot.sandbox.git import Files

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

    def delete(self, by: str | None = None) -> None:
        with self.issue.hub.change():
            self.issue.comments.remove(self)
            del self.issue.repo.comments_by_id[self.id]
            self.announce("deleted", by or self.author)

    def announce(self, action: str, by: str, **fields: object) -> None:
        self.issue.hub.announce(self, action, by, **fields)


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
        self.locked = False  # Only people with write access can comment then.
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
        self.force_pushes: list[tuple[datetime, str, str]] = []  # when, the old head, the new head
        self.changes: list[tuple[str, datetime, str, str]] = []  # GitHub's event, when, before, after
        self.stack_base: str | None = None  # Set if it is part of one of GitHub's own stacks.
        self._note_tips()

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def from_fork(self) -> bool:
        return self.head_repo is not self.repo

    @property
    def check(self) -> Check | None:
        """The bot's newest check on the head, or else its newest commit status in the shape of a check."""
        checks = [c for c in self.repo.checks if c.name == CHECK_NAME and c.head_sha == self.head_sha]
        # The external id tells apart pull requests that share a commit.
        if any(check.external_id for check in checks):
            checks = [check for check in checks if check.external_id == str(self.number)]
        return checks[-1] if checks else self.repo.status_on(self.head_sha)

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
                where = self.head_sha, self.branch, "pull_request", self.head_repo, self.author
                return self.repo.start_run(workflow, *where, pull_title=self.title)
            self.repo.tags[tag] = self.head_sha
            return self.repo.start_run(workflow, self.head_sha, tag)

    def retitle(self, title: str) -> None:
        with self.hub.change() as now:
            self.changes.append(("RenamedTitleEvent", now, self.title, title))
            self.title = title

    def change_base(self, base: str, by: str = "maintainer", automatic: bool = False) -> None:
        """GitHub does it automatically when the old base has been merged and deleted."""
        with self.hub.change() as now:
            kind = "AutomaticBaseChangeSucceededEvent" if automatic else "BaseRefChangedEvent"
            self.changes.append((kind, now, self.base, base))
            changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
            self.base = base
            self._note_tips()
            self.announce("edited", by, changes=changes)

    def enqueue(self, behind: MergeGroup | None = None, by: str = "maintainer") -> MergeGroup:
        """Join the merge queue, which squashes this onto the base or onto the group ahead."""
        with self.hub.lock:
            parent = behind.head_sha if behind else self.repo.tip(self.base)
            branch = f"gh-readonly-queue/{self.base}/pr-{self.number}-{parent}"
            tree = self.repo.store.merged_tree(parent, self.head_sha)
            sha = self.repo.commit_tree(branch, tree, [parent], f"{self.title} (#{self.number})", self.author)
            group = MergeGroup(self, branch, sha, parent)
            self.hub.announce(group, "checks_requested", by)
            return group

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
        if not self.repo.store.contains(self.head_sha, before):
            self.force_pushes.append((self.updated_at, before, self.head_sha))
        if self.repo.store.contains(self.base_sha, self.head_sha):
            self.close(by)  # nothing is left to merge
        else:
            self.announce("synchronize", by, before=before, after=self.head_sha)

    def announce(self, action: str, by: str, **fields: object) -> None:
        self.hub.announce(self, action, by, **fields)

    def _note_tips(self) -> None:
        # GitHub's `base.sha` is as of the last push to the pull request, not the base's present tip.
        self.head_sha = self.head_repo.tip(self.branch)
        self.base_sha = self.repo.tip(self.base)


@dataclass(frozen=True)
class MergeGroup:
    """A pull request's place in the merge queue: a temporary branch that needs checks of its own."""

    pull: Pull
    branch: str
    head_sha: str
    base_sha: str

    @property
    def check(self) -> Check | None:
        repo = self.pull.repo
        checks = [c for c in repo.checks if c.name == CHECK_NAME and c.head_sha == self.head_sha]
        return checks[-1] if checks else repo.status_on(self.head_sha)

    def start_run(self, workflow: str) -> Run:
        return self.pull.repo.start_run(workflow, self.head_sha, self.branch, "merge_group")

    def merge(self, by: str = "maintainer") -> None:
        """Fast-forward the base. The commit keeps the date on which it joined the queue."""
        pull = self.pull
        with pull.hub.lock:
            pull.repo.reset(pull.base, self.head_sha, by)
            pull.squashed_as, pull.merged_at = self.head_sha, pull.hub.now()
            pull.close(by)
            pull.repo.delete_branch(self.branch, by)
            pull.hub.announce(self, "destroyed", by, reason="merged")

    def destroy(self, by: str = "maintainer") -> None:
        """Leave the queue. Runs that have started go on."""
        self.pull.repo.delete_branch(self.branch, by)
        self.pull.hub.announce(self, "destroyed", by, reason="dequeued")


@dataclass(frozen=True)
class Rerequest:
    """A press on "Re-run" beside one check, or on "Re-run all checks"."""

    repo: Repo
    check: Check
    whole_suite: bool


class Repo(ActionsRepo):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.roles = {self.owner: "admin"} if self.parent else {"maintainer": "write"}
        self.protected: set[str] = set()
        self.refuses_pushes = False
        self.has_issues = True
        self.former_names: set[str] = set()  # in lower case
        self.pulls: list[Pull] = []
        self.issues: list[Issue] = []
        self.checks: list[Check] = []
        self.statuses: list[Status] = []
        self.issues_by_number: dict[int, Issue] = {}  # pull requests too
        self.comments_by_id: dict[int, Comment] = {}

    def can_push(self, login: str) -> bool:
        return self.roles.get(login) in ("write", "maintain", "admin")

    def status_on(self, sha: str) -> Check | None:
        """The bot's newest commit status, in the shape of a check."""
        statuses = [each for each in self.statuses if each.context == CHECK_NAME and each.sha == sha]
        return statuses[-1].as_check() if statuses else None

    def rerequest(self, check: Check, whole_suite: bool = False, by: str = "maintainer") -> None:
        with self.hub.change():
            self.hub.announce(Rerequest(self, check, whole_suite), "rerequested", by)

    def fork(self, owner: str, refuses_pushes: bool = False) -> Repo:
        """The owner's fork, where the App is not installed."""
        with self.hub.change():
            name = f"{owner}/{self.name}"
            fork: Repo = self.hub.repos.setdefault(
                name.lower(), Repo(self.hub, name, None, self.default_branch, self)
            )
            fork.refuses_pushes |= refuses_pushes
            return fork

    def rename(self, full_name: str, by: str = "maintainer") -> None:
        """With another owner, this is a transfer. The old name redirects until a repository takes it."""
        with self.hub.change():
            changes = {"repository": {"name": {"from": self.name}}}
            self.former_names.add(self.full_name.lower())
            self.hub.repos[full_name.lower()] = self.hub.repos.pop(self.full_name.lower())
            self.full_name = full_name
            self.owner, self.name = full_name.split("/")
            self.hub.announce(self, "renamed", by, changes=changes)

    def rename_default_branch(self, name: str, by: str = "maintainer") -> None:
        """Pull requests follow the branch. Its runs keep the name that it had."""
        with self.hub.change():
            old, self.default_branch = self.default_branch, name
            self.branches[name] = self.branches.pop(old)
            self.activity.append(Push(self, name, None, self.branches[name], self.hub.now(), by))
            for pull in self.pulls:
                pull.base = name if pull.base == old else pull.base
            self.hub.announce(self, "edited", by, changes={"default_branch": {"from": old}})

    def open_pulls_from(self, branch: str) -> list[Pull]:
        return [
            pull
            for pull in (self.parent or self).pulls
            if pull.branch == branch and pull.head_repo is self and pull.state == "open"
        ]

    def _moved(self, branch: str, before: str | None, after: str | None, by: str) -> None:
        super()._moved(branch, before, after, by)
        for pull in self.open_pulls_from(branch):
            if after:
                pull.follow_branch(by)
            else:
                pull.close(by)

    def open_issue(self, title: str, by: str = "maintainer", body: str | None = None) -> Issue:
        with self.hub.change():
            issue = Issue(self, title, body, by)
            self.issues.append(issue)
            self.issues_by_number[issue.number] = issue
            return issue

    def open_pull(
        self,
        files: Files | None = None,
        branch: str | None = None,
        base: str | None = None,
        author: str = "contributor",
        fork: Repo | None = None,
        allow_edits: bool = True,
        title: str | None = None,
        body: str | None = None,
    ) -> Pull:
        with self.hub.change():
            number = self.next_number
            head_repo = fork or self
            branch = branch or f"change-{number}"
            base = base or self.default_branch
            title = title or f"Change {number}"
            if files is None:
                files = {f"src/change_{number}.py": f"CHANGE = {number}\n"}
            if files or branch not in head_repo.branches:
                parent = head_repo.branches.get(branch) or self.tip(base)
                head_repo.commit_tree(branch, self.store.tree_with(parent, files), [parent], title, author)
            pull = Pull(self, title, body, author, head_repo, branch, base, allow_edits)
            self.pulls.append(pull)
            self.issues_by_number[number] = pull
            pull.announce("opened", author)
            return pull

    @property
    def next_number(self) -> int:
        return len(self.issues_by_number) + 1
