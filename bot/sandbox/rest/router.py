"""Finds a request's route, and checks that the caller may take it."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlencode

from bot.sandbox.messages import ApiError, Json, Response, json_response
from bot.sandbox.rest.call import Call

Handler = Callable[[Call], Response | Json]
Login = Literal["token", "jwt", "none"]

PARAMETERS = {
    "/repos/{repo}": r"(?:/repos/(?P<repo>[^/]+/[^/]+)|/repositories/(?P<repo_id>\d+))",
    "{id}": r"(?P<id>\d+)",
    "{name}": r"(?P<name>[^/]+)",
    "{ref}": r"(?P<ref>.+)",
    "{path}": r"(?P<path>.*)",
}


@dataclass(frozen=True)
class Route:
    pattern: re.Pattern[str]
    handler: Handler
    permission: str | None
    login: Login


_routes: defaultdict[str, list[Route]] = defaultdict(list)


def route(
    operation: str, permission: str | None = None, login: Login = "token"
) -> Callable[[Handler], Handler]:
    """Register a handler. A GET needs the permission to read, and anything else to write."""
    method, pattern = operation.split()
    for placeholder, regex in PARAMETERS.items():
        pattern = pattern.replace(placeholder, regex)

    def register(handler: Handler) -> Handler:
        _routes[method].append(Route(re.compile(pattern), handler, permission, login))
        # `{ref}` may hold slashes, so `commits/{ref}/pulls` has to be tried before `commits/{ref}`.
        _routes[method].sort(key=lambda each: each.pattern.pattern.endswith(PARAMETERS["{ref}"]))
        return handler

    return register


def serve(call: Call) -> Response:
    for candidate in _routes[call.request.method]:
        if match := candidate.pattern.fullmatch(call.request.path):
            call.args = {name: value for name, value in match.groupdict().items() if value is not None}
            return _redirect_from_old_name(call) or _answer(call, candidate)
    raise ApiError(404, "Not Found")


def _answer(call: Call, target: Route) -> Response:
    try:
        _admit(call, target)
        answer = target.handler(call)
        response = answer if isinstance(answer, Response) else json_response(answer)
    except ApiError as error:
        response = error.response()
    if target.permission:
        # It describes the route, and comes with every answer.
        level = "read" if call.request.method == "GET" else "write"
        response.headers = {
            "x-accepted-github-permissions": f"{target.permission}={level}",
            **response.headers,
        }
    return response


def _redirect_from_old_name(call: Call) -> Response | None:
    name, request = call.args.get("repo", ""), call.request
    if not name or name.lower() in call.hub.repos:
        return None
    for repo in call.hub.repos.values():
        if name.lower() in repo.former_names:
            path = quote(f"/repositories/{repo.id}" + request.path.removeprefix(f"/repos/{name}"))
            location = f"{call.hub.api_url}{path}?{urlencode(request.query)}".removesuffix("?")
            status = 301 if request.method == "GET" else 307
            return json_response({"message": "Moved Permanently"}, status, {"location": location})
    return None


def _admit(call: Call, target: Route) -> None:
    kind = call.caller.kind
    if target.login == "jwt" and kind != "app":
        raise ApiError(401, "A JSON web token could not be decoded")
    if target.login == "token" and kind in ("anonymous", "app"):
        raise ApiError(401, "Requires authentication" if kind == "anonymous" else "Bad credentials")
    if target.permission:
        call.require(target.permission)
