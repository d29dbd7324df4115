"""Named locks between processes. The OS or the database frees a dead process's locks."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, NullPool, create_engine, text
from sqlalchemy.exc import SQLAlchemyError

from bot.store.database import POSTGRES_PATIENCE, SILENCE_SECONDS, Database

# Names share this many files, so that the folder does not grow. Two that collide merely take turns.
LOCK_FILES = 4096


@dataclass(frozen=True)
class Lock:
    is_held: Callable[[], bool]  # A lock that was lost never comes back.
    release: Callable[[], None]


def _number(name: str) -> int:
    """A lock's number. Do not change it: replicas of different versions must agree on it."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


class FileLocks:
    def __init__(self, database: Database) -> None:
        self._folder = Path(f"{database.url.database}.locks")
        self._folder.mkdir(exist_ok=True)

    def take(self, name: str, *, lasting: bool = False) -> Lock | None:
        """Takes a lock, or returns None if it is held. A `lasting` lock shares its file with no other."""
        file = name if lasting else str(_number(name) % LOCK_FILES)
        lock = FileLock(self._folder / file, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return Lock(lambda: lock.is_locked, lock.release)

    def close(self) -> None:
        pass


class SessionLocks:
    """PostgreSQL's advisory locks, all on one connection, which must be used every few seconds."""

    def __init__(self, database: Database) -> None:
        self._engine = create_engine(
            database.url, poolclass=NullPool, isolation_level="AUTOCOMMIT", connect_args=POSTGRES_PATIENCE
        )
        self._turn = threading.RLock()
        self._session: Connection | None = None
        self._held: set[str] = set()  # A session may take its own lock twice; our threads may not.

    def take(self, name: str, *, lasting: bool = False) -> Lock | None:
        with self._turn:
            if self._session is None:
                self._session = self._engine.connect()
                self._ask(f"set_config('idle_session_timeout', '{SILENCE_SECONDS}s', false)")
            session = self._session
            if name in self._held or not self._ask(f"pg_try_advisory_lock({_number(name)})"):
                return None
            self._held.add(name)

        def is_held() -> bool:
            with self._turn, suppress(SQLAlchemyError):
                return self._session is session and self._ask("true")
            return False

        def release() -> None:
            with self._turn, suppress(SQLAlchemyError):
                if self._session is session:
                    self._held.discard(name)
                    self._ask(f"pg_advisory_unlock({_number(name)})")

        return Lock(is_held, release)

    def _ask(self, expression: str) -> bool:
        assert self._session is not None
        try:
            return bool(self._session.scalar(text(f"SELECT {expression}")))
        except SQLAlchemyError:
            self.close()
            raise

    def close(self) -> None:
        with self._turn, suppress(SQLAlchemyError):
            session, self._session, self._held = self._session, None, set()
            if session:
                session.close()


def locks_on(database: Database) -> FileLocks | SessionLocks:
    return FileLocks(database) if database.is_sqlite else SessionLocks(database)
