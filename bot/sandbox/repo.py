"""A repository: its branches, and everything that hangs on it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.sandbox import shapes
from bot.sandbox.actions import Artifact, Dispatch, Job, Run, Workflow
from bot.sandbox.checks import Check, Status
from bot.sandbox.git import Commit, Files, Store
from bot.sandbox.issues import Comment, Issue, Pull

if TYPE_CHECKING:
    from bot.sandbox.hub import Hub


class Repo:
    def __init__(
        self,
        hub: Hub,
        full_name: str,
        installation: int | None,
        default_branch: str,
        parent: Repo | None = None,
    ) -> None:
        self.hub = hub
        self.id = 1000 + len(hub.repos)
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.installation = installation
        self.default_branch = default_branch
        self.parent = parent
        self.store: Store = parent.store if parent else Store()
        self.branches: dict[str, str] = dict(parent.branches) if parent else {}
        self.tags: dict[str, str] = {}
        self.roles = {self.owner: "admin"} if parent else {"maintainer": "write"}
        self.protected: set[str] = set()
        self.refuses_pushes = False
        self.pulls: list[Pull] = []
        self.issues: list[Issue] = []
        self.runs: list[Run] = []
        self.dispatches: list[Dispatch] = []
        self.checks: list[Check] = []
        self.statuses: list[Status] = []
        self.workflows: dict[str, Workflow] = {}
        self.issues_by_number: dict[int, Issue] = {}  # pull requests too
        self.comments_by_id: dict[int, Comment] = {}
        self.runs_by_id: dict[int, Run] = {}
        self.jobs_by_id: dict[int, Job] = {}
        self.artifacts_by_id: dict[int, Artifact] = {}

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"

    def can_push(self, login: str) -> bool:
        return self.roles.get(login) in ("write", "maintain", "admin")

    def fork(self, owner: str, refuses_pushes: bool = False) -> Repo:
        """The owner's fork, where the App is not installed."""
        with self.hub.change():
            name = f"{owner}/{self.name}"
            fork = self.hub.repos.setdefault(
                name.lower(), Repo(self.hub, name, None, self.default_branch, self)
            )
            fork.refuses_pushes |= refuses_pushes
            return fork

    # Reading

    def resolve(self, ref: str) -> str | None:
        """The commit that a branch, a tag or a SHA (whole or shortened) names."""
        if ref in self.store.commits:
            return ref
        name = self.default_branch if ref == "HEAD" else ref.removeprefix("refs/")
        with self.hub.lock:
            return (
                self.branches.get(name.removeprefix("heads/"))
                or self.tags.get(name.removeprefix("tags/"))
                or next((sha for sha in self.store.commits if len(ref) >= 7 and sha.startswith(ref)), None)
            )

    def tip(self, branch: str | None = None) -> str:
        sha = self.resolve(branch or self.default_branch)
        if sha is None:
            raise KeyError(f"{self.full_name} has no {branch}")
        return sha

    def read(self, path: str, ref: str | None = None) -> str | None:
        entry = self.store.find(self.tip(ref), path)
        return self.store.blob(entry.sha).decode() if entry and entry.type == "blob" else None

    def log(self, ref: str | None = None) -> list[Commit]:
        return list(self.store.history(self.tip(ref)))

    def open_pulls_from(self, branch: str) -> list[Pull]:
        return [
            pull
            for pull in (self.parent or self).pulls
            if pull.branch == branch and pull.head_repo is self and pull.state == "open"
        ]

    # Moving branches

    def commit(
        self, branch: str, files: Files, message: str = "Change files", author: str = "maintainer"
    ) -> str:
        with self.hub.lock:
            parent = self.branches.get(branch) or self.branches.get(self.default_branch)
            tree = self.store.tree_with(parent, files)
            return self.commit_tree(branch, tree, [parent] if parent else [], message, author)

    def merge_into(self, branch: str, source: str, author: str = "maintainer") -> str:
        with self.hub.lock:
            parents = [self.tip(branch), self.tip(source)]
            tree = self.store.merged_tree(*parents)
            return self.commit_tree(branch, tree, parents, f"Merge {source} into {branch}", author)

    def commit_tree(self, branch: str, tree: str, parents: list[str], message: str, author: str) -> str:
        with self.hub.change() as now:
            sha = self.store.add_commit(tree, parents, message, author, now).sha
            self._move(branch, sha, author)
            return sha

    def reset(self, branch: str, sha: str, by: str = "maintainer") -> None:
        with self.hub.change():
            self._move(branch, self.tip(sha), by)

    def delete_branch(self, branch: str, by: str = "maintainer") -> None:
        with self.hub.change():
            self.hub.webhooks.emit(
                self, "push", by, **shapes.push(self, branch, self.branches.pop(branch), None)
            )
            for pull in self.open_pulls_from(branch):
                pull.close(by)

    def _move(self, branch: str, sha: str, by: str) -> None:
        before = self.branches.get(branch)
        if before == sha:
            return
        self.branches[branch] = sha
        self.hub.webhooks.emit(self, "push", by, **shapes.push(self, branch, before, sha))
        for pull in self.open_pulls_from(branch):
            pull.follow_branch(by)

    # Issues and pull requests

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

    # Actions

    def workflow(self, name: str) -> Workflow:
        """The workflow of that name, which comes into being if it is new."""
        with self.hub.lock:
            if name not in self.workflows:
                self.workflows[name] = Workflow(self.hub.next_id(), name)
            return self.workflows[name]

    def start_run(
        self,
        workflow: str,
        sha: str | None = None,
        branch: str | None = None,
        event: str = "push",
        head_repo: Repo | None = None,
        actor: str = "maintainer",
    ) -> Run:
        with self.hub.change():
            head_repo = head_repo or self
            branch = branch or self.default_branch
            run = Run(
                self, self.workflow(workflow), head_repo, branch, sha or head_repo.tip(branch), event, actor
            )
            self.runs.append(run)
            self.runs_by_id[run.id] = run
            run.announce("requested")
            return run
