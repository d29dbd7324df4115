"""Repositories, and who may do what in them."""

from bot.sandbox import shapes
from bot.sandbox.messages import ApiError, Json, Response, json_response
from bot.sandbox.rest.call import Call
from bot.sandbox.rest.router import route

# The `permission` field predates these two roles.
LEGACY_PERMISSIONS = {"maintain": "write", "triage": "read"}


@route("GET /user")
def get_user(call: Call) -> Json:
    if call.caller.kind != "user":
        raise ApiError(403, call.caller.refusal)
    return shapes.user(call.caller.login)


@route("GET /repos/{repo}", "metadata")
def get_repository(call: Call) -> Json:
    repo, login = call.repo, call.caller.login
    shape = shapes.repository(repo)
    if call.caller.kind == "user":
        shape["permissions"] = {
            "admin": repo.roles.get(login) == "admin",
            "push": repo.can_push(login),
            "pull": True,
        }
    return shape


@route("GET /repos/{repo}/activity", "contents")
def list_activity(call: Call) -> Response:
    """Newest first. The next page is named by a cursor, which here is a position."""
    ref = call.query.get("ref", "").removeprefix("refs/heads/")
    moves = [move for move in reversed(call.repo.activity) if ref in ("", move.branch)]
    start = int(call.query.get("after", 0))
    end = start + call.page_size
    headers = {"link": call.link("next", after=end)} if end < len(moves) else None
    return json_response([shapes.activity(move) for move in moves[start:end]], headers=headers)


@route("GET /repos/{repo}/collaborators/{name}/permission", "metadata")
def get_permission(call: Call) -> Json:
    if call.caller.kind == "user" and not call.repo.can_push(call.caller.login):
        raise ApiError(403, "Must have push access to view collaborator permission.")
    login = call.args["name"]
    role = call.repo.roles.get(login, "read")
    return {"permission": LEGACY_PERMISSIONS.get(role, role), "role_name": role, "user": shapes.user(login)}
