"""Who is calling: the App's key, the tokens that were issued, and what each may do."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from bot.sandbox.checks import App
from bot.sandbox.messages import ApiError
from bot.sandbox.repo import Repo

DEFAULT_PERMISSIONS = {
    **dict.fromkeys(("actions", "checks", "contents", "issues", "pull_requests", "statuses"), "write"),
    "metadata": "read",
}
JWT_LIFETIME = 600
TOKEN_LIFETIME = 3600


GITHUB_ACTIONS = App(15368, "github-actions")


@dataclass
class Caller:
    kind: Literal["anonymous", "app", "installation", "actions", "user"]
    login: str = ""
    app: App | None = None
    installation: int | None = None
    permissions: Mapping[str, str] = field(default_factory=dict)
    only_repo: Repo | None = None
    expires: float = float("inf")

    def reaches(self, repo: Repo) -> bool:
        if self.kind == "installation":
            return repo.installation == self.installation
        return self.only_repo in (None, repo)

    def may(self, repo: Repo, permission: str, level: str) -> bool:
        if self.kind != "user":
            return self.permissions.get(permission) in (level, "write")
        if level == "read" or permission in ("issues", "pull_requests"):
            return True  # every repository here is public
        return permission != "checks" and repo.can_push(self.login)

    def require(self, repo: Repo, permission: str, level: str) -> None:
        if not self.may(repo, permission, level):
            raise ApiError(
                403, self.refusal, headers={"x-accepted-github-permissions": f"{permission}={level}"}
            )

    @property
    def refusal(self) -> str:
        return (
            f"Resource not accessible by {'personal access token' if self.kind == 'user' else 'integration'}"
        )


@cache
def _app_key() -> rsa.RSAPrivateKey:
    # Shared by every hub in the process: making a key takes longer than most tests.
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key_pem() -> str:
    return _app_key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode()


class Credentials:
    def __init__(self, app: App) -> None:
        self._app = app
        self.tokens: dict[str, Caller] = {}
        self.manifest_codes: set[str] = set()

    def issue(self, caller: Caller) -> str:
        if caller.app:
            # Dots and dashes, as in GitHub's newer tokens, which trip careless redaction.
            token = (
                f"ghs_{caller.app.id}_{secrets.token_hex(12)}.{secrets.token_hex(12)}-{secrets.token_hex(6)}"
            )
        else:
            token = f"ghp_{secrets.token_hex(18)}"
        self.tokens[token] = caller
        return token

    def identify(self, authorization: str | None) -> Caller:
        if authorization is None:
            return Caller("anonymous")
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer" and token.startswith("eyJ"):
            self._verify_jwt(token)
            return Caller("app", self._app.login, self._app)
        caller = self.tokens.get(token)
        if caller is None or caller.expires <= time.time():
            raise ApiError(401, "Bad credentials")
        return caller

    def _verify_jwt(self, token: str) -> None:
        try:
            claims = jwt.decode(token, _app_key().public_key(), ["RS256"], {"require": ["iss", "iat", "exp"]})
        except jwt.InvalidTokenError as error:
            raise ApiError(401, "A JSON web token could not be decoded") from error
        if str(claims["iss"]) != str(self._app.id):
            raise ApiError(401, "Integration not found")
        if claims["exp"] > time.time() + JWT_LIFETIME:
            raise ApiError(401, "'Expiration time' claim ('exp') is too far in the future")
