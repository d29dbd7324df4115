"""Bytes from storage hosts, by range where they allow it. No request from here carries a token."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from http.cookiejar import DefaultCookiePolicy
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from bot.core.errors import BadInput
from bot.github.errors import Unavailable, retry_read

MAX_DOWNLOAD_BYTES = 512 * 2**20
MAX_REDIRECTS = 5
PARALLEL_DOWNLOADS = 32
TIMEOUT = 30


class Absent(Exception):
    """The bucket has no such object, or keeps it private: S3 answers the same for both."""


def spool() -> IO[bytes]:
    return SpooledTemporaryFile(2**20)


class Storage:
    def __init__(self, hosts: Sequence[str]) -> None:
        self.hosts = tuple(hosts)
        self._http = requests.Session()
        # An `auth` that does nothing keeps `.netrc` out; the environment's proxies still apply.
        self._http.auth = lambda request: request
        self._http.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        for scheme in ("http://", "https://"):
            self._http.mount(scheme, HTTPAdapter(pool_maxsize=PARALLEL_DOWNLOADS))

    def public(self, url: str) -> "Link":
        """A link from a repository's config, which may reach only the allowed hosts."""
        return Link(self._http, urlsplit(url).path.rpartition("/")[2] or "the bucket", url, self.hosts)

    def signed(self, name: str, url: str, size: int | None = None) -> "Link":
        """A link that GitHub gave out. Its query is a secret, so no message may quote it."""
        return Link(self._http, name, url, None, size)


class Link:
    def __init__(
        self,
        http: requests.Session,
        name: str,
        url: str,
        hosts: Sequence[str] | None,
        size: int | None = None,
    ) -> None:
        self.name = name
        self._http, self._url, self._hosts = http, url, hosts
        self.size = size
        self._whole: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._whole:
            self._whole.close()

    def tail(self, length: int) -> bytes:
        """The last bytes. Afterwards `size` is the true size."""
        if self.size is None and self._hosts is None:
            # GitHub's storage takes no suffix range, so the size must be known first.
            self._download("0-0", 1).close()
        for _ in range(2):
            assumed = self.size
            if self._whole is None:
                span = f"-{length}" if assumed is None else f"{max(0, assumed - length)}-"
                with self._download(span, length) as part:
                    # The size that GitHub lists for an old artifact is not that of its zip.
                    if self._whole is None and assumed in (None, self.size):
                        return part.read()
        size = self.size or 0
        with self.part(max(0, size - length), size) as part:
            return part.read()

    def part(self, start: int, end: int) -> IO[bytes]:
        """The bytes from `start` up to `end`, in a temporary file for the caller to close."""
        self._refuse_above_limit(end - start)
        part = spool() if self._whole or start == end else self._download(f"{start}-{end - 1}", end - start)
        if self._whole:
            self._whole.seek(start)
            while chunk := self._whole.read(min(2**20, end - self._whole.tell())):
                part.write(chunk)
            part.seek(0)
        return part

    @retry_read
    def _download(self, span: str | None, length: int) -> IO[bytes]:
        """The range. A host that ignores ranges sends everything, which is kept for later reads."""
        with self._open(span) as response:
            total = re.fullmatch(r"bytes \d+-\d+/(\d+)", response.headers.get("Content-Range", ""))
            ranged = response.status_code == 206
            if ranged and not total:
                raise BadInput(self.name, "its host answers a range request without saying the size")
            if not ranged and response.headers.get("Content-Length", "").isdecimal():
                self._refuse_above_limit(int(response.headers["Content-Length"]))
            received = spool()
            for chunk in response.iter_content(2**16):
                received.write(chunk)
                self._refuse_above_limit(received.tell())
                if ranged and received.tell() > length:
                    break
        self.size = int(total[1]) if ranged and total else received.tell()
        received.seek(0)
        if ranged:
            return received
        self._whole = received
        return spool()

    @contextmanager
    def _open(self, span: str | None) -> Iterator[requests.Response]:
        try:
            for _ in range(MAX_REDIRECTS + 1):
                self._check_host()
                with self._request(span) as response:
                    if response.is_redirect:
                        self._follow(response.headers["Location"])
                    elif span and response.status_code in (400, 416, 501):
                        span = None
                    else:
                        self._check_status(response.status_code)
                        yield response
                        return
        except requests.RequestException as error:
            raise Unavailable(f"{self.name}: the download broke off ({type(error).__name__})") from None
        raise BadInput(self.name, f"redirects more than {MAX_REDIRECTS} times")

    def _follow(self, location: str) -> None:
        try:
            self._url = urljoin(self._url, location)
        except ValueError:
            raise BadInput(self.name, "its address is not a valid URL") from None

    def _request(self, span: str | None) -> requests.Response:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={span}"} if span else {})
        request = self._http.prepare_request(requests.Request("GET", self._url, headers))
        settings: Any = self._http.merge_environment_settings(self._url, {}, True, None, None)
        # The adapter itself: a session reads a redirect's whole body, however large.
        return self._http.get_adapter(self._url).send(request, timeout=TIMEOUT, **settings)

    def _check_host(self) -> None:
        try:
            url = parse_url(self._url)
        except LocationParseError:
            raise BadInput(self.name, "its address is not a valid URL") from None
        if url.scheme not in ("http", "https") or not url.host or url.auth:
            raise BadInput(self.name, "its address is not a plain http(s) URL")
        if self._hosts is not None and not any(fnmatchcase(url.host, glob) for glob in self._hosts):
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
