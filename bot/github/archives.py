"""The wanted files of an artifact, read without fetching the rest of it."""

import io
import shutil
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from remotezip import PartialBuffer, RemoteZip, RemoteZipError

from bot.core.errors import MAX_FILE_BYTES, BadInput
from bot.core.tables.samples import MAX_SAMPLED_BYTES, may_hold_samples, without_samples
from bot.github.bodies import ZIP_END
from bot.github.downloads import MAX_DOWNLOAD_BYTES, Link, spool

TAIL_BYTES = 64 * 2**10
MAX_DIRECTORY_BYTES = 4 * 2**20
MAX_INNER_ZIPS = 20
MAX_WANTED_FILES = 1_000
NAMES_KEPT = 200
LARGE_BYTES = 2**17

Turn = AbstractContextManager[object]

_DAMAGE = (
    BadZipFile,
    RemoteZipError,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    ValueError,
    OverflowError,
)


@dataclass
class Contents:
    names: list[str] = field(default_factory=list)  # The first few, for the message about a missing file.
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_large(self) -> bool:
        return sum(map(len, self.files.values())) > LARGE_BYTES


@contextmanager
def unpacked(link: Link, wanted: Callable[[str], bool], turn: Turn) -> Iterator[Contents]:
    """Unpacks the wanted files. Parse them inside the `with` block, which limits memory use.

    `turn` is a reentrant lock that is held for a large input, so that parallel downloads cannot add up.
    """
    with link, ExitStack() as stack:
        reader = _Reader(link.name, wanted, stack, turn)
        try:
            reader.read(link)
        except _DAMAGE as error:
            why = str(error)[:200] or "it is cut off"
            raise BadInput(link.name, f"is not a valid zip file ({why})") from None
        yield reader.contents


class _Reader:
    def __init__(self, name: str, wanted: Callable[[str], bool], stack: ExitStack, turn: Turn) -> None:
        self.name, self.wanted, self.stack, self._turn = name, wanted, stack, turn
        self.contents = Contents()
        self.unpacked = self.spooled = self.sampled = 0

    def read(self, link: Link) -> None:
        tail = link.tail(TAIL_BYTES)
        size = link.size or 0
        # An artifact may be a plain file, and only its content shows whether it is a zip.
        if ZIP_END not in tail and self.wanted(self.name):
            self._reserve(self.name, size)
            with io.BytesIO(tail) if len(tail) == size else link.part(0, size) as whole:
                self.contents = Contents([self.name], {self.name: self._take(self.name, whole, size)})
                link.check_digest(whole)  # Only here: each file in a zip has its own checksum.
        elif ZIP_END not in tail and self.name.lower().endswith((".csv", ".json", ".txt")):
            self.contents = Contents([self.name])
        else:
            self._read_zip(_Ranges(self, size, tail, link.part), nested=False)

    def _read_zip(self, ranges: "_Ranges", *, nested: bool) -> None:
        with RemoteZip(self.name, len(ranges.tail), fetcher=lambda *_, **__: ranges) as archive:
            # Windows tools write backslashes. `is_dir` fails on the empty name that damage can leave.
            members = {m.filename.replace("\\", "/"): m for m in archive.infolist() if m.filename[-1:] != "/"}
            self.contents.names += islice(members, NAMES_KEPT - len(self.contents.names))
            chosen = {path: member for path, member in members.items() if self.wanted(path)}
            if len(self.contents.files) + len(chosen) > MAX_WANTED_FILES:  # Each can cost a request.
                raise BadInput(self.name, f"holds more than the limit of {MAX_WANTED_FILES:,} result files")
            for path, member in sorted(chosen.items(), key=lambda pair: pair[1].header_offset):
                self._reserve(path, member.file_size)
                with self._open(archive, member) as file:
                    self.contents.files[path] = self._take(path, file, member.file_size)
            if not (nested or chosen):
                inner = (member for path, member in members.items() if path.lower().endswith(".zip"))
                for member in islice(inner, MAX_INNER_ZIPS):
                    self._read_inner(archive, member)

    def _read_inner(self, archive: ZipFile, member: ZipInfo) -> None:
        self.spooled += member.file_size
        if self.spooled > MAX_DOWNLOAD_BYTES:
            raise BadInput(self.name, f"holds zips above the limit of {MAX_DOWNLOAD_BYTES:,} bytes")
        if self.spooled > MAX_FILE_BYTES:  # Temporary files add up too.
            self.take_turn(self.spooled)
        with self._open(archive, member) as packed, spool() as file:
            shutil.copyfileobj(packed, file)

            def part(start: int, end: int) -> IO[bytes]:
                self.take_turn(end - start)
                file.seek(start)
                return io.BytesIO(file.read(min(end - start, 2 * MAX_FILE_BYTES)))

            size = file.tell()
            self._read_zip(
                _Ranges(self, size, part(max(0, size - TAIL_BYTES), size).read(), part), nested=True
            )

    def _open(self, archive: ZipFile, member: ZipInfo) -> IO[bytes]:
        # `zipfile` unpacks the other methods without a bound, whatever size the member declares.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.flag_bits & 1:
            raise BadInput(self.name, f"holds '{member.filename}' encrypted, or packed other than by deflate")
        return archive.open(member)

    def _reserve(self, path: str, size: int) -> None:
        """Counts a file before it is downloaded. What stays of one with samples is known only afterwards."""
        if not may_hold_samples(path, size):
            self._count(path, size)
            return
        self.sampled += size
        if self.sampled > MAX_SAMPLED_BYTES:
            raise BadInput(
                path, f"brings the JSON files above the limit of {MAX_SAMPLED_BYTES:,} bytes unpacked"
            )
        self.take_turn(size)

    def _take(self, path: str, file: IO[bytes], size: int) -> bytes:
        if not may_hold_samples(path, size):
            return file.read(size + 1)
        data = without_samples(file)
        self._count(path, len(data))
        return data

    def _count(self, path: str, size: int) -> None:
        self.unpacked += size
        if self.unpacked > MAX_FILE_BYTES:
            raise BadInput(path, f"brings the results above the limit of {MAX_FILE_BYTES:,} bytes unpacked")
        self.take_turn(self.unpacked)

    def take_turn(self, size: int) -> None:
        if size > LARGE_BYTES:
            self.stack.enter_context(self._turn)


@dataclass
class _Ranges:
    """remotezip's fetcher, over a source whose end has been read already."""

    reader: _Reader
    size: int
    tail: bytes
    part: Callable[[int, int], IO[bytes]]

    def fetch(self, span: tuple[int, int | None], stream: bool = False) -> PartialBuffer:
        first, last = span
        tail_start = self.size - len(self.tail)
        start, end = (tail_start, self.size) if last is None else (first, min(last + 1, self.size))
        if not 0 <= start < end:
            raise BadZipFile("it is empty or cut off")
        if not stream:  # The directory, which is held in memory.
            if end - start > MAX_DIRECTORY_BYTES:
                raise BadInput(self.reader.name, f"lists more than {MAX_DIRECTORY_BYTES:,} bytes of names")
            self.reader.take_turn(end - start)
        in_tail = start >= tail_start
        data = (
            io.BytesIO(self.tail[start - tail_start : end - tail_start]) if in_tail else self.part(start, end)
        )
        return (_Member if stream else PartialBuffer)(data, start, end - start, stream)


class _Member(PartialBuffer):  # type: ignore[misc]
    def read(self, size: int = 0) -> bytes:
        # remotezip turns a damaged header's length of 0 into "the rest of the zip", read into memory.
        if size > 2 * MAX_FILE_BYTES:
            raise BadZipFile("a member's header is damaged")
        data: bytes = super().read(size)
        return data
