"""Check runs, annotations and commit statuses."""

from datetime import datetime
from functools import partial

from bot.sandbox import shapes
from bot.sandbox.checks import Check, Status
from bot.sandbox.messages import ApiError, Json, Response, json_response, validation_failed
from bot.sandbox.repo import Repo
from bot.sandbox.rest.call import Call, found
from bot.sandbox.rest.router import route

OUTPUT_BYTES = 65_535
DESCRIPTION_CHARACTERS = 140

# Where GitHub puts an annotation that is about the job, not about a line of code.
JOB_ANNOTATION = {
    "path": ".github",
    "start_line": 1,
    "end_line": 1,
    "annotation_level": "failure",
    "title": "",
}


@route("POST /repos/{repo}/check-runs", "checks")
def create_check(call: Call) -> Response:
    name, sha = call.required("name"), call.commit_named(call.required("head_sha"))
    _validate(call)
    with call.hub.change() as now:
        check = Check(call.hub.next_id(), found(call.caller.app), name, sha, now)
        _apply(check, call.body, now)
        call.repo.checks.append(check)
    return json_response(_check(call.repo, check), 201)


@route("PATCH /repos/{repo}/check-runs/{id}", "checks")
def update_check(call: Call) -> Json:
    check = found(next((check for check in call.repo.checks if check.id == call.id), None))
    if check.app != call.caller.app:
        raise ApiError(403, f"Invalid app_id - check run can only be modified by GitHub App {check.app.id}.")
    _validate(call)
    with call.hub.change() as now:
        _apply(check, call.body, now)
    return _check(call.repo, check)


@route("GET /repos/{repo}/commits/{ref}/check-runs", "checks")
def list_checks(call: Call) -> Response:
    sha, wanted = call.commit_named(call.args["ref"]), call.query.get
    checks = [
        check
        for check in call.repo.checks
        if check.head_sha == sha
        and wanted("check_name") in (None, check.name)
        and wanted("app_id") in (None, str(check.app.id))
    ]
    if wanted("filter") != "all":
        checks = list({(check.app, check.name): check for check in checks}.values())
    checks = [check for check in checks if wanted("status") in (None, check.status)]
    return call.page(sorted(checks, key=lambda check: -check.id), partial(_check, call.repo), "check_runs")


@route("GET /repos/{repo}/check-runs/{id}/annotations", "checks")
def list_annotations(call: Call) -> Response:
    return call.page(call.one_of(call.repo.jobs_by_id).annotations, lambda note: JOB_ANNOTATION | note)


@route("POST /repos/{repo}/statuses/{name}", "statuses")
def create_status(call: Call) -> Response:
    sha, state = call.commit_named(call.args["name"]), call.required("state")
    description, context = call.body.get("description"), call.body.get("context", "default")
    if len(description or "") > DESCRIPTION_CHARACTERS:
        raise validation_failed(
            "Status", f"description is too long (maximum is {DESCRIPTION_CHARACTERS} characters)"
        )
    with call.hub.change() as now:
        target = call.body.get("target_url")
        status = Status(call.hub.next_id(), sha, state, context, description, target, call.caller.login, now)
        call.repo.statuses.append(status)
    return json_response(_status(status), 201)


@route("GET /repos/{repo}/commits/{ref}/statuses")
def list_statuses(call: Call) -> Response:
    """Newest first. Every repository here is public, so a token needs no permission to read them."""
    sha = call.commit_named(call.args["ref"])
    return call.page([status for status in reversed(call.repo.statuses) if status.sha == sha], _status)


def _validate(call: Call) -> None:
    if call.body.get("status") == "completed":
        call.required("conclusion")
    for part in ("summary", "text"):
        # Documented in characters, but enforced in bytes.
        if len((call.body.get("output", {}).get(part) or "").encode()) > OUTPUT_BYTES:
            raise validation_failed("CheckRun", f"{part} exceeds a maximum bytesize of {OUTPUT_BYTES}")


def _apply(check: Check, body: Json, now: datetime) -> None:
    for name in body.keys() & {"name", "external_id", "details_url"}:
        setattr(check, name, body[name])
    for name in body.get("output", {}).keys() & {"title", "summary", "text"}:
        setattr(check, name, body["output"][name])
    if body.get("conclusion"):
        check.status, check.conclusion, check.completed_at = "completed", body["conclusion"], now
    elif check.status != "completed":
        # A completed check stays so, without an error: only a new check can be in progress again.
        check.status = body.get("status", check.status)


def _check(repo: Repo, check: Check) -> Json:
    return {
        "id": check.id,
        "name": check.name,
        "head_sha": check.head_sha,
        "external_id": check.external_id,
        "status": check.status,
        "conclusion": check.conclusion,
        "started_at": shapes.timestamp(check.started_at),
        "completed_at": shapes.timestamp(check.completed_at),
        "output": {"title": check.title, "summary": check.summary, "text": check.text},
        "app": {"id": check.app.id, "slug": check.app.slug},
        "details_url": check.details_url,
        "url": shapes.api_url(repo, f"/check-runs/{check.id}"),
        "html_url": shapes.html_url(repo, f"/runs/{check.id}"),
    }


def _status(status: Status) -> Json:
    return {
        "id": status.id,
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        "creator": shapes.user(status.creator),
        "created_at": shapes.timestamp(status.created_at),
    }
