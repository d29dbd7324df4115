"""What the flows work with: one `Bot` for the process, a `Context` or `Project` for each piece of work."""

import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.core.ci.validity import settings_digest
from bot.core.config.feeds import Feed, feeds_of
from bot.core.config.project import Config
from bot.core.errors import BadInput
from bot.core.events import Address, Look
from bot.core.update.rewrite import FileUpdate
from bot.flows.installs import JOB, Install
from bot.flows.shares import Share, Shares
from bot.github.downloads import Storage
from bot.github.files import Blobs
from bot.github.login import Login
from bot.github.repo import Repo
from bot.store.inbox import Item
from bot.store.store import Store

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")

MEMO_ENTRIES = 3_000
MEMO_SECONDS = 3 * 3600


class Listener:
    """Callbacks that let an entry point show progress or count outcomes."""

    page = ""  # The URL of a page that shows the reported text, if there is one.
    history_file: Path | None = None  # Where a sweep writes the history page, which `page` then offers.

    def downloaded(self, done: int, total: int) -> None:
        """Called each time one more job's results have been downloaded."""

    def reported(self, markdown: str) -> None:
        """Called with the text of each report, reply or sweep summary."""

    def finished(self, item: Item, error: Exception | None) -> None:
        """Called when an event has been handled, or has failed for good."""


class Memo:
    """An in-memory cache of GitHub's answers that never or rarely change."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._values: TTLCache[Hashable, Any] = TTLCache(MEMO_ENTRIES, MEMO_SECONDS, clock)
        self._asking: WeakValueDictionary[Hashable, threading.RLock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable, ask: Callable[[], Value], keep: Callable[[Value], bool]) -> Value:
        """The cached value, or else the result of `ask`, which is cached if `keep` accepts it."""
        with self._lock:
            turn = self._asking.setdefault(key, threading.RLock())
        # Threads that want the same answer wait for one request.
        with turn:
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
    """What all work in one process shares: the login, the store, caches and threads."""

    login: Login
    store: Store
    storage: Storage
    listener: Listener = field(default_factory=Listener)
    install: Install = JOB

    def __post_init__(self) -> None:
        self.blobs = Blobs()
        self.memo = Memo(self.store.clock)
        self.shares = Shares()

    def on(self, address: Address, before_write: Callable[[], None] = lambda: None) -> "Context":
        """A context for one repository. `before_write` is called before each write to GitHub."""
        client = self.login.client(address.name, address.installation)
        return Context(self, Repo(client, address, before_write), self.memo, since=self.store.clock())

    def close(self) -> None:
        """Stops the threads and closes the store."""
        self.shares.close()
        self.store.close()


@dataclass(frozen=True)
class Context:
    """One piece of work on one repository, whose config may be missing or invalid."""

    bot: Bot
    repo: Repo
    memo: Memo
    since: float = field(kw_only=True)  # When its event came. What was read before that may be out of date.
    is_last_try: bool = field(default=False, kw_only=True)

    @property
    def store(self) -> Store:
        return self.bot.store

    @property
    def install(self) -> Install:
        return self.bot.install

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
        """Like `Memo.get`, with the key limited to this repository."""
        return self.memo.get((self.repo.key, self.repo.name, key), ask, keep)

    def lately(self, key: Hashable, ask: Callable[[], Value]) -> Value:
        """Like `remember`, for what can change: only the work that one event causes shares the answer."""
        return self.remember((key, self.since), ask)

    def meanwhile(self, ask: Callable[[], Value]) -> Future[Value]:
        """Runs `ask` in another thread. `ask` must not call this method, or the threads could deadlock."""
        return self.share.reads.submit(ask)

    def compute(
        self, step: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        """Runs a pure step that a large input makes long, in this installation's turn. It must do no I/O."""
        return self.share.compute(lambda: step(*args, **kwargs))

    def under(self, config: Config) -> "Project":
        """This context together with a valid config."""
        return Project(self.bot, self.repo, self.memo, config, since=self.since, is_last_try=self.is_last_try)


@dataclass(frozen=True)
class Project(Context):
    """A repository whose config is valid."""

    config: Config
    afresh: bool = False  # Look again for results that were missing.
    runs_with_news: frozenset[int] = frozenset()  # Empty if another event started this work.

    def refreshed(self) -> "Project":
        """The same project, with nothing remembered of GitHub's answers or of missing results."""
        return replace(self, memo=Memo(self.store.clock), afresh=True)

    def for_look(self, event: Look) -> "Project":
        """This project, set up for the event: what must be read again depends on what caused it."""
        if event.afresh:
            return self.refreshed()
        is_of_jobs = event.can_wait and not event.is_reminder
        return replace(self, runs_with_news=frozenset(run.id for run in event.runs if is_of_jobs))

    @cached_property
    def settings_digest(self) -> str:
        """A hash of the settings that results are read with. It is part of cache keys."""
        return settings_digest(self.config)

    @cached_property
    def feeds(self) -> Callable[[str], list[Feed]]:
        """A cached function from a job's name to the baselines that the job feeds."""
        return cache(lambda job_name: feeds_of(self.config, job_name))

    def writable(self, edits: Mapping[str, FileUpdate]) -> dict[str, str]:
        """The new texts to commit, by path. Raises `BadInput` unless all are baselines or the flaky file."""
        if stray := [path for path in edits if not self.config.is_writable(path)]:
            raise BadInput(stray[0], "is not a file that the config names, so the bot does not write it")
        return {path: edit.new for path, edit in edits.items()}
