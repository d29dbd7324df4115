"""The stand-in as a whole, and the controls that a test has over it."""

import secrets
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Self

from bot.sandbox.api import Api
from bot.sandbox.auth import DEFAULT_PERMISSIONS, GITHUB_ACTIONS, Caller
from bot.sandbox.faults import Callback, Fault, Length, Rule, cut, stall
from bot.sandbox.git import Files
from bot.sandbox.limits import Block
from bot.sandbox.messages import ApiError, Request, Response
from bot.sandbox.repo import Repo
from bot.sandbox.server import Server
from bot.sandbox.state import State
from bot.sandbox.storage import BUCKET
from bot.sandbox.webhooks import Delivery


class Hub(State):
    """Serves from the moment that it is made, until `close` or the end of its `with` block."""

    def __init__(
        self, latency: float = 0.0, bandwidth: float | None = None, start: datetime | None = None
    ) -> None:
        super().__init__(latency, bandwidth, start)
        self._servers = (Server(self, "api", Api(self).answer), Server(self, "storage", self._answer_storage))
        self.api_url, self.storage_url = (server.url for server in self._servers)
        self.bucket_url = self.storage_url + BUCKET

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        for server in self._servers:
            server.stop()

    # Repositories

    def create_repo(
        self, full_name: str, files: Files | None = None, installation: int = 1, default_branch: str = "main"
    ) -> Repo:
        with self.lock:
            repo = self.repos[full_name.lower()] = Repo(self, full_name, None, default_branch)
            repo.commit(default_branch, files or {}, "Initial commit")
            # Installed only now, so that the App hears nothing of the first commit.
            repo.installation = installation
            return repo

    # Credentials

    def app_env(self) -> dict[str, str]:
        return {
            "GITHUB_API_URL": self.api_url,
            "BASELINE_BOT_APP_ID": str(self.app_id),
            "BASELINE_BOT_PRIVATE_KEY": self.private_key,
            "BASELINE_BOT_WEBHOOK_SECRET": self.webhook_secret,
            "BASELINE_BOT_RESULT_HOSTS": "127.0.0.1",
        }

    def user_token(self, login: str) -> str:
        with self.lock:
            return self.credentials.issue(Caller("user", login))

    def actions_token(self, repo: Repo, **permissions: str) -> str:
        """A job's GITHUB_TOKEN. As in a workflow file, naming any permission drops those not named."""
        granted = (permissions or DEFAULT_PERMISSIONS) | {"metadata": "read"}
        caller = Caller("actions", GITHUB_ACTIONS.login, GITHUB_ACTIONS, repo.installation, granted, repo)
        with self.lock:
            return self.credentials.issue(caller)

    def expire_tokens(self) -> None:
        with self.lock:
            for caller in self.credentials.tokens.values():
                if caller.kind == "installation":
                    caller.expires = 0

    def manifest_code(self) -> str:
        code = secrets.token_hex(20)
        self.credentials.manifest_codes.add(code)
        return code

    # Faults

    def fail(
        self,
        method: str,
        path_regex: str,
        status: int | None = 502,
        times: int | None = 1,
        after: bool = False,
        headers: Mapping[str, str] | None = None,
        message: str = "Server Error",
        body_contains: str | bytes | None = None,
    ) -> None:
        """Answer with an error, or hang up if `status` is None. With `after`, the request takes effect."""
        lowered = {name.lower(): value for name, value in (headers or {}).items()}
        error = None if status is None else ApiError(status, message, headers=lowered)
        self.faults.failures.append(Rule(method, path_regex, body_contains, Fault(error, after), times))

    def before(
        self, method: str, path_regex: str, callback: Callback, body_contains: str | bytes | None = None
    ) -> None:
        """Call back once, just before a matching request is handled."""
        self.faults.before.append(Rule(method, path_regex, body_contains, callback))

    def after(
        self, method: str, path_regex: str, callback: Callback, body_contains: str | bytes | None = None
    ) -> None:
        """Call back once, when a matching request has taken effect but is not yet answered."""
        self.faults.after.append(Rule(method, path_regex, body_contains, callback))

    def cut(self, path_regex: str, lost_bytes: int, length: Length = "whole", times: int | None = 1) -> None:
        """End a download early. `length` is what its Content-Length says."""
        self.faults.damages.append(Rule("GET", path_regex, None, cut(lost_bytes, length), times))

    def stall(
        self, path_regex: str, seconds_per_byte: float, in_headers: bool = False, times: int | None = 1
    ) -> None:
        """Send a download one byte at a time."""
        self.faults.damages.append(Rule("GET", path_regex, None, stall(seconds_per_byte, in_headers), times))

    def chaos(self, rate: float, seed: int = 0, damage_rate: float = 0.0) -> None:
        """Fail this share of all requests, and cut or stall `damage_rate` of the downloads."""
        with self.lock:
            self.faults.chaos_rate, self.faults.damage_rate = rate, damage_rate
            self.faults.dice.seed(seed)

    def limit(self, installation: int, seconds: float, secondary: bool = False) -> None:
        self.limits.blocks[installation] = Block(time.time() + seconds, secondary)

    def clear_faults(self) -> None:
        """End failures, chaos and rate limits."""
        with self.lock:
            self.faults.failures.clear()
            self.faults.damages.clear()
            self.faults.chaos_rate = self.faults.damage_rate = 0.0
            self.limits.blocks.clear()

    # Webhooks

    @property
    def deliveries(self) -> list[Delivery]:
        return self.webhooks.deliveries

    def take_deliveries(self) -> list[Delivery]:
        return self.webhooks.take()

    def flush(self) -> list[int]:
        return [self.send(delivery) for delivery in self.take_deliveries()]

    # Storage

    def put_object(self, key: str, content: bytes, headers: Mapping[str, str] | None = None) -> None:
        """As in S3, the headers come back with every answer, and a range is of the bytes as stored."""
        self.storage.objects[f"{BUCKET}/{key}"] = content
        self.storage.headers[f"{BUCKET}/{key}"] = {n.lower(): value for n, value in (headers or {}).items()}

    def redirect_object(self, key: str, url: str) -> None:
        self.storage.redirects[f"{BUCKET}/{key}"] = url

    def _answer_storage(self, request: Request) -> Response | None:
        response = self.faults.around(request, lambda request: self.storage.serve(request, self.ranges))
        return response and self.faults.damaged(request, response)
