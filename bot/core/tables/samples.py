"""Large JSON files, which are mostly lists of raw samples that nothing compares."""

import re
from typing import IO

from bot.core.errors import MAX_FILE_BYTES
from bot.core.tables.records import JSON_SUFFIXES, LEFT_OUT

# pytest-benchmark writes up to 7 MiB of rounds for each fast test. This bounds the time to read one download.
MAX_SAMPLED_BYTES = 256 * 2**20

_CHUNK_BYTES = 2**20
_LONG_LIST = re.compile(rb"\[(?:null,)?[\d\s,.eE+-]{1000,},")
_OVERLAP = 4096  # More than what stays of a list that the next chunk continues.


def may_hold_samples(path: str, size: int) -> bool:
    """Whether a file should be read with `without_samples`."""
    return size > _CHUNK_BYTES and path.lower().endswith(JSON_SUFFIXES)


def without_samples(file: IO[bytes]) -> bytes:
    """The JSON with most of each long list of fractions left out. It is never in memory as a whole.

    Whole numbers stay, since they may be exit codes. It stops once the rest is above the limit for a file.
    """
    kept = bytearray()
    while len(kept) <= MAX_FILE_BYTES and (chunk := file.read(_CHUNK_BYTES)):
        tail = bytes(kept[-_OVERLAP:]) + chunk
        kept[-_OVERLAP:] = _LONG_LIST.sub(lambda found: LEFT_OUT if b"." in found[0] else found[0], tail)
    return bytes(kept)
