"""Finds, opens and edits pull requests."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from bot.core.ci.pulls import Pull
from bot.core.ci.tested import Change, PullHistory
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
_HISTORIES = """
query($owner: String!, $name: String!, $number: Int!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { ...history }
    pullRequests(headRefName: $branch, last: 20) { nodes { ...history } }
  }
}
fragment history on PullRequest {
  number createdAt closedAt baseRefName title headRepository { nameWithOwner }
  bases: timelineItems(
    itemTypes: [BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT], last: 50
  ) { nodes {
    ... on BaseRefChangedEvent { at: createdAt before: previousRefName after: currentRefName }
    ... on AutomaticBaseChangeSucceededEvent { at: createdAt before: oldBase after: newBase }
  } }
  titles: timelineItems(itemTypes: [RENAMED_TITLE_EVENT], last: 50) { nodes {
    ... on RenamedTitleEvent { at: createdAt before: previousTitle after: currentTitle }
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
        stack_base=payload["stack"]["base"]["ref"] if payload.get("stack") else "",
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


def merged_into(repo: Repo, branches: Sequence[str]) -> set[str]:
    """Those of the branches that a pull request has been merged into."""
    names = {f"b{index}": branch for index, branch in enumerate(branches)}
    declared = "".join(f", ${each}: String!" for each in names)
    fields = " ".join(
        f"{b}: pullRequests(baseRefName: ${b}, states: [MERGED]) {{ totalCount }}" for b in names
    )
    query = f"query($owner: String!, $name: String!{declared}) "
    query += f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
    owner, name = repo.name.split("/")
    found = repo.client.query(query, owner=owner, name=name, **names)["repository"]
    return {branch for each, branch in names.items() if found[each]["totalCount"]}


def histories(repo: Repo, pull: Pull, branch: str) -> list[PullHistory]:
    """The bases and titles that the pull requests from this branch of `pull`'s repository have had."""
    owner, name = repo.name.split("/")
    found = repo.client.query(_HISTORIES, owner=owner, name=name, number=pull.number, branch=branch)
    # Many forks can have a branch of this name, so the listing may not reach the pull request itself.
    own = [found["repository"]["pullRequest"]] if branch == pull.branch else []
    listed = found["repository"]["pullRequests"]["nodes"]
    alike = [each for each in listed if (each["headRepository"] or {}).get("nameWithOwner") == pull.head_repo]
    return list({each["number"]: _history(each) for each in (*alike, *own)}.values())


def _history(node: Any) -> PullHistory:
    def changes(kind: str) -> list[Change]:
        return [Change(datetime.fromisoformat(e["at"]), e["before"], e["after"]) for e in node[kind]["nodes"]]

    return PullHistory(
        number=node["number"],
        opened_at=datetime.fromisoformat(node["createdAt"]),
        closed_at=datetime.fromisoformat(node["closedAt"]) if node["closedAt"] else None,
        base=node["baseRefName"],
        title=node["title"],
        base_changes=changes("bases"),
        title_changes=changes("titles"),
    )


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
