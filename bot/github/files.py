"""A commit's files: one query lists them, and only contents that were never seen are fetched."""

import base64
import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cachetools import LRUCache

from bot.core.errors import MAX_FILE_BYTES
from bot.github.errors import Unavailable
from bot.github.repo import Repo

BLOBS_PER_QUERY = 200
COMPARED_FOLDERS = 50
CACHE_BYTES = 96 * 2**20

_BLOB = "... on Blob { oid byteSize text }"
_ENTRIES = "... on Tree { entries { name type mode oid } }"


class Folder(NamedTuple):
    path: str
    depth: int  # 0 for a single file, 1 for a folder's own files, and so on.


class Blobs:
    """Contents by git's id for them, shared between commits and repositories."""

    def __init__(self) -> None:
        self._cache: LRUCache[str, bytes] = LRUCache(CACHE_BYTES, getsizeof=lambda data: len(data) + 200)
        self._lock = threading.Lock()

    def read(self, repo: Repo, oids: Mapping[str, str]) -> dict[str, bytes]:
        """The contents for a listing of paths and ids."""
        with self._lock:
            known = {oid: self._cache[oid] for oid in oids.values() if oid in self._cache}
        missing = sorted(set(oids.values()) - known.keys())
        for start in range(0, len(missing), BLOBS_PER_QUERY):
            batch = missing[start : start + BLOBS_PER_QUERY]
            blobs = _objects(repo, [(oid, _BLOB) for oid in batch])
            if None in blobs:
                raise Unavailable("GitHub listed a file and then did not have it")
            fetched = {oid: _content(repo, blob) for oid, blob in zip(batch, blobs, strict=True)}
            known |= fetched
            with self._lock:
                self._cache.update(fetched)
        return {path: known[oid] for path, oid in oids.items()}


def read_one(repo: Repo, ref: str, path: str) -> bytes | None:
    return read_each(repo, [(ref, path)])[0]


def read_each(repo: Repo, places: Sequence[tuple[str, str]]) -> list[bytes | None]:
    """The file at each ref and path, in one request."""
    blobs = _objects(repo, [(f"{ref}:{path}", _BLOB) for ref, path in places])
    return [_content(repo, blob) if blob else None for blob in blobs]


def read_at_tip(repo: Repo, branch: str, path: str) -> tuple[str | None, bytes | None]:
    """The branch's commit, and one of its files, in one request."""
    tip, blob = _objects(repo, [(f"refs/heads/{branch}", "oid"), (f"refs/heads/{branch}:{path}", _BLOB)])
    return tip["oid"] if tip else None, _content(repo, blob) if blob else None


def listing(repo: Repo, sha: str, folders: Sequence[Folder], wanted: Callable[[str], bool]) -> dict[str, str]:
    """The id of each wanted file."""
    asked = [(f"{sha}:{folder.path}", _selection(folder.depth)) for folder in folders]
    commit, *found = _objects(repo, [(sha, "oid"), *asked])
    if commit is None:
        # Retry: a commit that GitHub cannot find yet must not look like one without baselines.
        raise Unavailable(f"GitHub does not have the commit {sha[:7]}")
    files = (file for folder, node in zip(folders, found, strict=True) for file in _walk(folder.path, node))
    return {path: oid for path, oid in files if wanted(path)}


def have_same_tree(repo: Repo, one: str, other: str) -> bool:
    """Whether two commits or branches hold exactly the same files."""
    first, second = _objects(repo, [(f"{ref}:", "oid") for ref in (one, other)])
    return first is not None and first == second


def differing_paths(repo: Repo, one: str, other: str) -> tuple[str, ...] | None:
    """The files that differ between two commits. None if they lie in many folders, or a commit is gone.

    GitHub's own comparison starts at the merge base, so it cannot tell what a rebase changed.
    """
    paths: list[str] = []
    folders = [""]
    while folders:
        if len(folders) > COMPARED_FOLDERS:
            return None
        trees = _objects(repo, [(f"{sha}:{folder}", _ENTRIES) for folder in folders for sha in (one, other)])
        if folders == [""] and None in trees:
            return None
        differing = {
            (f"{folder}/{name}".lstrip("/"), kind)
            for folder, ours, theirs in zip(folders, trees[::2], trees[1::2], strict=True)
            for name, kind, *_ in _entries(ours) ^ _entries(theirs)
        }
        paths += [path for path, kind in differing if kind != "tree"]
        folders = sorted(path for path, kind in differing if kind == "tree")
    return tuple(sorted(paths))


def _entries(tree: Any) -> set[tuple[str, str, int, str]]:
    return {(e["name"], e["type"], e["mode"], e["oid"]) for e in (tree or {}).get("entries") or ()}


def _selection(depth: int) -> str:
    if depth == 0:
        return "... on Blob { oid }"
    deeper = f"object {{ {_selection(depth - 1)} }}" if depth > 1 else ""
    return f"... on Tree {{ entries {{ name type oid {deeper} }} }}"


def _walk(path: str, node: Any) -> Iterator[tuple[str, str]]:
    if node and "oid" in node:
        yield path, node["oid"]
    for entry in (node or {}).get("entries") or ():
        below = f"{path}/{entry['name']}".lstrip("/")
        yield from [(below, entry["oid"])] if entry["type"] == "blob" else _walk(below, entry.get("object"))


def _objects(repo: Repo, asked: Sequence[tuple[str, str]]) -> list[Any]:
    """Git objects by expression. The expressions travel as variables, so a path stays text."""
    owner, name = repo.name.split("/")
    declared = "".join(f", $e{index}: String!" for index in range(len(asked)))
    fields = " ".join(
        f"o{i}: object(expression: $e{i}) {{ {select} }}" for i, (_, select) in enumerate(asked)
    )
    query = f"query($owner: String!, $name: String!{declared}) "
    query += f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
    variables = {f"e{index}": expression for index, (expression, _) in enumerate(asked)}
    found = repo.client.query(query, owner=owner, name=name, **variables)["repository"]
    return [found[f"o{index}"] for index in range(len(asked))]


def _content(repo: Repo, blob: Any) -> bytes:
    if blob["byteSize"] > MAX_FILE_BYTES:
        # Every reader refuses a file of this length, so there is no need to fetch it.
        return str(blob["oid"]).encode().ljust(MAX_FILE_BYTES + 1)
    data = str(blob["text"] or "").encode()
    # GraphQL truncates long files and replaces invalid UTF-8, so check git's hash of the text.
    if hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() == blob["oid"]:
        return data
    return base64.b64decode(repo.get(f"git/blobs/{blob['oid']}")["content"])
