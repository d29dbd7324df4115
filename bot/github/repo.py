"""One repository's part of the API."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from bot.core.events import Address, RepoKey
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
    def key(self) -> RepoKey:
        """The repository's key in the store, which survives a rename."""
        return self.address.key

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
    """Looks up a repository's present name, because writes to an old name are lost in the redirect."""
    return parse_address(login.client(name).get(quote(f"/repos/{name}")).body, None)


def parse_address(payload: Any, installation: int | None) -> Address:
    return Address(
        name=payload["full_name"],
        default_branch=payload["default_branch"],
        installation=installation,
        id=payload["id"],
    )


def find_again(login: Login, stored: Address, seen: Address) -> Address:
    """Finds a repository that may have been renamed or transferred, by its id where that is known."""
    url = f"/repositories/{stored.id}" if stored.id else quote(f"/repos/{seen.name}")
    try:
        payload = login.client(seen.name, seen.installation).get(url).body
    except Refused:
        if stored.installation == seen.installation:
            raise
        payload = login.client(stored.name, stored.installation).get(url).body
    found = parse_address(payload, seen.installation)
    installation = seen.installation
    # After a transfer, the old installation can still read a public repository, but not write to it.
    if installation and not (found.is_at(stored) and found.is_at(seen)):
        installation = login.installation_of(found.name)
    return found.model_copy(update={"installation": installation, "stored_as": stored.key})


def timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
