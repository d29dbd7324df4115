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
# GitHub's own limit for a request. After it, a dead replica's last write can no longer take effect.
GRACE_SECONDS = 10.0

log = structlog.get_logger()


class Busy(Exception):
    """Someone else is working on the key."""


class Replica:
    """One server process. It names itself with the lowest free number, so that a restarted server finds its
    work.

    The queue gives a key to one worker at a time, but cannot stop a worker that it believes dead. So a worker
    also holds the key's lock. Work whose lock nobody holds was abandoned, and any replica resumes it.
    """

    def __init__(self, database: Database, after_outage: Callable[[], None]) -> None:
        self._locks, self._after_outage = locks_on(database), after_outage
        self._name_lock: Lock | None = None
        for number in itertools.count():
            self.name = f"replica-{number}"
            if lock := self._locks.take(self.name, lasting=True):
                self._name_lock = lock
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
        if self._name_lock:
            self._name_lock.release()
        self._locks.close()

    @property
    def is_in_touch(self) -> bool:
        return time.monotonic() - self._in_touch_at < SILENCE_SECONDS / 2

    @contextmanager
    def holding(self, key: str) -> Iterator[Callable[[], None]]:
        """Holds the key's lock, and yields a check to call before each write to GitHub."""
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
                # After a database outage, give live replicas time to retake their locks.
                self._unheld_since = {}
                log.warning("the database is away", error=str(error).partition("\n")[0])

    def _keep_in_touch(self) -> None:
        if self._name_lock and not self._name_lock.is_held():
            self._name_lock, self._was_away = None, True
        # A new replica may have taken our name meanwhile. That does no harm, so just keep trying.
        self._name_lock = self._name_lock or self._locks.take(self.name, lasting=True)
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
            # Try a lock only for work that was seen before, so that short work is not disturbed.
            if name not in earlier or not self._is_free(key):
                unheld[name] = now
            elif now - earlier[name] < GRACE_SECONDS:
                unheld[name] = earlier[name]
            else:
                # Name the queue, or the work would run beside other work on the same key.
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
