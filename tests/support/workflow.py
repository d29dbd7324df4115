"""Conversations without a server: each event is an Actions job that starts with nothing stored."""

from pathlib import Path

from ruamel.yaml import YAML

from bot.flows.context import Bot
from bot.flows.queue.intake import accept, drain
from bot.github.downloads import Storage
from bot.github.login import TokenLogin
from bot.github.transport import Transport
from bot.github.webhooks import parse_event
from bot.sandbox import Delivery
from bot.store.inbox import Arrival
from tests.support.world import World

ROOT = Path(__file__).parents[2]
WORKFLOW = YAML(typ="safe").load(ROOT / "deploy/baseline-bot.yml")


class WorkflowWorld(World):
    """It leaves out deploy/baseline-bot-edits.yml, whose path filter few conversations would pass."""

    def settle(self, patience: float = 90) -> None:
        """Runs a job for each event. Of those that wait in one concurrency group, only the newest runs."""
        while deliveries := self.hub.take_deliveries():
            waiting = {_group(each): each for each in deliveries if self._starts_a_job(each)}
            for delivery in waiting.values():
                self._run_job(delivery, patience)

    def _starts_a_job(self, delivery: Delivery) -> bool:
        payload, types = delivery.payload, WORKFLOW["on"].get(delivery.event, {}).get("types", ())
        if payload.get("action") not in types or not delivery.starts_workflows:
            return False
        if run := payload.get("workflow_run"):
            is_news = payload["action"] != "in_progress" or run["run_attempt"] > 1
            return is_news and (run["event"] == "pull_request" or run["head_branch"] != "main")
        return not payload.get("pull_request", {}).get("merged")

    def _run_job(self, delivery: Delivery, patience: float) -> None:
        repo = self.hub.repos[delivery.payload["repository"]["full_name"]]
        permissions = {name.replace("-", "_"): level for name, level in WORKFLOW["permissions"].items()}
        login = TokenLogin(Transport(self.hub.api_url), self.hub.actions_token(repo, **permissions))
        self.bot.close()
        self._database.empty()
        self.bot = Bot(login, self._database.store, Storage(["127.0.0.1"]))
        if event := parse_event(delivery.event, delivery.payload):
            accept(self.bot.store, [Arrival(delivery.guid, event)])
            drain(self.bot, patience, self.wait)


def _group(delivery: Delivery) -> str:
    return delivery.payload.get("workflow_run", {}).get("head_branch") or delivery.guid
