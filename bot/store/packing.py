"""Results as compressed JSON. What is stored stays readable, so this format only ever gains keys."""

import json
import zlib
from dataclasses import asdict

from bot.core.ci.results import Actual, Cause, Why
from bot.core.tables.reader import Row


def pack(actual: Actual) -> bytes:
    document = {"rows": actual.rows, "cause": actual.cause and asdict(actual.cause)}
    return zlib.compress(json.dumps(document, separators=(",", ":")).encode())


def unpack(data: bytes) -> Actual:
    document = json.loads(zlib.decompress(data))
    cause = document["cause"] and Cause(**document["cause"] | {"why": Why(document["cause"]["why"])})
    return Actual(tuple(Row(tuple(key), cells) for key, cells in document["rows"]), cause)
