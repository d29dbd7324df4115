"""Conversations with the stand-in: the real bot over HTTP, worked off in this thread as `handle` does."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sqlalchemy.event import listen

from bot.flows.context import Bot
from bot.flows.installs import SERVER
from bot.flows.queue.intake import accept, drain
from bot.github.downloads import Storage
from bot.github.login import AppLogin
from bot.github.transport import Transport
from bot.github.webhooks import parse_event
from bot.report.pull.comment import MARKER
from bot.sandbox import Delivery, Hub, Issue, Pull, Repo, Run
from bot.store.inbox import Arrival
from bot.store.schema import metadata
from bot.store.store import Store

CONFIG_PATH = ".github/baseline-bot.yml"
FLAKY_PATH = ".github/baseline-flaky.yml"
# Most conversations are about one measurement. Those about repeats take this line out, or replace it.
NO_REPEATS = "repeat: {times: 0}\n"
CONFIG = (
    "version: 1\nworkflows: [benchmarks]\n"
    + NO_REPEATS
    + r"""benchmarks:
  - job: 'bench \((?P<platform>\w+), (?P<suite>\w+), (?P<shard>\d+)\)'
    artifact: 'results-{platform}-{suite}-{shard}'
    actual: '{suite}.csv'
    baseline: 'expected/{platform}/{suite}.csv'
    metrics:
      accuracy: {good: [pass]}
      graph_breaks: {better: lower}
"""
)
TWO_WORKFLOWS = CONFIG.replace("[benchmarks]", "[benchmarks, periodic]")
UPDATE = "@bot update-expected"
CUDA, ROCM = "expected/cuda/vision.csv", "expected/rocm/vision.csv"
MODELS = {"alexnet": "pass,0", "hf_T5": "pass,5", "resnet50": "pass,7", "vision_maskrcnn": "pass,30"}

Rows = Mapping[str, str | None]


def csv(changes: Rows | None = None, base: Rows = MODELS) -> str:
    """The usual models with these changes. None leaves a row out."""
    rows = {**base, **(changes or {})}
    return "name,accuracy,graph_breaks\n" + "".join(f"{k},{v}\n" for k, v in rows.items() if v is not None)


def job(
    run: Run, platform: str = "cuda", content: Rows | str | None = None, shard: int = 1, conclusion="success"
):
    """One finished job with its artifact. `content` is changes to the usual rows, or the file's text."""
    added = run.add_job(f"bench ({platform}, vision, {shard})")
    added.upload(
        f"results-{platform}-vision-{shard}",
        {"vision.csv": content if isinstance(content, str) else csv(content)},
    )
    added.finish(conclusion)
    return added


def bench(where: Pull | Repo, cuda: Rows | str | None = None, rocm: Rows | str | None = None) -> Run:
    """A whole run on a pull request's head, or on a repository's default branch."""
    return run_of(where, cuda=cuda, rocm=rocm)


def land(repo: Repo, files: Mapping[str, str | None] | None = None) -> str:
    return repo.commit("main", files or {"src/step.py": f"{repo.hub.next_id()}\n"})


def run_of(where: Pull | Repo, workflow: str = "benchmarks", **platforms: Rows | str | None) -> Run:
    """A whole run with only these platforms' jobs."""
    run = where.start_run(workflow)
    for platform, content in platforms.items():
        job(run, platform, content)
    run.finish()
    return run


def docs_only_run(repo: Repo) -> None:
    """The workflow runs, and an `if:` skips its benchmarks."""
    land(repo)
    run = repo.start_run("benchmarks")
    run.add_job("changes").finish()
    run.add_job("bench").finish("skipped")
    run.finish()


def bot_commits(pull: Pull) -> list:
    return [commit for commit in pull.repo.log(pull.head_sha) if commit.author.endswith("[bot]")]


def report(pull: Issue) -> str | None:
    own = [c.body for c in pull.comments if c.body.startswith(MARKER) and c.author.endswith("[bot]")]
    assert len(own) <= 1, "the bot has two reports"
    return own[0] if own else None


def replies(issue: Issue) -> list[str]:
    return [c.body.partition("\n")[2] for c in issue.comments if c.body.startswith("<!-- baseline-bot:reply")]


def rows(markdown: str | None) -> list[tuple[str, ...]]:
    """The labelled rows of every table, as plain words: ('FAIL', 'resnet50', 'cuda · vision', …)."""
    found = []
    for line in (markdown or "").splitlines():
        if re.match(r"\| \W+ (FAIL|IMPROVED|NEW|NO RESULT|CONFLICT|FLAKY|ON TRUNK|BELOW \S+) \|", line):
            plain = re.sub(r"\]\([^)]*\)|[\[`\u200b]|\*\*", "", line.replace("`<br>[", "` | ["))
            label, *cells = (cell.strip() for cell in plain.strip("|").split(" | "))
            found.append((label.partition(" ")[2].partition(" #")[0], *cells))
    return found


def verdicts(pull: Issue) -> list[tuple[str, str, str]]:
    """The report's rows as label, model and platform."""
    return [(label, model, place.partition(" · ")[0]) for label, model, place, *_ in rows(report(pull))]


class SharedStore:
    """One store for many tests. Migrating a database and compiling its queries took a fifth of their time."""

    def __init__(self, file: Path) -> None:
        self.clock = time.time
        self.store = Store(f"sqlite:///{file}", lambda: self.clock())
        engine = self.store.database.engine
        listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF"))
        engine.dispose()

    def empty(self) -> None:
        with self.store.database.transaction() as connection:
            for table in reversed(metadata.sorted_tables):
                connection.execute(table.delete())


class World:
    def __init__(self, hub: Hub, database: Path | str | SharedStore, batch_seconds: float = 0) -> None:
        self.hub, self._ahead, self._batch_seconds = hub, 0.0, batch_seconds
        self._database = f"sqlite:///{database}" if isinstance(database, Path) else database
        self.bot = self._start()

    def _start(self) -> Bot:
        login = AppLogin(Transport(self.hub.api_url), str(self.hub.app_id), self.hub.private_key)
        if isinstance(self._database, SharedStore):
            store, self._database.clock = self._database.store, self._now
        else:
            store = Store(self._database, self._now)
        return Bot(
            login, store, Storage(["127.0.0.1"]), install=replace(SERVER, batch_seconds=self._batch_seconds)
        )

    def _now(self) -> float:
        return time.time() + self._ahead

    def restart(self) -> None:
        """Loses what is in memory and keeps the database."""
        self.bot.close()
        self.bot = self._start()

    def wait(self, seconds: float) -> None:
        """Moves the bot's clock on. The stand-in has its own."""
        self._ahead += seconds

    def repo(
        self, files: Mapping[str, str | bytes | None] | None = None, name: str = "acme/kernels", **options
    ) -> Repo:
        """A repository with the usual config and a CUDA and a ROCm baseline. None leaves a file out."""
        chosen = {CONFIG_PATH: CONFIG, CUDA: csv(), ROCM: csv(), **(files or {})}
        return self.hub.create_repo(
            name, {p: text for p, text in chosen.items() if text is not None}, **options
        )

    def receive(self, deliveries: list[Delivery]) -> dict[str, str]:
        events = ((delivery.guid, parse_event(delivery.event, delivery.payload)) for delivery in deliveries)
        return accept(self.bot.store, [Arrival(guid, event) for guid, event in events if event])

    def settle(self, patience: float = 600) -> None:
        """Delivers every webhook and works until all is quiet. Waits between retries take no real time."""
        self.receive(self.hub.take_deliveries())
        drain(self.bot, patience, self.wait)
        while deliveries := self.hub.take_deliveries():
            self.receive(deliveries)
            drain(self.bot, patience, self.wait)

    def ask(self, issue: Issue, text: str, by: str = "maintainer") -> str:
        """Says something, and returns the one reply that it gets."""
        self.settle()
        before = len(replies(issue))
        issue.say(text, by)
        self.settle()
        (reply,) = replies(issue)[before:]
        return reply

    def requests_during(self, action) -> list:
        before = len(self.hub.requests)
        action()
        return self.hub.requests[before:]
