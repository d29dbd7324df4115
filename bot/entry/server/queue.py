"""The background workers, on DBOS: serial for each key, shared between replicas, resumed after a crash."""

import sqlite3
import threading
import time
from datetime import UTC, datetime

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection, Engine, event

from bot.entry.server import timer
from bot.entry.server.replica import Busy, Replica
from bot.entry.server.workers import WORKERS, Workers
from bot.flows.context import Bot
from bot.flows.queue import chores
from bot.flows.queue.work import work
from bot.store.database import AWAY

# Pending work is stored under these names and this version. If one changes, that work is never run.
APPLICATION = "baseline-bot"
VERSION = "1"
QUEUE = "events"

POLL_SECONDS = 0.1
STOP_SECONDS = 20
STALLED_SECONDS = 600
RETRY_SECONDS = 1
TICK_SECONDS = 60
PRUNE_SECONDS = 900
ENDED_SECONDS = 3600
LULL_SECONDS = 0.3
GIVE_WAY_SECONDS = 5


@event.listens_for(Engine, "connect")
def _teach_old_sqlite(connection: object, _record: object) -> None:
    """Gives SQLite before 3.42 the fractions of a second that DBOS asks for on Python 3.12 and later."""
    if isinstance(connection, sqlite3.Connection) and sqlite3.sqlite_version_info < (3, 42):
        connection.create_function("unixepoch", 1, lambda _: time.time())


class Queue:
    """DBOS is a singleton, so a process can have only one of these at a time."""

    def __init__(self, bot: Bot, history_days: float) -> None:
        self._bot, self._history_days = bot, history_days
        self.replica = Replica(bot.store.database, self._after_outage)
        self._workers = Workers()
        self._last_start = time.time()
        self._ready = threading.Event()
        self._burst_at = 0.0

    def start(self) -> None:
        store = self._bot.store
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": store.database.url.render_as_string(hide_password=False),
                # On SQLite DBOS needs connections of its own, which it sets up differently.
                "system_database_engine": None if store.database.is_sqlite else store.database.engine,
                "application_version": VERSION,
                "executor_id": self.replica.name,
                "serializer": DBOSPortableJSONSerializer(),
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )

        # One step for everything: it reads the inbox, so running it again is always right.
        @DBOS.step(name="work_on_key")
        def work_on_key(key: str) -> None:
            self._ready.wait()  # DBOS resumes old work before `start` has finished.
            self._let_deliveries_pass()
            self._last_start = time.time()
            try:
                self._work_in_turn(key)
            except (Busy, *AWAY):
                self._hand_back(key)

        @DBOS.workflow(name="work")
        def _work(key: str) -> None:
            work_on_key(key)

        try:
            DBOS.launch()
            self._client = DBOSClient(
                system_database_engine=store.database.engine,
                application_name=APPLICATION,
                serializer=DBOSPortableJSONSerializer(),
            )
            store.inbox.wake = self._wake
        finally:
            self._ready.set()
        DBOS.register_queue(
            QUEUE,
            partition_concurrency=1,
            worker_concurrency=WORKERS,
            polling_interval_sec=POLL_SECONDS,
            on_conflict="always_update",
        )
        timer.end_old_schedules()
        timer.repeat(self.replica, "tick", TICK_SECONDS, lambda: chores.tick(store))
        timer.repeat(self.replica, "prune", PRUNE_SECONDS, self.prune)
        self.replica.start()
        store.inbox.wake_overdue(0)  # Keys that waited for a worker were known only to the last process.
        chores.start(store)

    def stop(self) -> None:
        """Waits for running work. What is left is resumed by the next start, or by another replica."""
        self.replica.leaving.set()
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=STOP_SECONDS)
        self.replica.stop()

    def _work_in_turn(self, key: str) -> None:
        """If the key's installation has its share of the workers, the key waits without holding one."""
        installation = self._bot.store.inbox.installation_of(key)
        if not self._workers.take(installation, key):
            return
        try:
            with self.replica.holding(key) as guard:
                work(self._bot, key, guard)
        finally:
            for waiting in self._workers.release(installation):
                self._hand_back(waiting, delay=0)

    def _after_outage(self) -> None:
        self._bot.store.inbox.wake_overdue(0)  # A replica that died may have had keys waiting for a worker.
        chores.after_outage(self._bot.store)

    def give_way(self) -> None:
        """Pauses the workers during a burst of webhooks, which share the interpreter and must not wait."""
        self._burst_at = time.monotonic()

    def _let_deliveries_pass(self) -> None:
        latest = time.monotonic() + GIVE_WAY_SECONDS
        while (pause := min(self._burst_at + LULL_SECONDS, latest) - time.monotonic()) > 0:
            time.sleep(pause)

    def _hand_back(self, key: str, delay: float = RETRY_SECONDS) -> None:
        """Queues the key anew, as soon as the database is there to take it."""
        while True:
            try:
                return self._bot.store.inbox.wake_later(key, delay)
            except AWAY:
                if self.replica.leaving.wait(RETRY_SECONDS):
                    raise

    def _wake(self, connection: Connection, key: str, delay: float) -> None:
        options = EnqueueOptions(workflow_name="work", queue_name=QUEUE, queue_partition_key=key)
        if delay:
            options["delay_seconds"] = delay
        self._client.enqueue_in_transaction(connection, options, key)

    def prune(self) -> None:
        chores.prune(self._bot.store, self._history_days)
        before = datetime.fromtimestamp(self._bot.store.clock() - ENDED_SECONDS, UTC).isoformat()
        while ended := self._client.list_workflows(
            status=["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"],
            completed_before=before,
            limit=500,
            load_input=False,
            load_output=False,
        ):
            self._client.delete_workflows([workflow.workflow_id for workflow in ended])

    def is_working(self, backlog_age: float) -> bool:
        stalled = min(backlog_age, time.time() - self._last_start) > STALLED_SECONDS
        return self.replica.is_in_touch and not stalled
