"""Real git objects, so that every SHA is the one that git would compute."""

import heapq
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile

from dulwich import objects
from dulwich.diff_tree import tree_changes
from dulwich.errors import NotTreeError
from dulwich.object_store import MemoryObjectStore, commit_tree_changes
from dulwich.objects import Blob, ObjectID, ShaFile, Tree

FILE_MODE = 0o100644

Files = Mapping[str, str | bytes | None]  # None deletes


@dataclass(frozen=True)
class Entry:
    mode: int
    sha: str

    @property
    def type(self) -> str:
        return "tree" if stat.S_ISDIR(self.mode) else "blob"


@dataclass(frozen=True)
class Change:
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def status(self) -> str:
        return "added" if self.old is None else "removed" if self.new is None else "modified"


@dataclass
class Commit:
    sha: str
    tree: str
    parents: list[str]
    message: str
    author: str
    time: datetime
    store: "Store" = field(repr=False, compare=False)

    @cached_property
    def changes(self) -> list[Change]:
        return self.store.diff(self.parents[0] if self.parents else None, self.sha)

    @property
    def files(self) -> list[str]:
        return [change.path for change in self.changes]


class Store:
    """The objects of one repository and its forks."""

    def __init__(self) -> None:
        self._objects = MemoryObjectStore()
        # Kept beside the objects because dulwich parses an object anew on every read.
        self.commits: dict[str, Commit] = {}

    def type_of(self, sha: str) -> str | None:
        known = len(sha) == 40 and sha.isascii() and _id(sha) in self._objects
        return self._objects[_id(sha)].type_name.decode() if known else None

    def blob(self, sha: str) -> bytes:
        return self._objects[_id(sha)].as_raw_string()

    def entries(self, tree: str) -> dict[str, Entry]:
        return {name.decode(): Entry(mode, sha.decode()) for name, mode, sha in self._tree(tree).iteritems()}

    def find(self, commit: str, path: str) -> Entry | None:
        root = self.commits[commit].tree
        if not path.strip("/"):
            return Entry(stat.S_IFDIR, root)
        try:
            mode, sha = self._tree(root).lookup_path(self._objects.__getitem__, path.encode())
        except (KeyError, NotTreeError):
            return None
        return Entry(mode, sha.decode())

    def add_blob(self, content: str | bytes, mode: int = FILE_MODE) -> Entry:
        return Entry(
            mode, self._add(Blob.from_string(content.encode() if isinstance(content, str) else content))
        )

    def add_tree(self, base: str | None, edits: Mapping[str, Entry | None]) -> str:
        """Raises KeyError when asked to delete a path that is not there."""
        changes = [
            (path.encode(), entry.mode, _id(entry.sha)) if entry else (path.encode(), None, None)
            for path, entry in edits.items()
        ]
        return commit_tree_changes(self._objects, self._tree(base) if base else Tree(), changes).decode()

    def add_commit(self, tree: str, parents: list[str], message: str, author: str, time: datetime) -> Commit:
        raw = objects.Commit()
        raw.tree = _id(tree)
        raw.parents = [_id(parent) for parent in parents]
        raw.message = message.encode()
        raw.author = raw.committer = f"{author} <{author}@users.noreply.github.com>".encode()
        raw.author_time = raw.commit_time = int(time.timestamp())
        raw.author_timezone = raw.commit_timezone = 0
        commit = Commit(self._add(raw), tree, parents, message, author, time, self)
        self.commits[commit.sha] = commit
        return commit

    def tree_with(self, commit: str | None, files: Files) -> str:
        """A commit's tree with some files written or deleted."""
        edits = {path: None if content is None else self.add_blob(content) for path, content in files.items()}
        return self.add_tree(self.commits[commit].tree if commit else None, edits)

    def merged_tree(self, ours: str, theirs: str) -> str:
        """Merge whole files. Where both sides changed one, theirs wins."""
        changes = self.diff(self.merge_base(ours, theirs), theirs)
        edits = {change.path: change.new for change in changes if change.new or self.find(ours, change.path)}
        return self.add_tree(self.commits[ours].tree, edits)

    def diff(self, old: str | None, new: str) -> list[Change]:
        old_tree = _id(self.commits[old].tree) if old else None
        changes = []
        for change in tree_changes(self._objects, old_tree, _id(self.commits[new].tree)):
            either = change.new or change.old
            assert either is not None
            changes.append(Change(either.path.decode(), _entry(change.old), _entry(change.new)))
        return changes

    def history(self, sha: str) -> Iterator[Commit]:
        """A commit and its ancestors, newest first."""
        waiting, seen = [(0.0, sha)], {sha}
        while waiting:
            commit = self.commits[heapq.heappop(waiting)[1]]
            yield commit
            for parent in set(commit.parents) - seen:
                seen.add(parent)
                heapq.heappush(waiting, (-self.commits[parent].time.timestamp(), parent))

    def contains(self, tip: str, sha: str) -> bool:
        # The logical clock makes every commit younger than its parents, so the walk can stop early.
        time = self.commits[sha].time
        return any(commit.sha == sha for commit in takewhile(lambda c: c.time >= time, self.history(tip)))

    def merge_base(self, one: str, other: str) -> str | None:
        ancestors = {commit.sha for commit in self.history(one)}
        return next((commit.sha for commit in self.history(other) if commit.sha in ancestors), None)

    def between(self, base: str | None, head: str) -> list[Commit]:
        """The commits of `git log --reverse base..head`."""
        excluded = {commit.sha for commit in self.history(base)} if base else set()
        return [commit for commit in self.history(head) if commit.sha not in excluded][::-1]

    def _tree(self, sha: str) -> Tree:
        tree = self._objects[_id(sha)]
        assert isinstance(tree, Tree)
        return tree

    def _add(self, item: ShaFile) -> str:
        self._objects.add_object(item)
        return item.id.decode()


def _id(sha: str) -> ObjectID:
    return ObjectID(sha.encode())


def _entry(entry: objects.TreeEntry | None) -> Entry | None:
    return Entry(entry.mode, entry.sha.decode()) if entry else None
