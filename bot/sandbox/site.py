"""What every object of the stand-in shares: one lock, one clock, one series of ids, and the listeners."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.sandbox.messages import Request

# GitHub's run, job and comment ids have outgrown 32 bits, and whatever stores them must cope.
FIRST_ID = 10_000_000_001


class Site:
    def __init__(self, latency: float, bandwidth: float | None, start: datetime | None) -> None:
        self.latency = latency  # seconds a request
        self.bandwidth = bandwidth  # bytes a second, for each connection
        self.api_url = self.storage_url = ""  # known once the servers listen
        # Whether a workflow can start when a re-run ends that a job's own token began. Reports differ.
        self.reruns_by_jobs_start_workflows = False
        self.requests: list[Request] = []
        self.repos: dict[str, Any] = {}  # by full name, in lower case
        self.listeners: list[Callable[..., None]] = []
        self.lock = threading.RLock()  # guards all state; never held while waiting
        self._now = (start or datetime.now(UTC) - timedelta(hours=1)).astimezone(UTC).replace(microsecond=0)
        self._ids = itertools.count(FIRST_ID)

    def now(self) -> datetime:
        return self._now

    def advance(self, delta: timedelta) -> None:
        with self.lock:
            self._now = (self._now + delta).replace(microsecond=0)

    @contextmanager
    def change(self) -> Iterator[datetime]:
        """Hold the lock for one change of state, and move the clock on by a second."""
        with self.lock:
            self._now += timedelta(seconds=1)
            yield self._now

    def next_id(self) -> int:
        return next(self._ids)

    def announce(self, subject: object, action: str, by: str, **fields: object) -> None:
        """Tell of a change. `webhooks.py` turns it into GitHub's event for that kind of subject."""
        for listener in self.listeners:
            listener(subject, action, by, **fields)
