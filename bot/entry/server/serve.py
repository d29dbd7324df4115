"""`serve`: the store, the workers and the web server, started and stopped together."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

import structlog
import uvicorn

from bot.entry import logs
from bot.entry.assembly import login_for
from bot.entry.databases import database_problems
from bot.entry.errors import Problem
from bot.entry.server.metrics import Metrics
from bot.entry.server.queue import STOP_SECONDS, Queue
from bot.entry.server.webhook import create_app
from bot.entry.settings import Settings
from bot.flows.context import Bot
from bot.flows.installs import SERVER
from bot.github.downloads import Storage
from bot.github.transport import Transport
from bot.store.store import Store

# After each query or request, a thread waits this long for a thread that computes. Python's default is 5 ms.
SWITCH_SECONDS = 0.0005
# A garbage collection stops every thread. At Python's default of 700, a large report sets off many full ones.
OBJECTS_BETWEEN_COLLECTIONS = 50_000

log = structlog.get_logger()


@dataclass(frozen=True)
class Service:
    bot: Bot
    web: uvicorn.Server
    socket: socket.socket

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def listen(self) -> None:
        self.web.run([self.socket])


@contextmanager
def service(settings: Settings, host: str, port: int) -> Iterator[Service]:
    """The workers run for as long as the block does; deliveries are answered while it calls `listen`."""
    if settings.webhook_secret is None:
        raise Problem("BASELINE_BOT_WEBHOOK_SECRET is not set; without it anyone could send events")
    metrics = Metrics()
    login = login_for(settings, Transport(settings.api_url, metrics.answered))
    with ExitStack() as stack:
        # Bound first, so that redeliveries which start-up asks for can wait in its backlog.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = stack.enter_context(socket.create_server((host, port), family=family, backlog=2048))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        store = _open_store(settings.database_url.get_secret_value())
        storage = Storage(settings.result_hosts, settings.download_seconds)
        bot = Bot(login, store, storage, metrics, replace(SERVER, batch_seconds=settings.batch_seconds))
        stack.enter_context(closing(bot))
        queue = Queue(bot, settings.history_days)
        stack.callback(queue.stop)
        queue.start()
        app = create_app(settings.webhook_secret.get_secret_value(), store, queue, metrics)
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
        yield Service(bot, uvicorn.Server(config), listener)


def _open_store(url: str) -> Store:
    with database_problems(url):
        return Store(url)


def _keep_pauses_short() -> None:
    """Lets deliveries and small reports go on beside a long computation."""
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    gc.freeze()  # Or each full collection would walk the libraries.


def run(settings: Settings, host: str, port: int) -> None:
    logs.configure(as_json=True)
    stops, called_off = (signal.SIGTERM, signal.SIGINT), threading.Event()
    for stop in stops:
        signal.signal(stop, lambda *_: called_off.set())
    with service(settings, host, port) as running:
        # uvicorn stops on these, then sends them again; with a handler in place the exit stays orderly.
        for stop in stops:
            signal.signal(stop, running.web.handle_exit)
        if not called_off.is_set():
            _keep_pauses_short()
            log.info("listening", url=running.url)
            running.listen()
        log.info("stopping")
        # With the database away DBOS retries for ever, in threads that Python would wait for.
        deadline = threading.Timer(STOP_SECONDS + 4, os._exit, [0])
        deadline.daemon = True
        deadline.start()
    log.info("stopped")
