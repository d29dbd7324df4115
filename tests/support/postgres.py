"""A fresh PostgreSQL database for each test, and a way to cut one test off from it."""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from sqlalchemy import NullPool, create_engine, make_url, text

from bot.store.database import url_of

VARIABLE = "BASELINE_BOT_TEST_POSTGRES"
NOT_SET = f"{VARIABLE} is not set to a PostgreSQL URL whose user may create databases"


@contextmanager
def fresh_database(admin_url: str) -> Iterator[str]:
    name = f"baseline_bot_{secrets.token_hex(6)}"
    admin = create_engine(url_of(admin_url), poolclass=NullPool, isolation_level="AUTOCOMMIT")
    with admin.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'"))
    try:
        yield make_url(admin_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with admin.connect() as connection:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))


@contextmanager
def database_or_skip() -> Iterator[str]:
    import pytest  # The benchmarks use this module without it.

    with fresh_database(os.environ.get(VARIABLE) or pytest.skip(NOT_SET)) as url:
        yield url


class Relay:
    """A loopback hop to the database, which other tests do not share."""

    def __init__(self, database_url: str) -> None:
        url = make_url(database_url)
        self._target = (url.host, url.port or 5432)
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.url = url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        self._lock = threading.Lock()
        self._open: list[socket.socket] = []
        self._is_cut = False
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.cut()
        _hang_up(self._listener)

    def cut(self) -> None:
        with self._lock:
            self._is_cut = True
            while self._open:
                _hang_up(self._open.pop())

    def mend(self) -> None:
        self._is_cut = False

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                with self._lock:
                    if self._is_cut:
                        _hang_up(near)
                        continue
                    far = socket.create_connection(self._target)
                    self._open += [near, far]
                    for ends in ((near, far), (far, near)):
                        ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(2**16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
