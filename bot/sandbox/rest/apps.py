"""The App itself: its installations, tokens and webhook deliveries."""

import threading
import time
from datetime import UTC, datetime

from bot.sandbox import shapes
from bot.sandbox.auth import TOKEN_LIFETIME, Caller
from bot.sandbox.messages import ApiError, Json, Response, json_response
from bot.sandbox.rest.call import Call, found
from bot.sandbox.rest.router import route
from bot.sandbox.webhooks import Attempt

EVENTS = ["issue_comment", "pull_request", "push", "workflow_job", "workflow_run"]


@route("GET /app", login="jwt")
def get_app(call: Call) -> Json:
    return _app(call)


@route("POST /app-manifests/{name}/conversions", login="none")
def convert_manifest(call: Call) -> Response:
    hub, code = call.hub, call.args["name"]
    if code not in hub.credentials.manifest_codes:
        raise ApiError(404, "Not Found")
    hub.credentials.manifest_codes.remove(code)
    return json_response(_app(call) | {"pem": hub.private_key, "webhook_secret": hub.webhook_secret}, 201)


@route("GET /app/installations", login="jwt")
def list_installations(call: Call) -> Response:
    return call.page(list(_installations(call).values()), dict)


@route("GET /repos/{repo}/installation", login="jwt")
def get_installation(call: Call) -> Json:
    return _installations(call)[found(call.repo.installation)]


@route("POST /app/installations/{id}/access_tokens", login="jwt")
def create_token(call: Call) -> Response:
    call.one_of(_installations(call))
    hub, expires = call.hub, time.time() + TOKEN_LIFETIME
    caller = Caller("installation", hub.app.login, hub.app, call.id, hub.permissions, expires=expires)
    token = {
        "token": hub.credentials.issue(caller),
        "expires_at": shapes.timestamp(datetime.fromtimestamp(expires, UTC)),
        "permissions": hub.permissions,
        "repository_selection": "all",
    }
    return json_response(token, 201)


@route("GET /installation/repositories")
def list_repositories(call: Call) -> Response:
    if call.caller.kind == "user":
        raise ApiError(403, "You must authenticate with an installation access token.")
    repos = [repo for repo in call.hub.repos.values() if call.caller.reaches(repo)]
    return call.page(repos, shapes.repository, "repositories")


@route("GET /app/hook/deliveries", login="jwt")
def list_deliveries(call: Call) -> Response:
    attempts = list(reversed(call.hub.webhooks.attempts.values()))
    if cursor := call.query.get("cursor"):
        cursors = [_cursor(attempt) for attempt in attempts]
        if cursor not in cursors:
            raise ApiError(400, "Invalid cursor")
        attempts = attempts[cursors.index(cursor) :]
    if status := call.query.get("status"):
        attempts = [attempt for attempt in attempts if attempt.succeeded == (status == "success")]
    page, later = attempts[: call.page_size], attempts[call.page_size :]
    headers = {"link": call.link("next", cursor=_cursor(later[0]))} if later else None
    return json_response([_attempt(attempt) for attempt in page], headers=headers)


@route("POST /app/hook/deliveries/{id}/attempts", login="jwt")
def redeliver(call: Call) -> Response:
    attempt = call.one_of(call.hub.webhooks.attempts)
    url = call.hub.webhook_url or attempt.url
    threading.Thread(target=call.hub.send, args=(attempt.delivery, url), daemon=True).start()
    return json_response({}, 202)


def _app(call: Call) -> Json:
    hub = call.hub
    return {
        "id": hub.app_id,
        "slug": hub.slug,
        "name": hub.slug,
        "html_url": f"https://github.com/apps/{hub.slug}",
        "permissions": hub.permissions,
        "events": EVENTS,
    }


def _installations(call: Call) -> dict[int, Json]:
    hub = call.hub
    return {
        repo.installation: {
            "id": repo.installation,
            "app_id": hub.app_id,
            "app_slug": hub.slug,
            "account": shapes.owner(repo),
            "permissions": hub.permissions,
            "events": EVENTS,
            "suspended_at": None,
        }
        for repo in hub.repos.values()
        if repo.installation is not None
    }


def _cursor(attempt: Attempt) -> str:
    return f"v1_{attempt.id}"


def _attempt(attempt: Attempt) -> Json:
    payload = attempt.delivery.payload
    failure = f"Invalid HTTP Response: {attempt.status}" if attempt.status else "failed to connect to host"
    return {
        "id": attempt.id,
        "guid": attempt.delivery.guid,
        "delivered_at": shapes.timestamp(attempt.time),
        "redelivery": attempt.redelivery,
        "status": "OK" if attempt.succeeded else failure,
        "status_code": attempt.status,
        "event": attempt.delivery.event,
        "action": payload.get("action"),
        "installation_id": payload.get("installation", {}).get("id"),
        "repository_id": payload.get("repository", {}).get("id"),
    }
