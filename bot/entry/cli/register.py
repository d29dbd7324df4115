"""`register`: GitHub creates the App from a manifest, which a page on loopback posts to it."""

import ipaddress
import json
import os
import re
import secrets
import shlex
import threading
import webbrowser
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TextIO
from urllib.parse import parse_qsl, urlsplit

from bot.entry.errors import Problem
from bot.entry.files import naming
from bot.entry.settings import PREFIX, read_settings
from bot.github.errors import RateLimited, Refused, Unavailable
from bot.github.manifest import NewApp, convert, creation_page, manifest
from bot.github.transport import Transport
from bot.report.setup import registration as words

# GitHub gives the whole flow an hour.
PATIENCE_SECONDS = 3600
SETTINGS_BYTES = 8_192  # Over twice what the settings take with a key of 4,096 bits.


def register(
    webhook_url: str, organization: str | None, name: str | None, output: Path, open_browser: bool
) -> None:
    wanted = manifest(_webhook_address(webhook_url), name)
    transport = Transport(read_settings().api_url)
    with _new_private_file(output) as file, _Site(transport, wanted, organization, file) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        try:
            print(words.invitation(site.first_page), flush=True)
            if open_browser:
                webbrowser.open(site.first_page)
            app = site.outcome.result(PATIENCE_SECONDS)
        except TimeoutError:
            raise Problem(words.TIMED_OUT) from None
        finally:
            site.shutdown()
    path = shlex.quote(str(output))
    print(words.registered(app.slug, path, _install_page(app), has_secret=bool(app.webhook_secret)))


def _webhook_address(text: str) -> str:
    """Checks that GitHub can reach the URL, and adds `/webhook` if it has no path."""
    try:
        url = urlsplit(text)
    except ValueError:
        raise Problem(words.bad_url(text)) from None
    if url.scheme not in ("http", "https") or not url.hostname or _is_local(url.hostname):
        raise Problem(words.bad_url(text))
    return url._replace(path=url.path if url.path.strip("/") else "/webhook").geturl()


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost"


@contextmanager
def _new_private_file(path: Path) -> Iterator[TextIO]:
    """Creates the settings file, readable only by its owner. It is deleted if it stays blank.

    It is created first, with room for the settings, because GitHub gives out the private key only once.
    """
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise Problem(words.already_exists(str(path))) from None
    except OSError as error:
        raise Problem(f"{path}: {error.strerror}") from None
    try:
        with naming(path), open(descriptor, "wb", closefd=False) as blank:
            blank.write(b"\n" * SETTINGS_BYTES)
            blank.flush()
            os.fsync(descriptor)
        with open(descriptor, "w", encoding="utf-8", closefd=False) as file:
            file.seek(0)
            yield file
    finally:
        os.close(descriptor)
        with suppress(FileNotFoundError):
            if not path.read_bytes().strip():
                path.unlink()


def _settings(app: NewApp, api_url: str) -> str:
    values = {
        "GITHUB_API_URL": api_url,
        f"{PREFIX}APP_ID": str(app.id),
        f"{PREFIX}WEBHOOK_SECRET": app.webhook_secret or "",
        f"{PREFIX}PRIVATE_KEY": "\\n".join(app.private_key.splitlines()),
    }
    # `docker run --env-file` takes quotes literally, so they are used only where Compose needs them.
    return "".join(f"{k}='{v}'\n" if re.search("[$#]", v) else f"{k}={v}\n" for k, v in values.items())


def _install_page(app: NewApp) -> str:
    return f"{app.url}/installations/new"


class _Site(ThreadingHTTPServer):
    """The local web server. Threaded, because browsers open spare connections that stay idle."""

    def __init__(
        self, transport: Transport, wanted: dict[str, object], organization: str | None, file: TextIO
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Visit)
        self.outcome: Future[NewApp] = Future()
        self.turn = threading.Lock()
        self._transport, self._file, self._state = transport, file, secrets.token_urlsafe(24)
        origin = f"http://127.0.0.1:{self.server_port}"
        # The form contains the secret state, so its URL needs it too. That keeps other local users out.
        self.first_page = f"{origin}/?state={self._state}"
        self._form = words.form(
            creation_page(transport, organization, self._state),
            json.dumps(wanted | {"redirect_url": f"{origin}/created"}),
        )

    def answer(self, path: str, query: dict[str, str]) -> tuple[int, str, NewApp | Problem | None]:
        """A status, a page and, if this ends the flow, its outcome."""
        if self.outcome.done() or not secrets.compare_digest(
            query.get("state", "").encode(), self._state.encode()
        ):
            return 403, words.page(words.NOT_OURS), None
        if path != "/created" or "code" not in query:
            return 200, self._form, None
        try:
            app = convert(self._transport, query["code"])
            self._file.write(_settings(app, self._transport.base_url))
            self._file.truncate()
        except (Unavailable, RateLimited):
            return 502, words.page(words.TRY_AGAIN), None
        except (Refused, OSError) as error:
            # A refusal's full text includes the request's URL, which contains the secret code.
            reason = f"{error.status} {error.reason}" if isinstance(error, Refused) else str(error)
            return 502, words.page(words.SEE_TERMINAL), Problem(words.not_saved(reason))
        return 200, words.done_page(_install_page(app)), app


class _Visit(BaseHTTPRequestHandler):
    server: _Site

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        with self.server.turn:
            status, page, outcome = self.server.answer(url.path, dict(parse_qsl(url.query)))
            # Send the page first, because setting the outcome ends the process.
            with suppress(OSError):
                self._send(status, page.encode())
            if isinstance(outcome, Problem):
                self.server.outcome.set_exception(outcome)
            elif outcome:
                self.server.outcome.set_result(outcome)

    def _send(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing: a URL here contains the code, which can be exchanged for the private key."""
