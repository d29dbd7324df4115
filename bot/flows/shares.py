"""Each installation's own threads and locks, so that its slow hosts and large inputs hold up no other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

from bot.github.downloads import PARALLEL_DOWNLOADS

PARALLEL_READS = 16


class Share:
    """The thread pools of one installation. The threads end when no work refers to this object."""

    def __init__(self) -> None:
        self.downloads = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        # A separate pool, so that one pull request's downloads do not hold up another's requests.
        self.reads = ThreadPoolExecutor(PARALLEL_READS, "read")
        # Large inputs are downloaded and unpacked one at a time, so that they cannot add up in memory.
        self.large_inputs = threading.RLock()
        # Held for a pure step that a large input makes long, never for I/O. Python runs one thread at a
        # time, so such steps gain nothing side by side, and each would take turns from other installations.
        self.computing = threading.Lock()


class Shares:
    """The thread pools of every installation that has work in progress."""

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[int | None, Share] = WeakValueDictionary()
        self._lock = threading.Lock()

    def of(self, installation: int | None) -> Share:
        """The installation's pools. Threads start only when there is work for them."""
        with self._lock:
            return self._in_use.setdefault(installation, Share())

    def close(self) -> None:
        """Drops the work that has not begun, and waits for the rest."""
        with self._lock:
            shares = list(self._in_use.values())
        for share in shares:
            share.downloads.shutdown(cancel_futures=True)
            share.reads.shutdown(cancel_futures=True)
