"""A server that starts in a fraction of a second, for tests. Benchmarks time and weigh the plain one."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

from bot.entry.cli.main import main
from tests.support.server import Server

# Imports are most of a start. One idle process does them once, and each server is a fork of it.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "bot.entry.server.serve"])


def _run(arguments: list[str], env: dict[str, str], log: Path) -> None:
    with log.open("ab") as file:
        for output in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), output.fileno())
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    main()


class _Fork(_FORKS.Process):
    """With the methods of `subprocess.Popen` that tests use."""

    def poll(self) -> int | None:
        return self.exitcode

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def wait(self, timeout: float | None = None) -> int:
        self.join(timeout)
        if self.exitcode is None:
            raise subprocess.TimeoutExpired("baseline-bot serve", timeout)
        return self.exitcode


class ForkedServer(Server):
    def spawn(self) -> None:
        self.process = _Fork(target=_run, args=(self._arguments, self.env, self._log))
        self.process.start()
