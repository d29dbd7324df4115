"""The App's webhook: events wait here until a test sends them, in whatever order it likes."""

from __future__ import annotations

import hmac
import json
import uuid
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from bot.sandbox import shapes
from bot.sandbox.actions import Job, Run
from bot.sandbox.auth import GITHUB_ACTIONS
from bot.sandbox.branches import GitRepo, Push
from bot.sandbox.messages import Json
from bot.sandbox.repo import Comment, MergeGroup, Pull, Repo, Rerequest
from bot.sandbox.site import Site

TIMEOUT = 10


@dataclass
class Delivery:
    id: int
    guid: str
    event: str
    payload: Json = field(repr=False)
    status: int | None = None  # of the newest attempt; 0 if the receiver was unreachable
    starts_workflows: bool = True  # What a job's own token causes starts none.


@dataclass(frozen=True)
class Attempt:
    id: int
    delivery: Delivery
    url: str
    status: int
    redelivery: bool
    time: datetime

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 400


class Webhooks:
    def __init__(self, hub: Site) -> None:
        self._hub = hub
        self._taken = 0
        self.deliveries: list[Delivery] = []
        self.attempts: dict[int, Attempt] = {}
        hub.listeners.append(self._hear)

    def _hear(self, subject: object, action: str, by: str, **fields: object) -> None:
        match subject:
            case Push(repo, branch, before, after):
                self.emit(repo, "push", by, **shapes.push(repo, branch, before, after))
            case Run():
                run = shapes.run(subject)
                if action == "in_progress":
                    del run["display_title"]  # GitHub's schema for this action lacks it.
                fields |= {"workflow": shapes.workflow(subject.workflow), "workflow_run": run}
                self.emit(subject.repo, "workflow_run", by, action=action, **fields)
            case Job():
                self.emit(
                    subject.run.repo, "workflow_job", by, action=action, workflow_job=shapes.job(subject)
                )
            case Pull():
                fields |= {"number": subject.number, "pull_request": shapes.pull(subject)}
                self.emit(subject.repo, "pull_request", by, action=action, **fields)
            case MergeGroup():
                fields |= {"merge_group": shapes.merge_group(subject)}
                self.emit(subject.pull.repo, "merge_group", by, action=action, **fields)
            case Rerequest(repo, check, whole_suite=True):
                self.emit(repo, "check_suite", by, action=action, check_suite=shapes.check_suite(repo, check))
            case Rerequest(repo, check):
                named = {name: getattr(check, name) for name in ("id", "name", "head_sha", "external_id")}
                self.emit(repo, "check_run", by, action=action, check_run=named)
            case Repo():
                self.emit(subject, "repository", by, action=action, **fields)
            case Comment():
                fields |= {"issue": shapes.issue(subject.issue), "comment": shapes.comment(subject)}
                self.emit(subject.issue.repo, "issue_comment", by, action=action, **fields)

    def emit(self, repo: GitRepo, event: str, sender: str, **fields: object) -> None:
        if repo.installation is None:
            return
        payload = {
            **fields,
            "repository": shapes.repository(repo),
            "installation": {"id": repo.installation},
            "sender": shapes.user(sender),
        }
        starts = sender != GITHUB_ACTIONS.login or (
            self._hub.reruns_by_jobs_start_workflows and _is_end_of_a_rerun(payload)
        )
        self.deliveries.append(Delivery(self._hub.next_id(), str(uuid.uuid4()), event, payload, None, starts))

    def take(self) -> list[Delivery]:
        with self._hub.lock:
            fresh = self.deliveries[self._taken :]
            self._taken += len(fresh)
            return fresh

    def send(self, delivery: Delivery, url: str, secret: str) -> int:
        body = json.dumps(delivery.payload).encode()
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Event": delivery.event,
            "X-Hub-Signature-256": f"sha256={signature}",
        }
        status = _post(url, body, headers)
        with self._hub.lock:
            again = delivery.status is not None
            attempt_id = self._hub.next_id() if again else delivery.id
            self.attempts[attempt_id] = Attempt(attempt_id, delivery, url, status, again, self._hub.now())
            delivery.status = status
        return status


def _is_end_of_a_rerun(payload: Json) -> bool:
    return bool(
        payload.get("action") == "completed" and payload.get("workflow_run", {}).get("run_attempt", 1) > 1
    )


def _post(url: str, body: bytes, headers: dict[str, str]) -> int:
    # http.client, because it ignores the environment's proxy settings.
    target = urlsplit(url)
    try:
        with closing(HTTPConnection(target.netloc, timeout=TIMEOUT)) as connection:
            connection.request(
                "POST", target.path + (f"?{target.query}" if target.query else ""), body, headers
            )
            response = connection.getresponse()
            response.read()
            return response.status
    except (OSError, HTTPException):
        return 0
