"""Comments on issues and pull requests, and who may give commands in them."""

from collections.abc import Iterator
from datetime import datetime

from bot.core.ci.pulls import Comment
from bot.github.errors import Refused
from bot.github.repo import Repo, timestamp


def on(repo: Repo, number: int, since: datetime | None = None) -> Iterator[Comment]:
    """Lists the comments on an issue or pull request, oldest first."""
    for each in repo.pages(f"issues/{number}/comments", **({"since": timestamp(since)} if since else {})):
        author = (each.get("user") or {}).get("login", "")
        yield Comment(each["id"], author, each.get("body") or "", datetime.fromisoformat(each["created_at"]))


def is_locked(error: Refused) -> bool:
    """Whether a comment was refused because its conversation is locked. Only the message tells."""
    return error.status == 403 and "locked" in error.reason


def add(repo: Repo, number: int, body: str) -> int:
    return int(repo.write("POST", f"issues/{number}/comments", body=body)["id"])


def edit(repo: Repo, comment_id: int, body: str) -> None:
    repo.write("PATCH", f"issues/comments/{comment_id}", body=body)


def delete(repo: Repo, comment_id: int) -> None:
    repo.write("DELETE", f"issues/comments/{comment_id}")


def acknowledge(repo: Repo, comment_id: int) -> bool:
    """Reacts to a comment with 👀, and returns False if the comment was deleted. Safe to repeat."""
    try:
        repo.write("POST", f"issues/comments/{comment_id}/reactions", content="eyes")
    except Refused as error:  # The conversation may be locked. The reply matters more than the reaction.
        return error.status != 404
    return True


def has_write_access(repo: Repo, user: str) -> bool:
    # `author_association` would cost no request, but a MEMBER may have no write access.
    found = repo.find(f"collaborators/{user}/permission")
    return found is not None and found["permission"] in ("admin", "write")
