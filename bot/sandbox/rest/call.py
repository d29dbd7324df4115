"""One API request as a route sees it: who asks, for what, and which page."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from bot.sandbox.auth import Caller
from bot.sandbox.messages import ApiError, Json, Request, Response, json_response
from bot.sandbox.repo import Repo
from bot.sandbox.state import State

Item = TypeVar("Item")


def found(item: Item | None) -> Item:
    if item is None:
        raise ApiError(404, "Not Found")
    return item


def parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError as error:
        raise ApiError(422, f"Invalid request.\n\n{text!r} is not a valid date-time.") from error
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@dataclass
class Call:
    hub: State
    request: Request
    caller: Caller
    args: dict[str, str] = field(default_factory=dict)  # the path's parameters

    @property
    def query(self) -> dict[str, str]:
        return self.request.query

    @cached_property
    def repo(self) -> Repo:
        if "repo_id" in self.args:
            repo = next(
                (repo for repo in self.hub.repos.values() if repo.id == int(self.args["repo_id"])), None
            )
        else:
            repo = self.hub.repos.get(self.args["repo"].lower())
        return found(repo if repo and self.caller.reaches(repo) else None)

    @cached_property
    def body(self) -> Any:
        try:
            return json.loads(self.request.body or b"{}") or {}
        except ValueError as error:
            raise ApiError(400, "Problems parsing JSON") from error

    @property
    def id(self) -> int:
        return int(self.args["id"])

    def one_of(self, items: Mapping[int, Item]) -> Item:
        """The item that the path's id names."""
        return found(items.get(self.id))

    def required(self, name: str) -> Any:
        if name not in self.body or self.body[name] is None:
            raise ApiError(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return self.body[name]

    def require(self, permission: str) -> None:
        self.caller.require(self.repo, permission, "read" if self.request.method == "GET" else "write")

    def commit_named(self, ref: str, status: int = 422) -> str:
        sha = self.repo.resolve(ref)
        if sha is None:
            raise ApiError(status, f"No commit found for SHA: {ref}")
        return sha

    @property
    def page_size(self) -> int:
        return min(self._count("per_page", 30), 100)

    @property
    def page_number(self) -> int:
        return self._count("page", 1)

    def on_page(self, items: Sequence[Item]) -> Sequence[Item]:
        end = self.page_number * self.page_size
        return items[end - self.page_size : end]

    def page(self, items: Sequence[Item], shape: Callable[[Item], Json], key: str | None = None) -> Response:
        """The page asked for: a bare list, or under `key` beside the total."""
        number, last = self.page_number, math.ceil(len(items) / self.page_size)
        links = {"next": number + 1, "last": last} if number < last else {}
        links |= {"prev": number - 1, "first": 1} if number > 1 else {}
        header = ", ".join(self.link(relation, page=page) for relation, page in links.items())
        shaped = [shape(item) for item in self.on_page(items)]
        content = {"total_count": len(items), key: shaped} if key else shaped
        return json_response(content, headers={"link": header} if header else None)

    def link(self, relation: str, **query: object) -> str:
        path = self.request.path
        if "repo" in self.args:
            path = f"/repositories/{self.repo.id}" + path.removeprefix(f"/repos/{self.args['repo']}")
        return f'<{self.hub.api_url}{quote(path)}?{urlencode(self.query | query)}>; rel="{relation}"'

    def _count(self, name: str, default: int) -> int:
        text = self.query.get(name, "")
        return (int(text) if text.isdecimal() else 0) or default
