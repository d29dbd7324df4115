"""The API host: identifies the caller, applies rate limits, and hands over to REST or GraphQL."""

from __future__ import annotations

from bot.sandbox import graph, rest
from bot.sandbox.auth import Caller
from bot.sandbox.messages import ApiError, Request, Response
from bot.sandbox.state import State


class Api:
    def __init__(self, hub: State) -> None:
        self._hub = hub

    def answer(self, request: Request) -> Response | None:
        response = self._hub.faults.around(request, self._handle)
        if response:
            response.headers = self._budget_headers(request) | response.headers
        return response

    def _handle(self, request: Request) -> Response:
        hub = self._hub
        with hub.lock:
            try:
                caller = hub.credentials.identify(request.headers.get("Authorization"))
                resource = _resource(request)
                if refusal := hub.limits.refusal(caller, resource):
                    return refusal
                serve = graph.serve if resource == "graphql" else rest.serve
                return serve(rest.Call(hub, request, caller))
            except ApiError as error:
                return error.response()

    def _budget_headers(self, request: Request) -> dict[str, str]:
        token = request.headers.get("Authorization", "").partition(" ")[2]
        with self._hub.lock:
            caller = self._hub.credentials.tokens.get(token) or Caller("anonymous")
            return self._hub.limits.spend(caller, _resource(request))


def _resource(request: Request) -> str:
    return "graphql" if (request.method, request.path) == ("POST", "/graphql") else "core"
