"""The API as one account sees it: its token, its rate limit, retries for reads, and paging."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from requests.utils import parse_header_links

from bot.github.errors import BranchMoved, RateLimited, Refused, Unavailable, retry_read
from bot.github.transport import Response, Transport

RENEW_EARLY = 300

Mint = Callable[[], tuple[str | None, float]]  # A token, and when it expires.

_GRAPHQL_STATUS = {"NOT_FOUND": 404, "FORBIDDEN": 403, "INSUFFICIENT_SCOPES": 403, "UNPROCESSABLE": 422}


class Client:
    def __init__(self, transport: Transport, account: str, mint: Mint) -> None:
        self._transport, self._account, self._mint = transport, account, mint
        self._lock = threading.Lock()
        self._token: str | None = None
        self._expires = self._blocked_until = 0.0
        self.requests = 0
        self.web_url = transport.web_url

    def _current_token(self, refused: str | None = None) -> str | None:
        with self._lock:
            if time.time() > self._expires - RENEW_EARLY or (refused and refused == self._token):
                self._token, self._expires = self._mint()
            return self._token

    def send(self, verb: str, url: str, body: object = None, /, **query: object) -> Response:
        """Sends a request without retries, except after a 401, which GitHub has not acted on."""
        if (seconds := self._blocked_until - time.time()) > 0:
            raise RateLimited(seconds)
        self.requests += 1
        token = self._current_token()
        response = self._transport.send(self._account, token, verb, url, query, body)
        if response.status == 401 and (renewed := self._current_token(refused=token)) != token:
            response = self._transport.send(self._account, renewed, verb, url, query, body)
        if response.wait is not None:
            self._blocked_until = time.time() + response.wait
            raise RateLimited(response.wait)
        return response.checked()

    @retry_read
    def get(self, url: str, /, **query: object) -> Response:
        return self.send("GET", url, **query)

    def pages(self, url: str, key: str | None = None, /, **query: object) -> Iterator[Any]:
        """The items of a listing. A page is fetched only when it is reached."""
        response = self.get(url, **{"per_page": 100, **query})
        while True:
            yield from response.body[key] if key else response.body
            links = {
                link["rel"]: link["url"] for link in parse_header_links(response.headers.get("link", ""))
            }
            if "next" not in links:
                return
            response = self.get(links["next"])

    @retry_read
    def query(self, document: str, /, **variables: object) -> Any:
        return self.mutate(document, **variables)

    def mutate(self, document: str, /, **variables: object) -> Any:
        response = self.send("POST", self._transport.graphql_url, {"query": document, "variables": variables})
        match response.graphql_error:
            case None:
                return response.body["data"]
            case "STALE_DATA":
                raise BranchMoved(response.reason)
            case "" | "INTERNAL" | "SERVICE_UNAVAILABLE":
                raise Unavailable(f"{response.request}: {response.reason}")
            case kind:
                status = _GRAPHQL_STATUS.get(kind, 422)
                # GraphQL does not name the missing permission. Ours only ever need `contents`.
                needed = f"contents={'write' if document.lstrip().startswith('mutation') else 'read'}"
                raise Refused(
                    status, response.reason, response.request, needed if response.lacks_permission else None
                )
