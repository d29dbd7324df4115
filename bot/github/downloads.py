"""Bytes from storage hosts, by range where they allow it. No request from here carries a token."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.cookiejar import DefaultCookiePolicy
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple, Self
from urllib.parse import urljoin, urlsplit

import requests
from urllib3.exceptions import HTTPError, LocationParseError
from urllib3.util import Timeout, parse_url

from bot.core.config.globs import matches_glob
from bot.core.errors import MAX_FILE_BYTES, BadInput
from bot.core.tables.samples import MAX_SAMPLED_BYTES, may_hold_samples
from bot.github import bodies
from bot.github.bodies import CHUNK_BYTES, Incomplete, Mismatch
from bot.github.deadlines import DeadlineAdapter
from bot.github.errors import Unavailable, retry_read

MAX_DOWNLOAD_BYTES = 512 * 2**20
MAX_REDIRECTS = 5
PARALLEL_DOWNLOADS = 32
DOWNLOAD_SECONDS = 120.0
# A host that is silent for this share of the deadline is asked again.
SILENT_SHARE = 0.25


class Absent(Exception):
    """The bucket has no such object, or keeps it private: S3 answers the same for both."""


def spool() -> IO[bytes]:
    return SpooledTemporaryFile(2**20)


class Storage:
    def __init__(self, hosts: Sequence[str], seconds: float = DOWNLOAD_SECONDS) -> None:
        self.hosts, self.seconds = tuple(hosts), seconds
        self.http = requests.Session()
        # An `auth` that does nothing keeps `.netrc` out; the environment's proxies still apply.
        self.http.auth = lambda request: request
        self.http.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        for scheme in ("http://", "https://"):
            self.http.mount(scheme, DeadlineAdapter(seconds * SILENT_SHARE, PARALLEL_DOWNLOADS))

    def public(self, url: str) -> "Link":
        """A link from a repository's config, which may reach only the allowed hosts."""
        return Link(self, urlsplit(url).path.rpartition("/")[2] or "the bucket", url, self.hosts)

    def signed(self, name: str, url: str, size: int | None = None, sha256: str = "") -> "Link":
        """A link that GitHub gave out. Its query is a secret, so no message may quote it."""
        return Link(self, name, url, None, size, sha256)


class _Span(NamedTuple):
    """The bytes from `start` up to `end`, counted as in a slice: a negative start is from the end."""

    start: int
    end: int | None = None

    @property
    def header(self) -> str:
        last = "" if self.end is None else self.end - 1
        return f"bytes={self.start}" if self.start < 0 else f"bytes={self.start}-{last}"


class Link:
    """One object. All requests for it, with their retries and redirects, share one deadline."""

    def __init__(
        self,
        storage: Storage,
        name: str,
        url: str,
        hosts: Sequence[str] | None,
        size: int | None = None,
        sha256: str = "",
    ) -> None:
        self.name, self.size = name, size
        self._storage, self._url, self._hosts, self._sha256 = storage, url, hosts, sha256
        self._whole: IO[bytes] | None = None
        self._seconds_left = storage.seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._whole:
            self._whole.close()

    def tail(self, length: int) -> bytes:
        """The last bytes. Afterwards `size` is the true size."""
        if self.size is None and self._hosts is None:
            # GitHub's storage takes no suffix range, so the size must be known first.
            self._download(_Span(0, 1)).close()
        assumed = self.size
        if self._whole is None:
            span = _Span(-length) if assumed is None else _Span(max(0, assumed - length), assumed or None)
            with self._download(span) as part:
                # The size that GitHub lists for an old artifact is not that of its zip.
                if self._whole is None and assumed in (None, self.size):
                    return part.read()
        size = self.size or 0
        with self.part(max(0, size - length), size) as part:
            return part.read()

    def part(self, start: int, end: int) -> IO[bytes]:
        """The bytes from `start` up to `end`, in a temporary file for the caller to close."""
        self._refuse_above_limit(end - start)
        size = self.size
        part = spool() if self._whole or start == end else self._download(_Span(start, end))
        if self.size != size:
            part.close()
            raise Incomplete(self.name, "it changed while it was being read")
        if self._whole:
            self._whole.seek(start)
            while chunk := self._whole.read(min(2**20, end - self._whole.tell())):
                part.write(chunk)
            part.seek(0)
        return part

    def check_digest(self, body: IO[bytes]) -> None:
        """Raises Incomplete if GitHub lists a digest for the object, and this is not that object."""
        if self._sha256 and bodies.hash_of(body, "sha256").hex() != self._sha256:
            raise Incomplete(self.name, "it does not match the digest that GitHub lists")

    def _download(self, span: _Span) -> IO[bytes]:
        """The range. Where a host cannot give just that, the whole object is kept for later reads."""
        try:
            return self._try_download(span)
        except Mismatch as error:
            # After several tries it is the object's fault, and waiting for the network would not help.
            raise BadInput(self.name, error.cause) from None

    @retry_read
    def _try_download(self, span: _Span) -> IO[bytes]:
        with self._within_deadline() as deadline:
            with self._open(span, deadline) as response:
                if response.status_code == 200 and "Content-Range" not in response.headers:
                    return self._keep_whole(response)
                if part := self._read_range(response, span):
                    return part
            with self._open(None, deadline) as response:
                if response.status_code != 200:
                    raise BadInput(self.name, "its host answers with a part when asked for all of it")
                return self._keep_whole(response)

    @contextmanager
    def _within_deadline(self) -> Iterator[float]:
        """Gives the deadline. Only time that is spent on the host counts toward it."""
        deadline = time.monotonic() + self._seconds_left
        try:
            yield deadline
        except (requests.RequestException, HTTPError) as error:
            self._time_until(deadline)
            broke = f"the download broke off ({type(error).__name__})"
            # `requests` raises until the headers are in, and urllib3 in the body.
            if isinstance(error, HTTPError):
                raise Incomplete(self.name, broke) from None
            raise Unavailable(f"{self.name}: {broke}") from None
        finally:
            self._seconds_left = deadline - time.monotonic()

    def _time_until(self, deadline: float) -> float:
        left = deadline - time.monotonic()
        if left <= 0:
            limit = f"{self._storage.seconds:g} seconds"
            raise BadInput(self.name, f"the download did not end within the limit of {limit}") from None
        return left

    def _read_range(self, response: requests.Response, span: _Span) -> IO[bytes] | None:
        """None if the answer is another range than the one asked for, or a range of compressed bytes."""
        sent = re.fullmatch(
            r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18})", response.headers.get("Content-Range", "")
        )
        if not sent or bodies.encodings_of(response.headers):
            return None
        first, last, size = map(int, sent.groups())
        asked = range(size)[span.start : span.end]
        if asked != range(first, last + 1):
            return None
        with ExitStack() as on_failure:
            part = on_failure.enter_context(self._receive(response, len(asked)))
            if part.tell() != len(asked):
                cause = f"its host announced {len(asked):,} bytes and sent {part.tell():,}"
                raise Mismatch(self.name, cause)
            if len(asked) == size:
                self._check_checksums(response, part)
            on_failure.pop_all()
        self.size = size
        part.seek(0)
        return part

    def _keep_whole(self, response: requests.Response) -> IO[bytes]:
        if response.headers.get("Content-Length", "")[:18].isdecimal():
            self._refuse_above_limit(int(response.headers["Content-Length"][:18]))
        with ExitStack() as on_failure:
            body = on_failure.enter_context(self._receive(response, MAX_DOWNLOAD_BYTES))
            size = body.tell()
            is_proven = self._check_checksums(response, body) or bodies.is_framed(response.headers)
            if encodings := bodies.encodings_of(response.headers):
                with body as packed:
                    body = on_failure.enter_context(spool())
                    self._decode(packed, encodings, body, size)
                size = body.tell()
            elif not (is_proven or bodies.ends_like_a_whole_file(body)):
                if not self._sha256:
                    raise Mismatch(self.name, "it ends within a line, and its host gives no length")
                self.check_digest(body)
            on_failure.pop_all()
        self._whole, self.size = body, size
        return spool()

    def _receive(self, response: requests.Response, most: int) -> IO[bytes]:
        """The body as it was sent, read until it ends or is longer than `most`."""
        with ExitStack() as on_failure:
            body = on_failure.enter_context(spool())
            for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
                body.write(chunk)
                self._refuse_above_limit(body.tell())
                if body.tell() > most:
                    break
            on_failure.pop_all()
        return body

    def _check_checksums(self, response: requests.Response, body: IO[bytes]) -> bool:
        """Returns whether the host gave any."""
        checksums = bodies.checksums_of(response.headers)
        if any(bodies.hash_of(body, algorithm) != given for algorithm, given in checksums):
            raise Mismatch(self.name, "it does not match the checksum that its host gives")
        return bool(checksums)

    def _decode(self, packed: IO[bytes], encodings: list[str], into: IO[bytes], size: int) -> None:
        limit = MAX_SAMPLED_BYTES if may_hold_samples(self.name, MAX_FILE_BYTES) else MAX_FILE_BYTES
        if encodings not in bodies.READABLE_ENCODINGS:
            raise BadInput(self.name, f"has Content-Encoding: {', '.join(encodings[:3])}; use gzip, or none")
        for chunk in bodies.decoded(self.name, packed, encodings[0]):
            into.write(chunk)
            if into.tell() > size + limit:
                raise BadInput(self.name, f"is above the limit of {limit:,} bytes unpacked")

    @contextmanager
    def _open(self, span: _Span | None, deadline: float) -> Iterator[requests.Response]:
        for _ in range(MAX_REDIRECTS + 1):
            self._check_host()
            with self._request(span, self._time_until(deadline)) as response:
                if response.is_redirect:
                    self._follow(response.headers["Location"])
                elif span and response.status_code in (400, 416, 501):
                    span = None
                else:
                    self._check_status(response.status_code)
                    yield response
                    return
        raise BadInput(self.name, f"redirects more than {MAX_REDIRECTS} times")

    def _follow(self, location: str) -> None:
        try:
            self._url = urljoin(self._url, location)
        except ValueError:
            raise BadInput(self.name, "its address is not a valid URL") from None

    def _request(self, span: _Span | None, seconds: float) -> requests.Response:
        http = self._storage.http
        headers = {"Accept-Encoding": "identity"} | ({"Range": span.header} if span else {})
        request = http.prepare_request(requests.Request("GET", self._url, headers))
        settings: Any = http.merge_environment_settings(self._url, {}, True, None, None)
        # With `total`, the time to connect is taken off the time to read.
        settings["timeout"] = Timeout(total=seconds, connect=self._storage.seconds * SILENT_SHARE)
        # The adapter itself: a session reads a redirect's whole body, however large.
        return http.get_adapter(self._url).send(request, **settings)

    def _check_host(self) -> None:
        try:
            url = parse_url(self._url)
        except LocationParseError:
            raise BadInput(self.name, "its address is not a valid URL") from None
        if url.scheme not in ("http", "https") or not url.host or url.auth:
            raise BadInput(self.name, "its address is not a plain http(s) URL")
        if self._hosts is not None and not any(matches_glob(url.host, glob) for glob in self._hosts):
            raise BadInput(self.name, f"the host {url.host} is not in BASELINE_BOT_RESULT_HOSTS")

    def _check_status(self, status: int) -> None:
        if status in (200, 206):
            return
        # A signed link that is refused has run out, and the next try gets a new one.
        if status >= 500 or status in (408, 429) or (status == 403 and self._hosts is None):
            raise Unavailable(f"{self.name}: its host answered {status}")
        if status in (403, 404, 410):
            raise Absent(self.name)
        raise BadInput(self.name, f"its host answered {status}")

    def _refuse_above_limit(self, size: int) -> None:
        if size > MAX_DOWNLOAD_BYTES:
            raise BadInput(self.name, f"needs a download above the limit of {MAX_DOWNLOAD_BYTES:,} bytes")
