"""One repository's part of the API."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from bot.core.events import Address
from bot.github.client import Client
from bot.github.errors import Refused
from bot.github.login import Login


@dataclass(frozen=True)
class Repo:
    client: Client
    address: Address
    before_write: Callable[[], None] = lambda: None

    @property
    def name(self) -> str:
        return self.address.name

    @property
    def page(self) -> str:
        """Its address for a browser."""
        return f"{self.client.web_url}/{self.name}"

    def url(self, path: str) -> str:
        return quote(f"/repos/{self.name}/{path}")

    def get(self, path: str, /, **query: object) -> Any:
        return self.client.get(self.url(path), **query).body

    def find(self, path: str, /, **query: object) -> Any:
        """Like `get`, but None for what is not there."""
        try:
            return self.get(path, **query)
        except Refused as error:
            if error.status == 404:
                return None
            raise

    def pages(self, path: str, key: str | None = None, /, **query: object) -> Iterator[Any]:
        return self.client.pages(self.url(path), key, **query)

    def write(self, verb: str, path: str, /, **body: object) -> Any:
        self.before_write()
        return self.client.send(verb, self.url(path), body or None).body


def address_of(login: Login, name: str) -> Address:
    """The repository under its present name: a redirect from an old one would drop writes."""
    found = login.client(name).get(quote(f"/repos/{name}")).body
    return Address(name=found["full_name"], default_branch=found["default_branch"])


def timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
