"""Validates webhook payloads and turns them into events."""

import hmac
import re
from collections.abc import Callable
from typing import Any

from bot.core.ci.merge_queue import group_at
from bot.core.config.project import CONFIG_PATH
from bot.core.events import Address, Chore, Commented, ConfigChanged, Event, Look, RefreshAsked, RunMoved
from bot.github.repo import parse_address
from bot.github.runs import parse_run

# A push lists at most this many of its commits.
LISTED_COMMITS = 20


class BadPayload(Exception):
    pass


def is_signed(secret: str, body: bytes, signature: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def address_in(payload: Any) -> Address:
    return parse_address(payload["repository"], (payload.get("installation") or {}).get("id"))


def _run(payload: Any) -> Event:
    run = parse_run(payload["workflow_run"], lambda _: (payload.get("workflow") or {}).get("name"))
    return RunMoved(repo=address_in(payload), run_id=run.id, sha=run.sha, workflow=run.workflow, run=run)


def _job(payload: Any) -> Event:
    job = payload["workflow_job"]
    workflow = job.get("workflow_name") or ""
    return RunMoved(
        repo=address_in(payload),
        run_id=job["run_id"],
        sha=job["head_sha"],
        workflow=workflow,
        job=job["name"],
    )


def _pull(payload: Any) -> Event | None:
    if payload["action"] == "edited" and "base" not in payload.get("changes", {}):
        return None
    return Look(repo=address_in(payload), number=payload["number"])


def _comment(payload: Any) -> Event | None:
    comment, issue = payload["comment"], payload["issue"]
    # JSON can spell half a surrogate pair, which could not be stored.
    body = (comment["body"] or "").encode(errors="replace").decode()
    # With a personal token the bot posts as a person, so its comments are also known by their markers.
    if comment["user"]["type"] == "Bot" or body.startswith("<!-- baseline-bot:"):
        return None
    if not re.search(r"(?:^|[\r\n])[ \t]*[@/]", body):
        return None
    return Commented(
        repo=address_in(payload),
        number=issue["number"],
        on_pull="pull_request" in issue,
        id=comment["id"],
        author=comment["user"]["login"],
        body=body,
        created_at=comment["created_at"],
        url=comment["html_url"],
    )


def _check(payload: Any) -> Event | None:
    repo, check = address_in(payload), payload["check_run"]
    owner = check.get("external_id") or ""
    if owner.isdecimal():
        return Look(repo=repo, number=int(owner), afresh=True)
    return _group_look(repo, owner, check["head_sha"], afresh=True)


def _suite(payload: Any) -> Event:
    repo, suite = address_in(payload), payload["check_suite"]
    sha, listed = suite["head_sha"], suite.get("pull_requests") or ()
    # The list also holds other repositories' pull requests that come from this branch.
    numbers = tuple(pull["number"] for pull in listed if pull["base"]["repo"]["id"] == repo.id)
    group = _group_look(repo, suite.get("head_branch") or "", sha, afresh=True)
    return group or RefreshAsked(repo=repo, sha=sha, numbers=numbers)


def _merge_group(payload: Any) -> Event | None:
    group = payload["merge_group"]
    branch = group["head_ref"].removeprefix("refs/heads/")
    return _group_look(address_in(payload), branch, group["head_sha"])


def _group_look(repo: Address, branch: str, sha: str, *, afresh: bool = False) -> Look | None:
    group = group_at(repo.name, branch, sha)
    return Look(repo=repo, number=group.number, group=group, afresh=afresh) if group else None


def _push(payload: Any) -> Event | None:
    repo, commits = address_in(payload), payload.get("commits") or []
    paths = {path for c in commits for kind in ("added", "modified", "removed") for path in c.get(kind, ())}
    may_have = CONFIG_PATH in paths or payload.get("forced") or len(commits) >= LISTED_COMMITS
    return (
        ConfigChanged(repo=repo)
        if may_have and payload["ref"] == f"refs/heads/{repo.default_branch}"
        else None
    )


def _repository(payload: Any) -> Event:
    return ConfigChanged(repo=address_in(payload))


def _installation(payload: Any) -> Event:
    return Chore(kind="discover")


# By event: the actions that matter (None for all), and what to make of them.
_PARSERS: dict[str, tuple[set[str] | None, Callable[[Any], Event | None]]] = {
    "workflow_run": ({"requested", "in_progress", "completed"}, _run),
    "workflow_job": ({"completed"}, _job),
    "pull_request": ({"opened", "reopened", "synchronize", "closed", "edited"}, _pull),
    "issue_comment": ({"created"}, _comment),
    "check_run": ({"rerequested"}, _check),
    "check_suite": ({"rerequested"}, _suite),
    "merge_group": ({"checks_requested", "destroyed"}, _merge_group),
    "push": (None, _push),
    "repository": ({"edited", "renamed", "transferred"}, _repository),
    "installation": (None, _installation),
    "installation_repositories": (None, _installation),
}


def matters(name: str, action: str | None) -> bool:
    if name not in _PARSERS:
        return False
    actions = _PARSERS[name][0]
    return actions is None or action in actions


def parse_event(name: str, payload: Any) -> Event | None:
    """Turns a webhook into an event, or None if the bot has nothing to do for it."""
    try:
        return _PARSERS[name][1](payload) if matters(name, payload.get("action")) else None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise BadPayload(
            f"this is not GitHub's payload for a {name} event ({type(error).__name__})"
        ) from None
