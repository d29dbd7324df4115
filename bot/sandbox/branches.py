"""The git side of a repository: its name, its commits, and the branches and tags that point at them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from bot.sandbox.git import Commit, Files, Store
from bot.sandbox.site import Site


class GitRepo:
    def __init__(
        self,
        hub: Site,
        full_name: str,
        installation: int | None,
        default_branch: str,
        parent: Self | None = None,
    ) -> None:
        self.hub = hub
        self.id = 1000 + len(hub.repos)
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.installation = installation
        self.default_branch = default_branch
        self.parent: Self | None = parent
        self.store: Store = parent.store if parent else Store()
        self.branches: dict[str, str] = dict(parent.branches) if parent else {}
        self.tags: dict[str, str] = {}
        self.activity: list[Push] = []  # Every move of a branch, oldest first.
        self.other_refs: dict[str, str] = {}  # By full name. They start no workflow and send no event.

    def __repr__(self) -> str:
        return f"<Repo {self.full_name}>"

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
            self._moved(branch, self.branches.pop(branch), None, by)

    def _move(self, branch: str, sha: str, by: str) -> None:
        before = self.branches.get(branch)
        if before != sha:
            self.branches[branch] = sha
            self._moved(branch, before, sha, by)

    def _moved(self, branch: str, before: str | None, after: str | None, by: str) -> None:
        self.activity.append(Push(self, branch, before, after, self.hub.now(), by))
        self.hub.announce(self.activity[-1], "", by)


@dataclass(frozen=True)
class Push:
    repo: GitRepo
    branch: str
    before: str | None
    after: str | None
    at: datetime
    by: str
