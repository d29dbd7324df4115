"""Finds, opens and edits pull requests."""

from datetime import datetime
from itertools import islice
from typing import Any

from bot.core.ci.pulls import Pull
from bot.github.errors import Refused
from bot.github.repo import Repo, timestamp

SCANNED = 300

_FORCE_PUSHES = """
query($owner: String!, $name: String!, $number: Int!, $since: DateTime!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    timelineItems(itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT], since: $since, last: 1) { nodes { __typename } }
  } }
}
"""
_REPLACED_HEADS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    timelineItems(itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT], last: 20) {
      nodes { ... on HeadRefForcePushedEvent { beforeCommit { oid } afterCommit { oid } } }
    }
  } }
}
"""


def _pull(payload: Any) -> Pull:
    return Pull(
        number=payload["number"],
        head=payload["head"]["sha"],
        branch=payload["head"]["ref"],
        head_repo=(payload["head"].get("repo") or {}).get("full_name", ""),
        base=payload["base"]["ref"],
        is_open=payload["state"] == "open",
        merged=payload.get("merged_at") is not None,
        allows_edits=payload.get("maintainer_can_modify", False),
        labels=tuple(label["name"] for label in payload["labels"]),
        title=payload["title"],
        body=payload.get("body") or "",
        url=payload["html_url"],
        closed_at=datetime.fromisoformat(payload["closed_at"]) if payload.get("closed_at") else None,
    )


def get(repo: Repo, number: int) -> Pull | None:
    found = repo.find(f"pulls/{number}")
    return _pull(found) if found else None


def from_branch(repo: Repo, head_repo: str, branch: str, state: str = "open") -> list[Pull]:
    """Lists a branch's pull requests, newest first. No other lookup finds those from a fork."""
    listed = repo.pages("pulls", state=state, head=f"{head_repo.partition('/')[0]}:{branch}")
    return [pull for pull in map(_pull, listed) if pull.head_repo == head_repo]


def into_branch(repo: Repo, branch: str) -> list[Pull]:
    """The newest open pull requests that have this base."""
    return list(map(_pull, repo.get("pulls", state="open", base=branch)))


def any_merged_into(repo: Repo, branch: str) -> bool:
    return any(_pull(each).merged for each in repo.get("pulls", state="closed", base=branch))


def with_commit(repo: Repo, sha: str) -> list[Pull]:
    try:
        return list(map(_pull, repo.pages(f"commits/{sha}/pulls")))
    except Refused as error:
        if error.status in (404, 422):
            return []
        raise


def recently_updated(repo: Repo) -> list[Pull]:
    return list(
        map(_pull, islice(repo.pages("pulls", state="open", sort="updated", direction="desc"), SCANNED))
    )


def was_force_pushed(repo: Repo, pull: Pull, since: datetime) -> bool:
    owner, name = repo.name.split("/")
    found = repo.client.query(
        _FORCE_PUSHES, owner=owner, name=name, number=pull.number, since=timestamp(since)
    )
    return bool(found["repository"]["pullRequest"]["timelineItems"]["nodes"])


def replaced_heads(repo: Repo, pull: Pull) -> dict[str, str]:
    """For each head that a recent force push brought, the head that it replaced."""
    owner, name = repo.name.split("/")
    found = repo.client.query(_REPLACED_HEADS, owner=owner, name=name, number=pull.number)
    return {
        push["afterCommit"]["oid"]: push["beforeCommit"]["oid"]
        for push in found["repository"]["pullRequest"]["timelineItems"]["nodes"]
        if push["afterCommit"] and push["beforeCommit"]
    }


def create(repo: Repo, branch: str, title: str, body: str) -> Pull:
    return _pull(
        repo.write("POST", "pulls", head=branch, base=repo.address.default_branch, title=title, body=body)
    )


def edit(repo: Repo, pull: Pull, **fields: str) -> None:
    repo.write("PATCH", f"pulls/{pull.number}", **fields)


def add_label(repo: Repo, pull: Pull, label: str) -> None:
    repo.write("POST", f"issues/{pull.number}/labels", labels=[label])
