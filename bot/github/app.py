"""The App as a whole: where it is installed, and the deliveries that never reached it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.core.events import Address
from bot.github.errors import retry_read
from bot.github.login import AppLogin
from bot.github.repo import parse_address

MAX_LISTED_DELIVERIES = 30_000


@dataclass(frozen=True)
class Attempt:
    id: int
    delivery: str
    event: str
    action: str | None
    status: int


def installations(login: AppLogin) -> list[int]:
    return [each["id"] for each in login.app.pages("/app/installations") if not each.get("suspended_at")]


def repositories(login: AppLogin, installation: int) -> Iterator[Address]:
    for each in login.installation(installation).pages("/installation/repositories", "repositories"):
        if not each.get("archived"):
            yield parse_address(each, installation)


def failed_attempts(login: AppLogin) -> Iterator[Attempt]:
    """Lists failed webhook deliveries, newest first. GitHub keeps them three days and never retries."""
    for each in islice(login.app.pages("/app/hook/deliveries", status="failure"), MAX_LISTED_DELIVERIES):
        yield Attempt(each["id"], each["guid"], each["event"], each["action"], each["status_code"])


@retry_read
def redeliver(login: AppLogin, attempt: Attempt) -> None:
    """Asks GitHub to send a webhook again. Safe to repeat: the inbox ignores duplicates."""
    login.app.send("POST", f"/app/hook/deliveries/{attempt.id}/attempts")
