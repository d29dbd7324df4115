"""Taking events in, and working them off without a queue."""

import time
from collections.abc import Callable, Sequence

from bot.core.events import ConfigChanged
from bot.flows.configs import is_noise
from bot.flows.context import Bot
from bot.flows.work import work
from bot.store.inbox import Arrival
from bot.store.store import Store


def accept(store: Store, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """Stores the events that may matter, and says what became of each delivery."""
    for arrival in arrivals:
        if isinstance(arrival.event, ConfigChanged):
            # At once, so that the events behind this one are not dropped under the old config.
            store.repositories.expire_config(arrival.event.repo.name)
    wanted = {arrival.delivery: arrival for arrival in arrivals if not is_noise(store, arrival.event)}
    new = store.inbox.add(list(wanted.values()))
    return {d: "accepted" if d in new else "duplicate" if d in wanted else "ignored" for d, _, _ in arrivals}


def drain(bot: Bot, patience: float, sleep: Callable[[float], None] = time.sleep) -> bool:
    """Works until nothing is pending. False if something is left that is not due within `patience`."""
    while due := bot.store.inbox.due_times():
        key, at = next(iter(due.items()))
        wait = at - bot.store.clock()
        if wait > patience:
            return False
        sleep(max(0.0, wait))
        work(bot, key)
    return True
