"""The connection, and the little that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from importlib.resources import files
from typing import Any

from sqlalchemy import URL, Connection, Executable, Row, Table, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from tenacity import Retrying, retry_if_exception_message, stop_after_delay, wait_random

from bot.store.schema import metadata

MIGRATION_LOCK = 0x62626F74
# A process that is frozen, or loses its network, loses its locks after this long.
SILENCE_SECONDS = 30
# Without these, a query to a host that has vanished waits for a quarter of an hour or more.
POSTGRES_PATIENCE = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}

# Temporary errors, which are worth a retry.
AWAY = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


class TooNew(Exception):
    """The database has been migrated by a later version."""


def url_of(setting: str) -> URL:
    url = make_url(setting)
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


class Database:
    def __init__(self, url: str) -> None:
        self.url = url_of(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            self.url,
            pool_size=8,
            max_overflow=16,  # Three replicas fit PostgreSQL's default of 100 connections.
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args={"timeout": 30} if self.is_sqlite else POSTGRES_PATIENCE,
        )
        # SQLite's writers starve each other; a lock makes them queue.
        self._turn: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        event.listen(self.engine, "connect", _use_write_ahead_log if self.is_sqlite else _end_silent_holds)

    def create_temporary(self) -> None:
        """Makes the tables of a new SQLite file that dies with the process. No write waits for the disk."""
        event.listen(
            self.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF")
        )
        with self.transaction() as connection:
            metadata.create_all(connection, checkfirst=False)

    def migrate(self) -> None:
        # Slow to import, and only a server needs them.
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(files("bot.store") / "migrations").replace("%", "%%"))
        with self.transaction() as connection:
            # Replicas start together, and a migration that is killed must leave nothing half done.
            lock = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
            connection.execute(text(lock))
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise TooNew(str(error)) from None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._turn, self.engine.begin() as connection:
            yield connection

    def read(self, query: Executable, **values: object) -> Sequence[Row[*tuple[Any, ...]]]:
        with self.engine.connect() as connection:
            return connection.execute(query, values).all()

    def write(self, statement: Executable, rows: Sequence[Mapping[str, Any]] | None = None) -> None:
        with self.transaction() as connection:
            connection.execute(statement, rows)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def upsert(self, table: Table, keep: Sequence[str] = ()) -> Executable:
        """An insert that replaces an existing row's columns, apart from those in `keep`."""
        return _upsert(sqlite.insert if self.is_sqlite else postgresql.insert, table, tuple(keep))


# To build a statement takes longer than to run it. So the frequent ones are built only once.
@cache
def _upsert(dialect: Callable[[Table], Any], table: Table, keep: tuple[str, ...]) -> Executable:
    insert = dialect(table)
    replaced = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key and c.name not in keep}
    upsert: Executable = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=replaced)
    return upsert


def _use_write_ahead_log(connection: sqlite3.Connection, _record: object) -> None:
    # SQLite does not wait for its lock here, and two processes may meet on a new file.
    Retrying(
        retry=retry_if_exception_message(match="database is locked"),
        wait=wait_random(max=0.05),
        stop=stop_after_delay(30),
        reraise=True,
    )(connection.execute, "PRAGMA journal_mode=WAL")


def _end_silent_holds(connection: Any, _record: object) -> None:
    """Makes PostgreSQL end a frozen replica's transaction, whose row locks would block the others."""
    connection.execute(f"SET idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'")
    connection.commit()
