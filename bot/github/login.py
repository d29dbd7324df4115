"""The two ways to log in to GitHub: as an App with its installations, or with one token."""

import math
import threading
import time
from datetime import datetime
from functools import cached_property
from typing import Any

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth

from bot.github.client import Client
from bot.github.errors import Refused
from bot.github.transport import Transport

JWT_SECONDS = 540
JOB_USER = "github-actions[bot]"


class TokenLogin:
    def __init__(self, transport: Transport, token: str | None) -> None:
        self._client = Client(transport, "token", lambda: (token, math.inf))

    def client(self, repo: str, installation: int | None = None) -> Client:
        return self._client

    def installation_of(self, repo: str) -> int | None:
        return None

    @cached_property
    def user(self) -> str:
        try:
            return str(self._client.get("/user").body["login"])
        except Refused as error:
            if error.status != 403:
                raise
        # REST's /user refuses a job's token and an installation's token. GraphQL accepts both.
        login = self._client.query("query { viewer { login } }")["viewer"]["login"]
        return f"{login.removesuffix('[bot]')}[bot]"


class AppLogin:
    def __init__(self, transport: Transport, app_id: str, private_key: str) -> None:
        # Load the key once and skip validating it: it is the operator's own, and validation takes 50 ms.
        key: Any = load_pem_private_key(private_key.encode(), None, unsafe_skip_rsa_key_validation=True)
        auth = Auth.AppAuth(app_id, lambda: key, jwt_expiry=JWT_SECONDS)
        self.app = Client(transport, "app", lambda: (auth.create_jwt(), time.time() + JWT_SECONDS))
        self._transport = transport
        self._clients: dict[int, Client] = {}
        self._lock = threading.Lock()

    def client(self, repo: str, installation: int | None = None) -> Client:
        return self.installation(installation or self.installation_of(repo))

    def installation_of(self, repo: str) -> int:
        return int(self.app.get(f"/repos/{repo}/installation").body["id"])

    def installation(self, number: int) -> Client:
        def mint() -> tuple[str, float]:
            token = self.app.send("POST", f"/app/installations/{number}/access_tokens").body
            return token["token"], datetime.fromisoformat(token["expires_at"]).timestamp()

        with self._lock:
            if number not in self._clients:
                self._clients[number] = Client(self._transport, str(number), mint)
            return self._clients[number]

    @cached_property
    def user(self) -> str:
        return f"{self.app.get('/app').body['slug']}[bot]"


Login = TokenLogin | AppLogin
