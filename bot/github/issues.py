"""Finds, opens and edits issues."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.github.errors import GitHubError, Refused
from bot.github.repo import Repo

DISABLED = 410


class Disabled(GitHubError):
    """The repository has turned issues off."""


@dataclass(frozen=True)
class Issue:
    number: int
    body: str
    is_open: bool
    url: str
    labels: tuple[str, ...]


def opened_by(repo: Repo, user: str) -> Iterator[Issue]:
    return _listed(repo, creator=user)


def labelled(repo: Repo, label: str) -> Iterator[Issue]:
    return _listed(repo, labels=label)


def _listed(repo: Repo, **filters: str) -> Iterator[Issue]:
    """Lists issues, newest first, without pull requests."""
    try:
        for each in repo.pages("issues", state="all", **filters):
            if "pull_request" not in each:
                labels = tuple(label["name"] for label in each["labels"])
                yield Issue(
                    each["number"], each.get("body") or "", each["state"] == "open", each["html_url"], labels
                )
    except Refused as error:
        if error.status != DISABLED:
            raise


def create(repo: Repo, title: str, body: str, label: str) -> str:
    try:
        return str(repo.write("POST", "issues", title=title, body=body, labels=[label])["html_url"])
    except Refused as error:
        if error.status == DISABLED:
            raise Disabled(error.reason) from None
        raise


def add_label(repo: Repo, issue: Issue, label: str) -> None:
    repo.write("POST", f"issues/{issue.number}/labels", labels=[label])


def edit(repo: Repo, issue: Issue, body: str, *, is_open: bool) -> None:
    repo.write("PATCH", f"issues/{issue.number}", body=body, state="open" if is_open else "closed")
