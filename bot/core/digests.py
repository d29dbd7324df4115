"""Short hashes. They are kept in the database and in pull requests, so the method must not change."""

import hashlib


def digest_of(*parts: object) -> str:
    """A short hash of the values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]
