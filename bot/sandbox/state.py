"""Everything that a request can read or change."""

import secrets
from datetime import datetime

from bot.sandbox.auth import DEFAULT_PERMISSIONS, Credentials, private_key_pem
from bot.sandbox.checks import App
from bot.sandbox.faults import Faults
from bot.sandbox.limits import RateLimits
from bot.sandbox.repo import Repo
from bot.sandbox.site import Site
from bot.sandbox.storage import Storage
from bot.sandbox.webhooks import Delivery, Webhooks


class State(Site):
    repos: dict[str, Repo]

    def __init__(self, latency: float, bandwidth: float | None, start: datetime | None) -> None:
        super().__init__(latency, bandwidth, start)
        self.ranges = True
        self.app_id = 4242
        self.slug = "baseline-bot"
        self.app = App(self.app_id, self.slug)
        self.permissions = dict(DEFAULT_PERMISSIONS)
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url: str | None = None
        self.credentials = Credentials(self.app)
        self.faults = Faults(self.lock)
        self.limits = RateLimits()
        self.storage = Storage()
        self.webhooks = Webhooks(self)

    @property
    def private_key(self) -> str:
        with self.lock:
            return private_key_pem()

    def send(self, delivery: Delivery, url: str | None = None) -> int:
        url = url or self.webhook_url
        if url is None:
            raise ValueError("set webhook_url, or pass a url")
        return self.webhooks.send(delivery, url, self.webhook_secret)
