"""The store's parts, over one database."""

import time
from collections.abc import Callable

from bot.store.database import Database
from bot.store.history import History
from bot.store.inbox import Inbox
from bot.store.reports import Reports
from bot.store.repositories import Repositories
from bot.store.results import JobResults


class Store:
    def __init__(self, url: str, clock: Callable[[], float] = time.time, *, temporary: bool = False) -> None:
        self.database = Database(url)
        if temporary:
            self.database.create_temporary()
        else:
            self.database.migrate()
        self.clock = clock
        self.inbox = Inbox(self.database, clock)
        self.repositories = Repositories(self.database, clock)
        self.reports = Reports(self.database, clock)
        self.results = JobResults(self.database, clock)
        self.history = History(self.database, clock)

    def close(self) -> None:
        self.database.engine.dispose()
