"""Stores incoming events. Where no server's workers run, it also handles them in this process."""

import time
from collections.abc import Callable, Sequence

from bot.core.events import Chore, ConfigChanged, Event, RunMoved, readdressed
from bot.flows.configs import concerns, kept_setup
from bot.flows.context import Bot
from bot.flows.queue.work import work
from bot.store.inbox import Arrival
from bot.store.store import Store


def accept(store: Store, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """Stores the events that may matter, and returns "accepted", "duplicate" or "ignored" by delivery."""
    arrivals = [arrival._replace(event=_identified(store, arrival.event)) for arrival in arrivals]
    for arrival in arrivals:
        if isinstance(arrival.event, ConfigChanged):
            # At once, so that later events are not dropped under the old config.
            store.repositories.expire_config(arrival.event.repo.key)
    setups = {
        key: kept_setup(store, key) for key in {e.repo.key for _, e, _ in arrivals if isinstance(e, RunMoved)}
    }

    def may_matter(event: Event) -> bool:
        # Without a config the event is kept: it may have arrived before the push that adds one.
        return (
            not isinstance(event, RunMoved) or not (setup := setups[event.repo.key]) or concerns(setup, event)
        )

    wanted = {arrival.delivery: arrival for arrival in arrivals if may_matter(arrival.event)}
    new = store.inbox.add(list(wanted.values()))
    return {d: "accepted" if d in new else "duplicate" if d in wanted else "ignored" for d, _, _ in arrivals}


def _identified(store: Store, event: Event) -> Event:
    return event if isinstance(event, Chore) else readdressed(event, store.repositories.identify(event.repo))


def drain(bot: Bot, patience: float, sleep: Callable[[float], None] = time.sleep) -> bool:
    """Handles events until none is pending. Stops with False if the next is over `patience` seconds away."""
    while due := bot.store.inbox.due_times():
        key, at = next(iter(due.items()))
        wait = at - bot.store.clock()
        if wait > patience:
            return False
        sleep(max(0.0, wait))
        work(bot, key)
    return True
