"""`handle`: processes the one event of a GitHub Actions job, with the same flows as the server."""

import json
import os
from pathlib import Path
from typing import Any

from bot.core.config.project import CONFIG_PATH, Config
from bot.core.events import Address, Chore, Event, Look, RunMoved, SweepDue
from bot.entry import logs, output
from bot.entry.assembly import temporary_bot
from bot.entry.errors import Problem
from bot.entry.files import naming
from bot.entry.settings import read_settings
from bot.flows.configs import setup_of
from bot.flows.context import Bot, Listener
from bot.flows.queue.intake import accept, drain
from bot.github import pulls
from bot.github.errors import GitHubError, Refused
from bot.github.repo import address_of
from bot.github.webhooks import BadPayload, parse_event
from bot.report.pull import trouble
from bot.report.text import markdown
from bot.store.inbox import Arrival, Item

# A job's minutes cost money, so it waits at most this long for a retry or a rate limit.
PATIENCE_SECONDS = 90
# The name in deploy/baseline-bot-edits.yml. That workflow does nothing: its run tells of a pull request.
EDITS_WORKFLOW = "baseline-bot edits"


class _Outcome(Listener):
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.problems: list[str] = []
        parts = [os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID")]
        if all(parts):
            self.page = "{}/{}/actions/runs/{}".format(*parts)

    def reported(self, markdown: str) -> None:
        self.texts.append(markdown)

    def finished(self, item: Item, error: Exception | None) -> None:
        if error:
            permission = error.permission if isinstance(error, Refused) else None
            self.problems.append(trouble.refusal(str(error), permission))


def handle_event() -> int:
    """Handles the job's event, writes the step's summary, and returns the exit code."""
    name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
    if not (name and path):
        raise Problem(
            "this runs inside a GitHub Actions job, which sets GITHUB_EVENT_NAME and GITHUB_EVENT_PATH"
        )
    logs.configure(as_json=False)
    outcome, settings = _Outcome(), read_settings()
    outcome.history_file = settings.history_file
    with temporary_bot(settings, outcome) as bot:
        try:
            _work_off(bot, name, Path(path), outcome)
        except GitHubError as error:
            outcome.problems.append(str(error))
    problems = [logs.redacted(" ".join(problem.split())) for problem in outcome.problems]
    for problem in problems:
        output.annotate("error", problem)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        texts = [*(f"🚫 {markdown.code(problem, 400)}" for problem in problems), *outcome.texts]
        with naming(summary), Path(summary).open("a", encoding="utf-8") as file:
            file.writelines(f"{text}\n\n" for text in dict.fromkeys(texts))
    return int(bool(problems))


def _work_off(bot: Bot, name: str, path: Path, outcome: _Outcome) -> None:
    try:
        event = _event(bot, name, json.loads(path.read_bytes()))
    except (BadPayload, ValueError) as error:
        raise Problem(f"{path}: {error}") from None
    if event is None or isinstance(event, Chore):
        print(f"This {name} event asks nothing of the bot.")
        return
    accept(bot.store, [Arrival(f"{name} {each.key}", each) for each in _relayed(bot, event)])
    if not drain(bot, PATIENCE_SECONDS):
        outcome.problems.append("GitHub is unavailable or its rate limit is reached; run this job again")
    known = bot.store.repositories.get(event.repo.key)
    if known and known.config is None:
        # A server leaves such a repository alone, but whoever added this job expects a report.
        output.annotate(
            "warning", f"{event.repo.default_branch} has no {CONFIG_PATH}; `baseline-bot init` writes one"
        )
    elif known and isinstance(event, RunMoved):
        # The workflow's name is in both the config and the bot's own workflow file, and the two can differ.
        setup = setup_of(known.config)
        if isinstance(setup, Config) and not (
            setup.watches(event.workflow) or event.workflow == EDITS_WORKFLOW
        ):
            output.annotate(
                "warning", f"`workflows` in {CONFIG_PATH} does not name '{markdown.one_line(event.workflow)}'"
            )


def _relayed(bot: Bot, event: Event) -> list[Event]:
    """The event itself, or for a run of `EDITS_WORKFLOW` a look at each open pull request of its branch."""
    if not (isinstance(event, RunMoved) and event.run and event.workflow == EDITS_WORKFLOW):
        return [event]
    edited = pulls.from_branch(bot.on(event.repo).repo, event.run.head_repo, event.run.branch)
    return [Look(repo=event.repo, number=pull.number) for pull in edited]


def _event(bot: Bot, name: str, payload: Any) -> Event | None:
    if not isinstance(payload, dict):
        raise BadPayload(f"this is not GitHub's payload for a {name} event")
    if name not in ("schedule", "workflow_dispatch"):
        return parse_event("pull_request" if name == "pull_request_target" else name, payload)
    number = str((payload.get("inputs") or {}).get("pr") or "").strip().removeprefix("#")
    if number and not number.isdecimal():
        raise Problem(f"the input `pr` should be a pull request's number, not '{number}'")
    address = _address(bot)
    if number and pulls.get(bot.on(address).repo, int(number)) is None:
        raise Problem(f"{address.name} has no pull request {number}")
    return Look(repo=address, number=int(number)) if number else SweepDue(repo=address)


def _address(bot: Bot) -> Address:
    """The job's repository, from the environment, since a schedule's payload does not describe it."""
    if not os.environ.get("GITHUB_REPOSITORY"):
        raise Problem("GITHUB_REPOSITORY is not set")
    return address_of(bot.login, os.environ["GITHUB_REPOSITORY"])
