"""Checks that a downloaded body is complete, and removes its `Content-Encoding`."""

import base64
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, cast

from bot.github.errors import Unavailable

CHUNK_BYTES = 2**16
ZIP_END = b"PK\x05\x06"

_BASE64 = r"([A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{43}=)"
# A header, the hash that it gives, and where in its value. S3's ETag is not always a hash, so it is not here.
_CHECKSUMS = (
    ("Content-MD5", "md5", rf"^{_BASE64}$"),
    ("x-ms-blob-content-md5", "md5", rf"^{_BASE64}$"),
    ("x-goog-hash", "md5", rf"\bmd5={_BASE64}"),
    ("x-amz-checksum-sha256", "sha256", rf"^{_BASE64}$"),
    ("Content-Digest", "sha256", rf"\bsha-256=:{_BASE64}:"),
    ("Repr-Digest", "sha256", rf"\bsha-256=:{_BASE64}:"),
)
# Buckets hand back whatever was stored in this header, such as `utf-8` or `aws-chunked`, which mean nothing.
_COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")
READABLE_ENCODINGS = (["gzip"], ["x-gzip"], ["deflate"])


class Incomplete(Unavailable):
    """Not all of an object arrived. Another try may bring it."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self.name, self.cause = name, cause


class Mismatch(Incomplete):
    """The response ended normally, but its body does not match its headers."""


def encodings_of(headers: Mapping[str, str]) -> list[str]:
    """The compressions that were applied to the body, in order."""
    named = (name.strip() for name in headers.get("Content-Encoding", "").lower().split(","))
    return [name for name in named if name in _COMPRESSIONS]


def is_framed(headers: Mapping[str, str]) -> bool:
    """Whether HTTP marks the body's end. If not, a broken connection looks like the end."""
    chunked = "chunked" in headers.get("Transfer-Encoding", "").lower()
    return chunked or headers.get("Content-Length", "").isdecimal()


def checksums_of(headers: Mapping[str, str]) -> list[tuple[str, bytes]]:
    """The hashes that the headers give for the whole object as it was sent, each with its algorithm."""
    # Google's storage can unpack an object on the way, and still gives the hash of the packed one.
    if headers.get("x-goog-stored-content-encoding") == "gzip" and not encodings_of(headers):
        return []
    found = ((algorithm, re.search(form, headers.get(name, ""))) for name, algorithm, form in _CHECKSUMS)
    return [(algorithm, base64.b64decode(match[1])) for algorithm, match in found if match]


def hash_of(body: IO[bytes], algorithm: str) -> bytes:
    """The hash of all of the body."""
    body.seek(0)
    hashed = hashlib.file_digest(
        cast(io.BufferedIOBase, body), lambda: hashlib.new(algorithm, usedforsecurity=False)
    )
    return hashed.digest()


def ends_like_a_whole_file(body: IO[bytes]) -> bool:
    """Whether it ends as a zip, a line or a JSON document does. A number that was cut short does not."""
    body.seek(max(0, body.seek(0, io.SEEK_END) - CHUNK_BYTES))
    ending = body.read()
    body.seek(0)
    is_json = body.read(1) + ending[-1:] in (b"{}", b"[]")
    return is_json or ending.endswith((b"\n", b"\r")) or ZIP_END in ending


def decoded(name: str, body: IO[bytes], encoding: str) -> Iterator[bytes]:
    """The body without its compression, in chunks of bounded size.

    urllib3's decoding is not used, because it takes a cut-off stream for a whole one.
    """
    body.seek(0)
    try:
        if encoding == "deflate":
            yield from _inflated(body)
        else:
            with gzip.GzipFile(fileobj=body, mode="rb") as file:
                yield from iter(lambda: file.read(CHUNK_BYTES), b"")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise Mismatch(name, f"its {encoding} data is cut off or damaged") from None


def _inflated(body: IO[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        packed = inflater.unconsumed_tail or body.read(CHUNK_BYTES)
        chunk = inflater.decompress(packed, CHUNK_BYTES)
        if not (packed or chunk):
            raise EOFError
        yield chunk
