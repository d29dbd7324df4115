import time
from collections.abc import Iterator
from typing import Any

import jwt
import pytest
import requests
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.sandbox import Hub, Repo


class Client(requests.Session):
    """Plain HTTP. A path without a leading slash is taken to be within acme/kernels."""

    def __init__(self, hub: Hub, token: str | None = None) -> None:
        super().__init__()
        self.trust_env = False
        self.base = hub.api_url
        self.answers: list[requests.Response] = []
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        if not url.startswith("http"):
            url = self.base + (url if url.startswith("/") else f"/repos/acme/kernels/{url}")
        self.answers.append(super().request(method, url, **options | {"allow_redirects": False}))
        return self.answers[-1]

    def graphql(self, query: str, **variables: object) -> Any:
        return self.post("/graphql", json={"query": query, "variables": variables}).json()


@pytest.fixture
def hub() -> Iterator[Hub]:
    with Hub() as hub:
        yield hub


@pytest.fixture
def repo(hub: Hub) -> Repo:
    return hub.create_repo("acme/kernels", {"expected/a.csv": "name,x\r\nm,1\r\n", "README.md": "hi\n"})


@pytest.fixture
def client(hub: Hub) -> Any:
    return lambda token=None: Client(hub, token)


@pytest.fixture
def app(hub: Hub) -> Client:
    now = int(time.time())
    claims = {"iss": str(hub.app_id), "iat": now - 60, "exp": now + 300}
    key = load_pem_private_key(hub.private_key.encode(), None, unsafe_skip_rsa_key_validation=True)
    return Client(hub, jwt.encode(claims, key, "RS256"))


@pytest.fixture
def api(hub: Hub, repo: Repo, app: Client) -> Client:
    return Client(hub, app.post("/app/installations/1/access_tokens").json()["token"])
