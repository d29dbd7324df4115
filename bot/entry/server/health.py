"""The test behind `/healthz`: writes to the database, to show that work can be stored."""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor

from sqlalchemy.exc import SQLAlchemyError

from bot.store.inbox import Inbox

# Under the time that nginx and the image's health check wait for an answer.
PATIENCE_SECONDS = 3.5
# Anyone may ask for /healthz, so one write answers all who ask within this time.
SHARED_SECONDS = 1.0


class WriteProbe:
    def __init__(self, inbox: Inbox, replica: str) -> None:
        self._inbox, self._replica = inbox, replica
        # A thread of its own: it must answer while the others wait for the database.
        self._thread = ThreadPoolExecutor(1, "health")
        self._probe: Future[float | None] | None = None
        self._begun_at = 0.0

    async def backlog_age(self) -> float | None:
        """For how long the oldest event has been due. None if the write failed, or is taking too long."""
        if self._probe is None or (self._probe.done() and time.monotonic() > self._begun_at + SHARED_SECONDS):
            self._probe, self._begun_at = self._thread.submit(self._write_and_read), time.monotonic()
        done, _ = await asyncio.wait([asyncio.wrap_future(self._probe)], timeout=PATIENCE_SECONDS)
        return done.pop().result() if done else None

    def _write_and_read(self) -> float | None:
        try:
            # A row for each replica, or one that froze while writing would hold up the others.
            self._inbox.note(f"health of {self._replica}")
            return self._inbox.backlog()[1]
        except SQLAlchemyError:
            return None
