"""The connection, and the little that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.resources import files
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, Executable, Row, Table, create_engine, event, make_url, text
from sqlalchemy.dialects import postgresql, sqlite

MIGRATION_LOCK = 0x62626F74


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
            max_overflow=24,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args={"timeout": 30} if self.is_sqlite else {"connect_timeout": 5},
        )
        # SQLite's writers starve each other; a lock makes them queue.
        self._turn: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self.engine, "connect", _use_write_ahead_log)

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(files("bot.store") / "migrations").replace("%", "%%"))
        with self.transaction() as connection:
            # Replicas start together, and a migration that is killed must leave nothing half done.
            lock = "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
            connection.execute(text(lock))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._turn, self.engine.begin() as connection:
            yield connection

    def read(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        with self.engine.connect() as connection:
            return connection.execute(query).all()

    def write(self, statement: Executable, rows: Sequence[Mapping[str, Any]] | None = None) -> None:
        with self.transaction() as connection:
            connection.execute(statement, rows)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def upsert(self, table: Table, keep: Sequence[str] = ()) -> Executable:
        """An insert that replaces an existing row's columns, apart from those in `keep`."""
        insert = self.insert(table)
        replaced = {
            c.name: insert.excluded[c.name] for c in table.c if not c.primary_key and c.name not in keep
        }
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=replaced)


def _use_write_ahead_log(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
