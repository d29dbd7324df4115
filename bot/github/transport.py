"""One request to GitHub's API, through PyGithub with its own retries and throttles turned off."""

import json
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
from github import Github
from github.Requester import Requester

from bot.github.errors import Refused, Unavailable

API_VERSION = "2022-11-28"
TIMEOUT = 20


@dataclass(frozen=True)
class Response:
    request: str
    status: int
    headers: Mapping[str, str]
    body: Any

    @property
    def reason(self) -> str:
        body = self.body if isinstance(self.body, dict) else {}
        errors = (e.get("message") if isinstance(e, dict) else e for e in body.get("errors") or ())
        return ": ".join(str(part) for part in (body.get("message"), *errors) if part)[:300]

    @property
    def graphql_error(self) -> str | None:
        errors = self.body.get("errors") if self.status == 200 and isinstance(self.body, dict) else None
        return (errors[0].get("type") or "") if errors else None

    @property
    def wait(self) -> float | None:
        """How long to wait before the next request, if this is a rate limit."""
        says_so = self.status == 403 and (
            "retry-after" in self.headers or "rate limit" in self.reason.lower()
        )
        if not (says_so or self.status == 429 or self.graphql_error in ("RATE_LIMITED", "RATE_LIMIT")):
            return None
        if self.headers.get("retry-after", "").isdecimal():
            return float(self.headers["retry-after"])
        if self.headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in self.headers:
            return max(1.0, float(self.headers["x-ratelimit-reset"]) - time.time())
        return 60.0

    @property
    def lacks_permission(self) -> bool:
        """Whether a permission is missing. Only the message tells: other refusals have the same status."""
        return self.reason.startswith("Resource not accessible by")

    def checked(self) -> "Response":
        if self.status >= 500 or self.status == 408:
            raise Unavailable(f"{self.request}: GitHub answered {self.status}")
        if self.status == 307:  # The next attempt looks up its new name.
            raise Unavailable(f"{self.request}: the repository has moved")
        if self.status >= 300 and self.status != 302:
            needed = self.headers.get("x-accepted-github-permissions") if self.lacks_permission else None
            raise Refused(self.status, self.reason, self.request, needed)
        return self


Observer = Callable[[str, Response], None]


class Transport:
    def __init__(self, base_url: str, observe: Observer = lambda account, response: None) -> None:
        self.base_url, self._observe = base_url.rstrip("/"), observe
        # A requester is not thread-safe, so each request borrows one, with its open connection.
        self._idle = deque([self._requester()])
        self.graphql_url = self._idle[0].graphql_url
        self.web_url = self.base_url.removesuffix("/api/v3").replace("://api.", "://", 1)

    def _requester(self) -> Requester:
        return Github(
            base_url=self.base_url,
            user_agent="baseline-bot",
            timeout=TIMEOUT,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
            lazy=True,
            api_version=API_VERSION,
        ).requester

    def send(
        self, account: str, token: str | None, verb: str, url: str, query: Mapping[str, Any], body: object
    ) -> Response:
        request = f"{verb} {urlsplit(url).path}"
        try:
            requester = self._idle.pop()
        except IndexError:
            requester = self._requester()
        try:
            authorization = {"Authorization": f"Bearer {token}"} if token else {}
            status, headers, text = requester.requestJson(verb, url, dict(query), authorization, body)
        except requests.RequestException as error:
            raise Unavailable(f"{request}: no answer from GitHub ({type(error).__name__})") from None
        finally:
            self._idle.append(requester)
        try:
            content = json.loads(text or "null")
        except ValueError:
            if status < 300:
                raise Unavailable(f"{request}: GitHub's answer is not JSON") from None
            content = None
        response = Response(request, status, headers, content)
        self._observe(account, response)
        return response
