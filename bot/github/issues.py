"""Issues."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.github.repo import Repo


@dataclass(frozen=True)
class Issue:
    number: int
    body: str
    is_open: bool
    url: str


def opened_by(repo: Repo, user: str) -> Iterator[Issue]:
    """Newest first."""
    for each in repo.pages("issues", creator=user, state="all"):
        if "pull_request" not in each:
            yield Issue(each["number"], each.get("body") or "", each["state"] == "open", each["html_url"])


def create(repo: Repo, title: str, body: str) -> str:
    return str(repo.write("POST", "issues", title=title, body=body)["html_url"])


def edit(repo: Repo, issue: Issue, body: str, *, is_open: bool) -> None:
    repo.write("PATCH", f"issues/{issue.number}", body=body, state="open" if is_open else "closed")
