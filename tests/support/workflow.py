"""Conversations without a server: each event is an Actions job that starts with nothing stored."""

from pathlib import Path

from ruamel.yaml import YAML

from bot.flows.context import Bot
from bot.flows.queue.intake import accept, drain
from bot.github.downloads import Storage
from bot.github.login import JOB_USER, TokenLogin
from bot.github.transport import Transport
from bot.github.webhooks import parse_event
from bot.sandbox import Delivery, Hub
from bot.store.inbox import Arrival
from tests.support.world import SharedStore, World

ROOT = Path(__file__).parents[2]
WORKFLOW = YAML(typ="safe").load(ROOT / "deploy/baseline-bot.yml")
FIRST_RELEASE = YAML(typ="safe").load(ROOT / "tests/deploy/rehearsals/baseline-bot-0.1.0.yml")


class WorkflowWorld(World):
    """It leaves out `pull_request_target`, whose path filter few conversations would pass."""

    def __init__(self, hub: Hub, store: SharedStore, workflow: dict = WORKFLOW) -> None:
        super().__init__(hub, store)
        self._workflow = workflow

    def settle(self, patience: float = 90) -> None:
        """Runs a job for each event. Of those that wait in one concurrency group, only the newest runs."""
        while deliveries := self.hub.take_deliveries():
            waiting = {_group(each): each for each in deliveries if self._starts_a_job(each)}
            for delivery in waiting.values():
                self._run_job(delivery, patience)

    def _starts_a_job(self, delivery: Delivery) -> bool:
        payload, types = delivery.payload, self._workflow["on"].get(delivery.event, {}).get("types", ())
        if payload.get("action") not in types or payload["sender"]["login"] == JOB_USER:
            return False
        if run := payload.get("workflow_run"):
            is_news = payload["action"] != "in_progress" or run["run_attempt"] > 1
            return is_news and (run["event"] == "pull_request" or run["head_branch"] != "main")
        return not payload.get("pull_request", {}).get("merged")

    def _run_job(self, delivery: Delivery, patience: float) -> None:
        repo = self.hub.repos[delivery.payload["repository"]["full_name"]]
        permissions = {name.replace("-", "_"): level for name, level in self._workflow["permissions"].items()}
        login = TokenLogin(Transport(self.hub.api_url), self.hub.actions_token(repo, **permissions))
        self.bot.close()
        self._database.empty()
        stacks = self._workflow["jobs"]["handle"]["steps"][-1].get("with", {}).get("stacks", False)
        self.bot = Bot(login, self._database.store, Storage(["127.0.0.1"]), follows_stacks=stacks)
        if event := parse_event(delivery.event, delivery.payload):
            accept(self.bot.store, [Arrival(delivery.guid, event)])
            drain(self.bot, patience, self.wait)


def _group(delivery: Delivery) -> str:
    return delivery.payload.get("workflow_run", {}).get("head_branch") or delivery.guid
