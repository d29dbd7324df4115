"""Short names for values. They are stored, and kept in pull requests, so the method must not change."""

import hashlib


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]
