"""Each installation's own threads and locks, so that its slow hosts and large inputs hold up no other."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar
from weakref import WeakValueDictionary

from bot.github.downloads import PARALLEL_DOWNLOADS

PARALLEL_READS = 16

Value = TypeVar("Value")

# Parsing takes many times a file's size in memory, so the whole process parses one large input at a time.
_one_large_parse = threading.Lock()


class Share:
    """The thread pools of one installation. The threads end when no work refers to this object."""

    def __init__(self) -> None:
        self.downloads = ThreadPoolExecutor(PARALLEL_DOWNLOADS, "download")
        # A separate pool, so that one pull request's downloads do not hold up another's requests.
        self.reads = ThreadPoolExecutor(PARALLEL_READS, "read")
        # Large inputs are downloaded and unpacked one at a time, so that they cannot add up in memory.
        self.large_inputs = threading.RLock()
        self._computing = threading.RLock()

    def compute(self, step: Callable[[], Value], *, parses_large_input: bool = False) -> Value:
        """Runs the installation's long, pure steps one at a time.

        Python runs one thread at a time, so they gain nothing side by side, and each would take turns from
        other installations.
        """
        # The process's lock comes second: whoever holds it must not wait for anything else.
        with self._computing, _one_large_parse if parses_large_input else nullcontext():
            return step()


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
