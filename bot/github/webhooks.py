"""Webhook payloads: checked, and reduced to where to look."""

import hmac
import re
from collections.abc import Callable
from typing import Any

from bot.core.config.project import CONFIG_PATH
from bot.core.events import Address, Chore, Commented, ConfigChanged, Event, Look, RunMoved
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
    # With a person's token the bot's own comments are not a bot's, so its markers count too.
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
    number = payload["check_run"].get("external_id") or ""
    return Look(repo=address_in(payload), number=int(number)) if number.isdecimal() else None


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
    """None for an event that asks nothing of the bot."""
    try:
        return _PARSERS[name][1](payload) if matters(name, payload.get("action")) else None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise BadPayload(
            f"this is not GitHub's payload for a {name} event ({type(error).__name__})"
        ) from None
