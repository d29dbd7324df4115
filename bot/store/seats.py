"""Numbered seats, one for each live process. The system, not a clock, frees a dead process's seat."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout
from sqlalchemy import NullPool, create_engine, text
from sqlalchemy.exc import SQLAlchemyError

from bot.store.database import Database

LOCK_SPACE = 0x73656174
# A process that is frozen, or cut off without a goodbye, loses its seat after this long.
SILENCE_SECONDS = 30


@dataclass(frozen=True)
class Seat:
    number: int
    is_held: Callable[[], bool]  # Asking also tells PostgreSQL that the holder is alive.
    release: Callable[[], None]


def take_seat(database: Database, number: int) -> Seat | None:
    """None if another process has it."""
    return _lock_file(database, number) if database.is_sqlite else _lock_session(database, number)


def _lock_file(database: Database, number: int) -> Seat | None:
    lock = FileLock(f"{database.url.database}.{number}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return Seat(number, lambda: lock.is_locked, lock.release)


def _lock_session(database: Database, number: int) -> Seat | None:
    patience = {"connect_timeout": 5, "tcp_user_timeout": 10_000}
    engine = create_engine(
        database.url, poolclass=NullPool, isolation_level="AUTOCOMMIT", connect_args=patience
    )
    connection = engine.connect()

    def is_held() -> bool:
        try:
            return not connection.invalidated and bool(connection.scalar(text("SELECT true")))
        except SQLAlchemyError:
            return False

    def release() -> None:
        with suppress(SQLAlchemyError):
            connection.close()

    connection.execute(text(f"SET idle_session_timeout = '{SILENCE_SECONDS}s'"))
    if connection.scalar(
        text("SELECT pg_try_advisory_lock(:space, :seat)"), {"space": LOCK_SPACE, "seat": number}
    ):
        return Seat(number, is_held, release)
    release()
    return None
