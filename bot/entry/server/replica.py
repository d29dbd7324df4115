"""This process among the others: its name, its right to work on a key, and taking over from the dead."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog
from dbos import DBOS

from bot.github.errors import Unavailable
from bot.store.database import SILENCE_SECONDS, Database
from bot.store.locks import Lock, locks_on

HEARTBEAT_SECONDS = 1.0
# As long as GitHub works on a request: a dead replica's last write has landed by then, or never will.
GRACE_SECONDS = 10.0

log = structlog.get_logger()


class Busy(Exception):
    """Someone else is working on the key."""


class Replica:
    """It takes the lowest free seat, so a lone server that is restarted finds its own work at once.

    The queue gives a key to one worker at a time, but cannot stop one that it has written off. So a
    worker also holds the key's lock, and work whose lock nobody holds is stranded, whoever began it.
    """

    def __init__(self, database: Database, after_outage: Callable[[], None]) -> None:
        self._locks, self._after_outage = locks_on(database), after_outage
        self._seat: Lock | None = None
        for number in itertools.count():
            self.name = f"replica-{number}"
            if seat := self._locks.take(self.name, lasting=True):
                self._seat = seat
                break
        self._in_touch_at = time.monotonic()
        self._was_away = False
        self._unheld_since: dict[str, float] = {}
        self.leaving = threading.Event()  # It finishes its own work, and takes over no more.
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[task], daemon=True)
            for task in (self._keep_in_touch, self._take_over)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(5)
        if self._seat:
            self._seat.release()
        self._locks.close()

    @property
    def is_in_touch(self) -> bool:
        return time.monotonic() - self._in_touch_at < SILENCE_SECONDS / 2

    @contextmanager
    def holding(self, key: str) -> Iterator[Callable[[], None]]:
        """Gives the guard to call before each write to GitHub."""
        lock = self._locks.take(key)
        if lock is None:
            raise Busy

        def guard() -> None:
            if self._stopping.is_set() or not lock.is_held():
                raise Unavailable("this replica lost touch with the database")

        try:
            yield guard
        finally:
            lock.release()

    def _repeat(self, task: Callable[[], None]) -> None:
        while not self._stopping.wait(HEARTBEAT_SECONDS):
            try:
                task()
            except Exception as error:
                # With the database every lock was away, and the living need time to take theirs again.
                self._unheld_since = {}
                log.warning("the database is away", error=str(error).partition("\n")[0])

    def _keep_in_touch(self) -> None:
        if self._seat and not self._seat.is_held():
            self._seat, self._was_away = None, True
        # A newcomer may have the seat by now. Sharing a name does no harm, so this only keeps trying.
        self._seat = self._seat or self._locks.take(self.name, lasting=True)
        self._in_touch_at = time.monotonic()
        if self._was_away:
            self._after_outage()
            self._was_away = False

    def _take_over(self) -> None:
        if self.leaving.is_set():
            return
        now, earlier, resumed = time.monotonic(), self._unheld_since, 0
        unheld = {}
        for workflow in DBOS.list_workflows(status="PENDING", load_input=False, load_output=False):
            name, key = workflow.workflow_id, workflow.queue_partition_key or workflow.name
            # Most work ends before it is seen twice, and is not disturbed by a try at its lock.
            if name not in earlier or not self._is_free(key):
                unheld[name] = now
            elif now - earlier[name] < GRACE_SECONDS:
                unheld[name] = earlier[name]
            else:
                # Without its queue's name the work would no longer be in line with its key's.
                DBOS.resume_workflow(name, queue_name=workflow.queue_name)
                log.warning("took over stranded work", key=key, replica=workflow.executor_id)
                resumed += 1
        self._unheld_since = unheld
        if resumed:
            self._after_outage()

    def _is_free(self, key: str) -> bool:
        if lock := self._locks.take(key):
            lock.release()
        return lock is not None
