"""This process among the others: its identity, its right to write, and taking over from the dead."""

import itertools
import threading
import time
from collections.abc import Callable

import structlog
from dbos import DBOS

from bot.github.errors import Unavailable
from bot.store.database import Database
from bot.store.seats import SILENCE_SECONDS, Seat, take_seat

HEARTBEAT_SECONDS = 1.0
# After a restart of the database every seat is free for a moment, and the living must get theirs back.
GRACE_SECONDS = 10.0

log = structlog.get_logger()


class Replica:
    """It takes the lowest free seat, so a lone server that is restarted finds its own work at once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seat: Seat | None = next(filter(None, (take_seat(database, n) for n in itertools.count())))
        self._number = self._seat.number
        self.name = f"replica-{self._number}"
        self._confirmed_at = time.time()
        self._free_since: dict[str, float] = {}
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[task, seconds], daemon=True)
            for task, seconds in ((self._keep_seat, HEARTBEAT_SECONDS), (self._take_over, GRACE_SECONDS / 4))
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._threads[0].is_alive():
            self._threads[0].join(5)
        if self._seat:
            self._seat.release()

    @property
    def is_seated(self) -> bool:
        return self._seat is not None and time.time() - self._confirmed_at < SILENCE_SECONDS / 2

    def write_guard(self) -> Callable[[], None]:
        """For one piece of work. Once the seat has been lost, another replica may be doing the same."""
        seat = self._seat

        def guard() -> None:
            if not self.is_seated or self._seat is not seat:
                raise Unavailable("this replica lost touch with the database")

        return guard

    def _repeat(self, task: Callable[[], None], seconds: float) -> None:
        while not self._stopping.wait(seconds):
            try:
                task()
            except Exception as error:
                log.warning("the database is away", error=str(error).partition("\n")[0])

    def _keep_seat(self) -> None:
        asked_at = time.time()
        if self._seat and not self._seat.is_held():
            lost, self._seat = self._seat, None
            lost.release()
        self._seat = self._seat or take_seat(self._database, self._number)
        self._confirmed_at = asked_at

    def _take_over(self) -> None:
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        owners = {w.executor_id for w in pending if w.executor_id and w.executor_id != self.name}
        self._free_since = {owner: since for owner, since in self._free_since.items() if owner in owners}
        for owner in owners:
            # Holding the seat keeps other rescuers, and a restarted owner, from resuming the same work.
            seat = take_seat(self._database, int(owner.removeprefix("replica-")))
            if seat is None:
                self._free_since.pop(owner, None)
                continue
            try:
                if time.time() - self._free_since.setdefault(owner, time.time()) >= GRACE_SECONDS:
                    self._resume_work_of(owner)
            finally:
                seat.release()

    def _resume_work_of(self, owner: str) -> None:
        stranded = DBOS.list_workflows(
            status="PENDING", executor_id=owner, load_input=False, load_output=False
        )
        for workflow in stranded:
            # Without its queue's name the work would no longer be serial for its key.
            DBOS.resume_workflow(workflow.workflow_id, queue_name=workflow.queue_name)
        log.warning("took over from a dead replica", replica=owner, workflows=len(stranded))
