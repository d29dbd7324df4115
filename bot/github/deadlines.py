"""Makes a request's read timeout hold for the whole answer, headers included.

A socket's timeout starts again with every byte, so a host that sends one byte now and then never meets it.
"""

import io
import socket
import time
from functools import cache
from http.client import HTTPResponse
from typing import Any

from requests.adapters import HTTPAdapter


class DeadlineAdapter(HTTPAdapter):
    """Ends an answer when its read timeout is over, or after `silence` seconds without a byte."""

    def __init__(self, silence: float, pool_maxsize: int) -> None:
        super().__init__(pool_maxsize=pool_maxsize)
        self._silence = silence

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        pool.ConnectionCls = _with_deadline(type(pool).ConnectionCls, self._silence)
        return pool


@cache
def _with_deadline(connection_class: type, silence: float) -> type:
    class Response(HTTPResponse):
        def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
            super().__init__(sock, *args, **kwargs)
            self.fp = io.BufferedReader(_Reader(self.fp.detach(), sock, silence))

    return type(connection_class.__name__, (connection_class,), {"response_class": Response})


class _Reader(io.RawIOBase):
    def __init__(self, raw: Any, sock: socket.socket, silence: float) -> None:
        self._raw, self._socket, self._silence = raw, sock, silence
        # urllib3 gives the socket the read timeout just before it asks for the answer.
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._socket.settimeout(min(left, self._silence))
        return int(self._raw.readinto(buffer))

    def close(self) -> None:
        self._raw.close()
        super().close()
