"""What the flows work with: one `Bot` for the process, a `Context` or `Project` for each piece of work."""

import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, TypeVar

from cachetools import TTLCache

from bot.core.ci.validity import settings_digest
from bot.core.config.feeds import Feed, feeds_of
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.events import Address, Look
from bot.core.update.rewrite import FileUpdate
from bot.flows.shares import Share, Shares
from bot.github.downloads import Storage
from bot.github.files import Blobs
from bot.github.login import Login
from bot.github.repo import Repo
from bot.store.inbox import Item
from bot.store.store import Store

Value = TypeVar("Value")

MEMO_ENTRIES = 3_000
MEMO_SECONDS = 3 * 3600


class Listener:
    """What an entry point may want to show or count."""

    page = ""  # Where a browser shows what is reported, if there is such a place.

    def downloaded(self, done: int, total: int) -> None:
        pass

    def reported(self, markdown: str) -> None:
        pass

    def finished(self, item: Item, error: Exception | None) -> None:
        pass


class Memo:
    """GitHub's answers that do not change, or hardly."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._values: TTLCache[Hashable, Any] = TTLCache(MEMO_ENTRIES, MEMO_SECONDS, clock)
        self._lock = threading.Lock()

    def get(self, key: Hashable, ask: Callable[[], Value], keep: Callable[[Value], bool]) -> Value:
        with self._lock:
            known: tuple[Value] | None = self._values.get(key)
        if known:
            return known[0]
        value = ask()
        if keep(value):
            with self._lock:
                self._values[key] = (value,)
        return value


@dataclass
class Bot:
    login: Login
    store: Store
    storage: Storage
    listener: Listener = field(default_factory=Listener)
    stays_up: bool = False  # A server sees later events; a single job does not.
    batch_seconds: float = 0.0
    follows_stacks: bool = True  # False in a workflow that starts no job when a stack changes.

    def __post_init__(self) -> None:
        self.blobs = Blobs()
        self.memo = Memo(self.store.clock)
        self.shares = Shares()

    def on(self, address: Address, before_write: Callable[[], None] = lambda: None) -> "Context":
        client = self.login.client(address.name, address.installation)
        return Context(self, Repo(client, address, before_write), self.memo)

    def close(self) -> None:
        self.shares.close()
        self.store.close()


@dataclass(frozen=True)
class Context:
    bot: Bot
    repo: Repo
    memo: Memo
    is_last_try: bool = field(default=False, kw_only=True)

    @property
    def store(self) -> Store:
        return self.bot.store

    @property
    def user(self) -> str:
        return self.bot.login.user

    @property
    def default_branch(self) -> str:
        return self.repo.address.default_branch

    @cached_property
    def share(self) -> Share:
        """The threads of this repository's installation."""
        return self.bot.shares.of(self.repo.address.installation)

    def remember(
        self, key: Hashable, ask: Callable[[], Value], keep: Callable[[Value], bool] = lambda value: True
    ) -> Value:
        return self.memo.get((self.repo.key, self.repo.name, key), ask, keep)

    def meanwhile(self, ask: Callable[[], Value]) -> Future[Value]:
        """Starts a read whose answer is needed later. It must not call this in turn."""
        return self.share.reads.submit(ask)

    def under(self, config: Config) -> "Project":
        return Project(self.bot, self.repo, self.memo, config, is_last_try=self.is_last_try)


@dataclass(frozen=True)
class Project(Context):
    """A repository whose config is valid."""

    config: Config
    afresh: bool = False  # Look again for results that were missing.
    runs_with_news: frozenset[int] = frozenset()  # Set if only the ends of their jobs prompted this work.

    def refreshed(self) -> "Project":
        """The same project, with nothing remembered of GitHub's answers or of missing results."""
        return replace(self, memo=Memo(self.store.clock), afresh=True)

    def for_look(self, event: Look) -> "Project":
        """The same project, for this look."""
        if event.afresh:
            return self.refreshed()
        is_of_jobs = event.can_wait and not event.is_reminder
        return replace(self, runs_with_news=frozenset(run.id for run in event.runs if is_of_jobs))

    @cached_property
    def settings_digest(self) -> str:
        return settings_digest(self.config)

    @cached_property
    def feeds(self) -> Callable[[str], list[Feed]]:
        return cache(lambda job_name: feeds_of(self.config, job_name))

    def writable(self, edits: Mapping[str, FileUpdate]) -> dict[str, str]:
        """The last gate before any commit: nothing but baselines and the flaky file gets through."""
        if stray := [path for path in edits if not self.config.is_writable(path)]:
            raise BadInput(stray[0], "is not a file that the config names, so the bot does not write it")
        return {path: edit.new for path, edit in edits.items()}
