"""Accepted events, from their arrival until they are handled."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from bot.core.events import EVENT, Chore, Event
from bot.store.database import Database
from bot.store.schema import inbox

# Asks the queue, inside the transaction, to work on a key after so many seconds.
Wake = Callable[[Connection, str, float], None]


class State(StrEnum):
    PENDING = "pending"
    WAITING = "waiting"  # A command that waits for runs to end.
    DONE = "done"
    FAILED = "failed"


OPEN = (State.PENDING, State.WAITING)
CLOSED = (State.DONE, State.FAILED)

_of_key = inbox.c.key == bindparam("of_key")
_is_open = _of_key & inbox.c.state.in_(OPEN)
_is_pending = inbox.c.state == State.PENDING
_due = func.min(inbox.c.due_at)
_LOCK_QUEUED = update(inbox).where(_of_key, _is_pending, inbox.c.queued).values(queued=True)
_QUEUE = update(inbox).where(inbox.c.delivery == bindparam("of_delivery")).values(queued=True)
_UNQUEUE = update(inbox).where(_is_open, inbox.c.queued).values(queued=False)
_OPEN_ITEMS = select(inbox).where(_is_open).order_by(inbox.c.id)
_CHANGE = update(inbox).where(inbox.c.id.in_(bindparam("ids")))
_DUE_TIMES = select(inbox.c.key, _due).where(_is_pending).group_by(inbox.c.key).order_by(_due)


class Arrival(NamedTuple):
    delivery: str
    event: Event
    delay: float = 0.0


@dataclass(frozen=True)
class Item:
    id: int
    delivery: str
    event: Event
    state: State
    attempts: int
    received_at: float
    due_at: float


class Inbox:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock
        self._insert = database.insert(inbox).on_conflict_do_nothing().returning(inbox.c.delivery)
        self.wake: Wake = lambda connection, key, delay: None

    def add(self, arrivals: Sequence[Arrival], received_at: float | None = None) -> set[str]:
        """Stores them and wakes their keys, all or nothing. Returns the deliveries that were new."""
        if not arrivals:
            return set()
        now = self._clock()
        rows = [
            {
                "delivery": delivery,
                "key": event.key,
                "event": event.model_dump_json(),
                "state": State.PENDING.value,
                "queued": False,
                "attempts": 0,
                "received_at": received_at or now,
                "due_at": now + delay,
            }
            for delivery, event, delay in arrivals
        ]
        with self._database.transaction() as connection:
            new = set(connection.execute(self._insert, rows).scalars())
            wakes = {(a.event.key, a.delay): a.delivery for a in arrivals if a.delivery in new}
            for (key, delay), delivery in sorted(wakes.items()):
                if delay or self._is_first_in_line(connection, key, delivery):
                    self.wake(connection, key, delay)
        return new

    def _is_first_in_line(self, connection: Connection, key: str, delivery: str) -> bool:
        """Whether this event must wake its key. In a burst, only the first one does.

        The row lock makes `take` wait until this transaction has committed.
        """
        if connection.execute(_LOCK_QUEUED, {"of_key": key}).rowcount:
            return False
        connection.execute(_QUEUE, {"of_delivery": delivery})
        return True

    def end_waiting(self, key: str) -> None:
        waiting = update(inbox).where(inbox.c.key == key, inbox.c.state == State.WAITING)
        self._database.write(waiting.values(state=State.PENDING, due_at=self._clock()))

    def take(self, key: str) -> list[Item]:
        """A key's open events, oldest first. Whatever arrives from now on wakes the key again."""
        self._database.write(_UNQUEUE, [{"of_key": key}])
        return [
            Item(
                r.id,
                r.delivery,
                EVENT.validate_json(r.event),
                State(r.state),
                r.attempts,
                r.received_at,
                r.due_at,
            )
            for r in self._database.read(_OPEN_ITEMS, of_key=key)
        ]

    def installation_of(self, key: str) -> int | None:
        """The installation that the key's open events belong to, if any."""
        query = select(inbox.c.event).where(inbox.c.key == key, inbox.c.state.in_(OPEN)).limit(1)
        events = (EVENT.validate_json(row.event) for row in self._database.read(query))
        return next((event.repo.installation for event in events if not isinstance(event, Chore)), None)

    def begin(self, items: Sequence[Item], attempts: int) -> None:
        """Counts an attempt before it starts, so that one that kills the process is counted too."""
        self._database.write(_CHANGE, [{"ids": [item.id for item in items], "attempts": attempts}])

    def close(self, items: Sequence[Item], state: State = State.DONE) -> None:
        self._database.write(_CHANGE, [{"ids": [item.id for item in items], "state": state}])

    def postpone(
        self, items: Sequence[Item], delay: float, attempts: int, state: State = State.PENDING
    ) -> None:
        rows = update(inbox).where(inbox.c.id.in_([item.id for item in items]), inbox.c.state.in_(OPEN))
        with self._database.transaction() as connection:
            connection.execute(rows.values(state=state, attempts=attempts, due_at=self._clock() + delay))
            self.wake(connection, items[0].event.key, delay)

    def wake_later(self, key: str, delay: float) -> None:
        with self._database.transaction() as connection:
            self.wake(connection, key, delay)

    def note(self, delivery: str) -> None:
        """Records that something was done, so that it is not done again. `/healthz` relies on the write."""
        now = self._clock()
        row = {"key": "", "event": "", "state": State.DONE.value, "queued": False, "attempts": 0}
        insert = self._database.insert(inbox).values(delivery=delivery, received_at=now, due_at=now, **row)
        self._database.write(insert.on_conflict_do_update(index_elements=["delivery"], set_={"due_at": now}))

    def has(self, deliveries: Collection[str]) -> bool:
        return bool(self._database.read(select(inbox.c.id).where(inbox.c.delivery.in_(deliveries)).limit(1)))

    def due_times(self) -> dict[str, float]:
        """When each key with pending work is next due, earliest first."""
        return {row.key: row[1] for row in self._database.read(_DUE_TIMES)}

    def wake_overdue(self, seconds: float) -> None:
        """Wakes keys whose wake-up was lost, for example while the database was down."""
        overdue = inbox.c.state.in_(OPEN) & (inbox.c.due_at < self._clock() - seconds)
        with self._database.transaction() as connection:
            for key in connection.execute(select(inbox.c.key).where(overdue).distinct()).scalars().all():
                self.wake(connection, key, 0)

    def backlog(self) -> tuple[int, float]:
        """How many events are due, and for how many seconds the oldest has been."""
        now = self._clock()
        due = (inbox.c.state == State.PENDING) & (inbox.c.due_at <= now)
        ((count, oldest),) = self._database.read(select(func.count(), func.min(inbox.c.due_at)).where(due))
        return count, now - oldest if count else 0.0

    def prune(self, before: float) -> None:
        self._database.write(delete(inbox).where(inbox.c.state.in_(CLOSED), inbox.c.due_at < before))
