"""Repairs the times that were stored while the clock was far ahead."""

from sqlalchemy import delete, update

from bot.store.database import Database
from bot.store.inbox import CLOSED, OPEN
from bot.store.schema import inbox, reports, repositories

# More than replicas' clocks can differ by.
AHEAD_SECONDS = 600
# More than the longest wait that the bot plans, which is an hour's rate limit.
DUE_AHEAD_SECONDS = 7_200


def bring_times_back(database: Database, now: float) -> None:
    """Resets stored times that lie in the future, so that sweeps and retries do not wait for them."""
    ahead = now + AHEAD_SECONDS
    is_open = inbox.c.state.in_(OPEN)
    with database.transaction() as connection:
        for column, time in [
            (repositories.c.swept_at, now),
            (repositories.c.config_read_at, 0),
            (reports.c.looked_at, now),
        ]:
            connection.execute(update(column.table).where(column > ahead).values({column: time}))
        for column, limit in [(inbox.c.received_at, ahead), (inbox.c.due_at, now + DUE_AHEAD_SECONDS)]:
            connection.execute(update(inbox).where(is_open, column > limit).values({column: now}))
        # Sweeps and chores are named after their time, and would count as done when that time comes.
        closed = inbox.c.state.in_(CLOSED)
        connection.execute(delete(inbox).where(closed, inbox.c.due_at > ahead, inbox.c.received_at > ahead))
