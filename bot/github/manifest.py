"""The bot's GitHub App: its permissions, its webhook events, and how to register it."""

import json
import math
from dataclasses import dataclass, field
from urllib.parse import quote, urljoin

from bot.github.client import Client
from bot.github.transport import Transport

PERMISSIONS = {
    "actions": "write",
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
}
# Installation events are not listed, because every App gets them.
EVENTS = (
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "push",
    "repository",
    "workflow_job",
    "workflow_run",
)


@dataclass(frozen=True)
class NewApp:
    id: int
    slug: str
    url: str
    private_key: str = field(repr=False)
    webhook_secret: str | None = field(repr=False)


def manifest(webhook_url: str, name: str | None = None) -> dict[str, object]:
    """Builds the manifest that registers the App. Without a name, GitHub's page asks for one."""
    return ({"name": name} if name else {}) | {
        "description": "Compares benchmark results with committed baselines, and updates them on request.",
        "url": urljoin(webhook_url, "/"),
        "hook_attributes": {"url": webhook_url},
        "public": False,
        "default_permissions": PERMISSIONS,
        "default_events": EVENTS,
    }


def example() -> str:
    """The text of `deploy/app-manifest.json`."""
    return json.dumps(manifest("https://bot.example.com/webhook"), indent=2) + "\n"


def creation_page(transport: Transport, organization: str | None, state: str) -> str:
    """Where a browser posts the manifest."""
    owner = f"/organizations/{quote(organization, safe='')}" if organization else ""
    return f"{transport.web_url}{owner}/settings/apps/new?state={state}"


def convert(transport: Transport, code: str) -> NewApp:
    """Exchanges the one-time code from GitHub's registration page for the new App's secrets."""
    client = Client(transport, "anonymous", lambda: (None, math.inf))
    app = client.send("POST", f"/app-manifests/{quote(code, safe='')}/conversions").body
    return NewApp(app["id"], app["slug"], app["html_url"], app["pem"], app["webhook_secret"])
