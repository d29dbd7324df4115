"""A loopback HTTP server that knows nothing of GitHub: sockets, keep-alive, latency and bandwidth."""

from __future__ import annotations

import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote

from requests.structures import CaseInsensitiveDict

from bot.sandbox.messages import Request, Response
from bot.sandbox.site import Site

CHUNK_BYTES = 256 * 1024
PHRASES = {status.value: status.phrase for status in HTTPStatus}

Answerer = Callable[[Request], Response | None]  # None drops the connection


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, hub: Site, host: str, answer: Answerer) -> None:
        self.hub = hub
        self.host = host
        self.answer = answer
        self.stopping = threading.Event()
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port: int = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._acceptor = threading.Thread(target=self._accept, name=f"sandbox-{host}", daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        if self.stopping.is_set():
            return
        # One last connection wakes the acceptor at once, where `serve_forever` would have to poll.
        self.stopping.set()
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._acceptor.join()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self.stopping.is_set():
            self.handle_request()

    def server_bind(self) -> None:
        # HTTPServer's own version looks up the machine's name, which can take seconds.
        TCPServer.server_bind(self)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self) -> None:
        hub = self.server.hub
        request = self._read()
        hub.requests.append(request)
        if hub.latency:
            self.server.stopping.wait(hub.latency)
        response = self.server.answer(request)
        if response is None:
            self.close_connection = True
        else:
            self._write(request, response)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _read(self) -> Request:
        path, _, query = self.path.partition("?")
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError("the client left in the middle of its request")
        return Request(
            host=self.server.host,
            method=self.command,
            path=unquote(path),
            query=dict(parse_qsl(query, keep_blank_values=True)),
            headers=CaseInsensitiveDict(self.headers.items()),
            body=body,
            time=self.server.hub.now(),
        )

    def _write(self, request: Request, response: Response) -> None:
        request.status = response.status
        ending = {"content-length": len(response.body)} if response.says_length else {"connection": "close"}
        headers = {**response.headers, **ending}
        lines = [f"HTTP/1.1 {response.status} {PHRASES.get(response.status, '')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        head = "\r\n".join([*lines, "", ""]).encode("latin-1")
        body = memoryview(b"" if request.method == "HEAD" else response.body)
        body = body[: max(0, len(body) - response.lost_bytes)]
        if response.lost_bytes or not response.says_length:
            self.close_connection = True
        if response.seconds_per_byte:
            at_once = 0 if response.slow_headers else len(head)
            self._trickle(head + body, at_once, response.seconds_per_byte)
            return

        bandwidth = self.server.hub.bandwidth
        step = min(CHUNK_BYTES, int(bandwidth / 50) + 1) if bandwidth else CHUNK_BYTES
        for start in range(0, max(len(body), 1), step):
            chunk = body[start : start + step]
            if bandwidth:
                self.server.stopping.wait(len(chunk) / bandwidth)
            # Counted first, so that the record is whole by the time the client has the answer.
            request.sent += len(chunk)
            self.connection.sendall(chunk if start else head + chunk)

    def _trickle(self, data: bytes, at_once: int, seconds_per_byte: float) -> None:
        self.connection.sendall(data[:at_once])
        for index in range(at_once, len(data)):
            if self.server.stopping.wait(seconds_per_byte):
                return
            self.connection.sendall(data[index : index + 1])

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: `Hub.requests` is the log."""
