"""What can go wrong with BASELINE_BOT_DATABASE_URL, in words for the person who set it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import ArgumentError, DBAPIError

from bot.entry import logs
from bot.entry.errors import Problem
from bot.store.database import TooNew


@contextmanager
def database_problems(url: str) -> Iterator[None]:
    """Checks the URL, and turns errors from opening the database inside the block into a `Problem`."""
    if not re.match(r"sqlite:///[^?]|postgres(ql(\+psycopg)?)?://", url) or ":memory:" in url:
        raise Problem("BASELINE_BOT_DATABASE_URL should be sqlite:///FILE or postgresql://…")
    try:
        yield
    except ModuleNotFoundError:
        raise Problem("PostgreSQL needs the extra: in a clone, pip install '.[postgres]'") from None
    except (ArgumentError, ValueError):
        raise Problem("BASELINE_BOT_DATABASE_URL is not a valid database URL") from None
    except TooNew:
        raise Problem("the database was written by a later version of baseline-bot; upgrade") from None
    except DBAPIError as error:
        raise Problem(f"the database cannot be opened: {logs.redacted(str(error.orig))}") from None
