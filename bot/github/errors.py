"""The ways in which a request can fail, sorted by what to do about it."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

P = ParamSpec("P")
T = TypeVar("T")


class GitHubError(Exception):
    """A failed request. The message holds no token or signed link, so users may see it."""


class Unavailable(GitHubError):
    """A temporary failure. A write that ends in one may have taken effect."""


class RateLimited(GitHubError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"GitHub's rate limit is reached for another {seconds:.0f} seconds")
        self.seconds = seconds


class Refused(GitHubError):
    """GitHub rejected the request. Repeating it will not help."""

    def __init__(self, status: int, reason: str, request: str = "", permission: str | None = None) -> None:
        super().__init__(f"{request}: {status} {reason}" if request else reason)
        self.status, self.reason, self.permission = status, reason, permission


class BranchMoved(GitHubError):
    """A commit was refused because someone pushed to the branch first."""


def retry_read(read: Callable[P, T]) -> Callable[P, T]:
    """Only for reads. A failed write is repeated by running its flow again, which looks before it writes."""

    # Each call has its own Retrying: tenacity's decorator shares state that another thread can clear.
    @wraps(read)
    def retrying(*args: P.args, **options: P.kwargs) -> T:
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=wait_random_exponential(multiplier=0.1, max=2),
            stop=stop_after_attempt(4),
            reraise=True,
        )(read, *args, **options)

    return retrying
