"""`handle`: the same flows for the one event of a GitHub Actions job."""

import json
import os
from pathlib import Path
from typing import Any

from bot.core.events import Address, Event, Look, SweepDue
from bot.entry import logs
from bot.entry.assembly import passing_bot
from bot.entry.errors import Problem
from bot.entry.settings import read_settings
from bot.flows.context import Bot, Listener
from bot.flows.intake import accept, drain
from bot.github.repo import address_of
from bot.github.webhooks import BadPayload, parse_event
from bot.store.inbox import Arrival, Item

# A job's minutes cost money, so it does not sit out an hour's rate limit.
PATIENCE_SECONDS = 90


class _Outcome(Listener):
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.errors: list[Exception] = []

    def reported(self, markdown: str) -> None:
        self.texts.append(markdown)

    def finished(self, item: Item, error: Exception | None) -> None:
        self.errors += [error] if error else []


def handle_event() -> int:
    name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
    if not (name and path):
        raise Problem(
            "this runs inside a GitHub Actions job, which sets GITHUB_EVENT_NAME and GITHUB_EVENT_PATH"
        )
    logs.configure(as_json=False)
    outcome = _Outcome()
    with passing_bot(read_settings(), outcome) as bot:
        try:
            event = _event(bot, name, json.loads(Path(path).read_bytes()))
        except (BadPayload, ValueError) as error:
            raise Problem(f"{path}: {error}") from None
        accept(bot.store, [Arrival(name, event)] if event else [])
        finished = drain(bot, PATIENCE_SECONDS)
    problems = [
        *map(str, outcome.errors),
        *([] if finished else ["GitHub is unavailable or its rate limit is reached"]),
    ]
    for problem in problems:
        print(f"::error::{logs.redacted(' '.join(problem.split()))}")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.writelines(f"{text}\n\n" for text in dict.fromkeys(outcome.texts))
    return int(bool(problems))


def _event(bot: Bot, name: str, payload: Any) -> Event | None:
    if name not in ("schedule", "workflow_dispatch"):
        return parse_event("pull_request" if name == "pull_request_target" else name, payload)
    number = str((payload.get("inputs") or {}).get("pr") or "").strip().removeprefix("#")
    if number and not number.isdecimal():
        raise Problem(f"the input `pr` should be a pull request's number, not '{number}'")
    return Look(repo=_address(bot), number=int(number)) if number else SweepDue(repo=_address(bot))


def _address(bot: Bot) -> Address:
    """A schedule's payload does not describe the repository."""
    if not os.environ.get("GITHUB_REPOSITORY"):
        raise Problem("GITHUB_REPOSITORY is not set")
    return address_of(bot.login, os.environ["GITHUB_REPOSITORY"])
