"""A real `baseline-bot serve` process in front of the stand-in. It needs no pytest."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Self

from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import NullPool, create_engine, text

from bot.sandbox import Hub
from bot.store.database import url_of

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 120


def until(condition: Callable[[], object], what: str, patience: float = PATIENCE_SECONDS):
    """The condition's first true value. The patience only ends a hang; it measures nothing."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.03)
    return value


def clean_env() -> dict[str, str]:
    """This process's environment, without what would change how the bot runs."""
    own = ("BASELINE_BOT_", "GITHUB_", "PYTHON")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)}


def reserve_port(host: str = "127.0.0.1", port: int = 0) -> socket.socket:
    """Bound but not listening: a server can still take the port, and no stranger is given it meanwhile."""
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind((host, port))
    return reserved


class Server:
    """Starts with its `with` block, or with `start`. The first one made gets the hub's webhooks."""

    def __init__(
        self,
        hub: Hub,
        database_url: str,
        env: Mapping[str, str] | None = None,
        python: str = sys.executable,
        address: tuple[str, int] = ("127.0.0.1", 0),
    ) -> None:
        self.hub, self._python = hub, python
        self.env = clean_env() | hub.app_env() | {"BASELINE_BOT_DATABASE_URL": database_url} | dict(env or {})
        self._reserved = reserve_port(*address)
        self.host, self.port = self._reserved.getsockname()
        self.url = f"http://{self.host}:{self.port}"
        self._arguments = ["serve", "--host", self.host, "--port", str(self.port)]
        self.webhook_url = f"{self.url}/webhook"
        hub.webhook_url = hub.webhook_url or self.webhook_url
        self._database = create_engine(url_of(database_url), poolclass=NullPool)
        self._folder = tempfile.TemporaryDirectory(prefix="baseline-bot-")
        self._log = Path(self._folder.name, "log")
        self._log.touch()
        self.process: subprocess.Popen | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        self.kill()
        self._reserved.close()
        self._folder.cleanup()

    # The process

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def spawn(self) -> None:
        """Starts it without waiting for it."""
        command = [self._python, "-m", "bot", *self._arguments]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self.env, cwd=ROOT, stdout=log, stderr=log)

    def start(self) -> None:
        self.spawn()
        self.wait_until_up()

    def wait_until_up(self) -> None:
        def is_up() -> bool:
            if not self.is_running:
                raise RuntimeError(f"the server ended:\n{self.output}")
            try:
                return self.request("GET", "/healthz")[0] == 200
            except (OSError, HTTPException):
                return False

        until(is_up, "the server to start")

    def stop(self) -> int:
        """SIGTERM. Returns the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self) -> None:
        """Kills it first, if it still runs. The port and the log stay."""
        self.kill()
        self.start()

    # What it shows

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        with closing(HTTPConnection(self.host, self.port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, path, body, dict(headers or {}))
            response = connection.getresponse()
            return response.status, response.read().decode()

    @property
    def output(self) -> str:
        return self._log.read_text()

    def logs(self) -> list[dict]:
        return [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]

    def metrics(self) -> dict[str, float]:
        """By name and labels, as in `baseline_bot_events_total{outcome=accepted}`."""
        found = {}
        for family in text_string_to_metric_families(self.request("GET", "/metrics")[1]):
            for sample in family.samples:
                labels = ",".join(f"{name}={value}" for name, value in sorted(sample.labels.items()))
                found[sample.name + (f"{{{labels}}}" if labels else "")] = sample.value
        return found

    def query(self, sql: str) -> list[tuple]:
        with self._database.connect() as connection:
            return [tuple(row) for row in connection.execute(text(sql))]

    def pending(self) -> int:
        """Events that are not yet handled, batched ones too. A command that waits for runs is not one."""
        return self.query("SELECT count(*) FROM inbox WHERE state = 'pending'")[0][0]

    def settle(self, patience: float = PATIENCE_SECONDS) -> None:
        """Sends the hub's webhooks until none is left and nothing is pending.

        Batched looks are waited for as well: set BASELINE_BOT_BATCH_SECONDS=0 where that would be long.
        """

        def is_quiet() -> bool:
            self.hub.flush()
            return not self.pending() and not self.hub.flush()

        until(is_quiet, "the inbox to empty", patience)
