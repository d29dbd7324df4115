"""Shares a replica's workers between installations, so that none can hold them all."""

import threading
from collections import Counter, defaultdict
from itertools import islice

WORKERS = 12
# An installation gets another worker while it holds fewer than this many for each free one:
# the first busy installation gets 8, the next 3, and a third the last.
HELD_FOR_EACH_FREE = 2

Installation = int | None  # None is the App's own chores, or all work under a token.


class Workers:
    """Counts who holds the workers, and keeps the keys that must wait in the order of their arrival."""

    def __init__(self) -> None:
        self._held: Counter[Installation] = Counter()
        self._waiting: dict[Installation, dict[str, None]] = defaultdict(dict)
        self._lock = threading.Lock()

    def take(self, installation: Installation, key: str) -> bool:
        """Whether work on the key may begin. If not, a later `release` returns the key."""
        with self._lock:
            held = self._held[installation]
            if held and held >= HELD_FOR_EACH_FREE * (WORKERS - self._held.total()):
                self._waiting[installation][key] = None
                return False
            self._held[installation] += 1
            self._waiting[installation].pop(key, None)
            return True

    def release(self, installation: Installation) -> list[str]:
        """Frees a worker, and returns the waiting keys that are to be queued again."""
        with self._lock:
            self._held[installation] -= 1
            waiting = self._waiting[installation]
            # After the installation's last worker, no further release is sure to come.
            keys = list(islice(waiting, 1 if self._held[installation] else None))
            for key in keys:
                del waiting[key]
            return keys
