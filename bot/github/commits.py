"""History, branches and new commits."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from bot.core.ci.pulls import Commit, Comparison, Pull
from bot.core.ci.tested import Change
from bot.github.errors import BranchMoved, Refused
from bot.github.repo import Repo

LISTED_FILES = 300
PAGE = 100
LISTED_MOVES = 1_000

_COMMIT = """
mutation($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }
"""


def _paths(payload: Any) -> tuple[str, ...] | None:
    files = payload.get("files")
    if files is None or len(files) >= LISTED_FILES:
        return None
    return tuple(file[side] for file in files for side in ("filename", "previous_filename") if side in file)


def _commit(payload: Any) -> Commit:
    return Commit(
        sha=payload["sha"],
        parents=tuple(parent["sha"] for parent in payload["parents"]),
        date=datetime.fromisoformat(payload["commit"]["committer"]["date"]),
        message=payload["commit"]["message"],
        author=(payload.get("author") or {}).get("login", ""),
        paths=_paths(payload),
    )


def get(repo: Repo, ref: str) -> Commit:
    return _commit(repo.get(f"commits/{ref}"))


def history(repo: Repo, sha: str, page: int = 1) -> list[Commit]:
    """One page of the commit and its ancestors, newest first."""
    return list(map(_commit, repo.get("commits", sha=sha, per_page=PAGE, page=page)))


def moves(repo: Repo, branch: str) -> Iterator[Change]:
    """When the branch moved, newest first. Before it was made and once it is deleted, its commit is ""."""
    try:
        for each in islice(repo.pages("activity", ref=f"refs/heads/{branch}"), LISTED_MOVES):
            before, after = (each[side] if each[side].strip("0") else "" for side in ("before", "after"))
            yield Change(datetime.fromisoformat(each["timestamp"]), before, after)
    except Refused as error:
        if error.status != 404:  # An old Enterprise Server lacks this listing.
            raise


def of_file(repo: Repo, sha: str, path: str, most: int) -> list[Commit]:
    """The newest commits up to `sha` that changed this file."""
    return list(map(_commit, repo.get("commits", sha=sha, path=path, per_page=most)))


def compare(repo: Repo, branch: str, head: str, listed: int = 10) -> Comparison | None:
    """With the first `listed` commits. None if the two share no history, or one of them is gone."""
    found = repo.find(f"compare/{branch}...{head}", per_page=listed)
    if found is None:
        return None
    commits = tuple(map(_commit, found["commits"]))
    return Comparison(_commit(found["merge_base_commit"]), found["ahead_by"], commits, _paths(found))


def ahead_of(repo: Repo, branch: str, head: str) -> list[Commit]:
    """The commits of `head` that the branch lacks, oldest first."""
    return list(map(_commit, repo.pages(f"compare/{branch}...{head}", "commits")))


def tip(repo: Repo, branch: str) -> str | None:
    found = repo.find(f"git/ref/heads/{branch}")
    return found["object"]["sha"] if found else None


def add_to_pull(
    repo: Repo, pull: Pull, files: Mapping[str, str], message: str, deleted: Sequence[str] = ()
) -> str:
    """One commit, only if the branch is still at `pull.head`. This route also reaches forks."""
    headline, _, body = message.partition("\n\n")
    additions = [
        {"path": p, "contents": base64.b64encode(text.encode()).decode()} for p, text in files.items()
    ]
    repo.before_write()
    answer = repo.client.mutate(
        _COMMIT,
        input={
            "branch": {"repositoryNameWithOwner": pull.head_repo, "branchName": pull.branch},
            "expectedHeadOid": pull.head,
            "message": {"headline": headline, "body": body},
            "fileChanges": {"additions": additions, "deletions": [{"path": path} for path in deleted]},
        },
    )
    return str(answer["createCommitOnBranch"]["commit"]["oid"])


def rebuild_branch(
    repo: Repo, branch: str, parent: str, files: Mapping[str, str], message: str, seen_at: str | None
) -> None:
    """Makes the commit first and moves the branch once: resetting it to its base closes its pull request."""
    entries = [
        {"path": path, "mode": "100644", "type": "blob", "content": text} for path, text in files.items()
    ]
    base_tree = repo.get(f"git/commits/{parent}")["tree"]["sha"]
    tree = repo.write("POST", "git/trees", base_tree=base_tree, tree=entries)["sha"]
    sha = repo.write("POST", "git/commits", message=message, tree=tree, parents=[parent])["sha"]
    if tip(repo, branch) != seen_at:
        raise BranchMoved(f"someone has pushed to {branch} meanwhile")
    if seen_at:
        repo.write("PATCH", f"git/refs/heads/{branch}", sha=sha, force=True)
    else:
        repo.write("POST", "git/refs", ref=f"refs/heads/{branch}", sha=sha)
