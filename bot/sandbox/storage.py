"""The storage host: signed artifact and log links (Azure, on GitHub) and a public bucket (S3)."""

import hmac
import re
import secrets

from bot.sandbox.messages import Request, Response, redirect

BUCKET = "/bucket"


class Storage:
    def __init__(self) -> None:
        self.objects: dict[str, bytes] = {}
        self.headers: dict[str, dict[str, str]] = {}  # Stored with an object, such as Content-Encoding.
        self.redirects: dict[str, str] = {}
        self._secret = secrets.token_bytes(16)

    def signed(self, path: str, content: bytes) -> str:
        """Make content available, and return the path and query that fetch it."""
        self.objects[path] = content
        return f"{path}?sig={self._signature(path)}"

    def serve(self, request: Request, ranges: bool) -> Response:
        if "Authorization" in request.headers:
            return _error(400, "InvalidAuthenticationInfo")
        if request.method not in ("GET", "HEAD"):
            return _error(405, "MethodNotAllowed")
        public = request.path.startswith(f"{BUCKET}/")
        if not public and request.query.get("sig") != self._signature(request.path):
            return _error(403, "AuthenticationFailed")
        if request.path in self.redirects:
            return redirect(self.redirects[request.path])
        if request.path not in self.objects:
            # S3 says 404 only to those who may list the bucket.
            return _error(403, "AccessDenied")
        content = memoryview(self.objects[request.path])
        wanted = request.headers.get("Range", "")
        response = _ranged(content, wanted, suffixes=public) if ranges else Response(200, content)
        response.headers |= self.headers.get(request.path, {})
        return response

    def _signature(self, path: str) -> str:
        return hmac.new(self._secret, path.encode(), "sha256").hexdigest()


def _ranged(content: memoryview, wanted: str, suffixes: bool) -> Response:
    size = len(content)
    headers = {"accept-ranges": "bytes", "content-type": "application/octet-stream"}
    if span := re.fullmatch(r"bytes=(\d+)-(\d*)", wanted):
        start, end = int(span[1]), min(int(span[2] or size) + 1, size)
    elif suffixes and (tail := re.fullmatch(r"bytes=-(\d+)", wanted)):
        start, end = max(size - int(tail[1]), 0), size
    else:
        return Response(200, content, headers)
    if start >= end:
        return Response(416, headers={"content-range": f"bytes */{size}"})
    return Response(206, content[start:end], headers | {"content-range": f"bytes {start}-{end - 1}/{size}"})


def _error(status: int, code: str) -> Response:
    return Response(
        status, f"<Error><Code>{code}</Code></Error>".encode(), {"content-type": "application/xml"}
    )
