"""What was last published on each pull request. Losing it costs requests, never correctness."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, bindparam, delete, or_, select

from bot.core.review.on_trunk import AWAITS_TRUNK_SECONDS
from bot.store.database import Database
from bot.store.schema import reports

ANY_TRUNK_RUN = "*"

_OF_REPO = select(reports).where(reports.c.repo == bindparam("repo"))
_BY_NUMBER = _OF_REPO.where(reports.c.number == bindparam("number"))
_BY_HEAD = _OF_REPO.where(reports.c.head == bindparam("head"))
_BY_BASE = _OF_REPO.where(reports.c.stacked_on == bindparam("base"), reports.c.head != "")


@dataclass
class Published:
    """The comment and check that were last written. A digest is None if unknown, empty if none exists."""

    repo: str
    number: int
    head: str = ""
    comment_id: int | None = None
    comment_digest: str | None = None
    check_id: int | None = None
    check_digest: str | None = None
    in_progress: bool = False
    has_results: bool = False
    awaits_trunk: str | None = None  # The commits whose trunk runs could excuse a finding.
    stacked_on: str | None = None  # Its base, if that is part of a stack.
    looked_at: float = 0.0


class Reports:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def _where(self, *conditions: ColumnElement[bool]) -> list[Published]:
        return [Published(**row._mapping) for row in self._database.read(select(reports).where(*conditions))]

    def get(self, repo: str, number: int) -> Published:
        rows = self._database.read(_BY_NUMBER, repo=repo, number=number)
        return Published(**rows[0]._mapping) if rows else Published(repo, number)

    def save(self, published: Published) -> None:
        self._database.write(
            self._database.upsert(reports), [asdict(published) | {"looked_at": self._clock()}]
        )

    def with_head(self, repo: str, sha: str) -> list[int]:
        return [row.number for row in self._database.read(_BY_HEAD, repo=repo, head=sha)]

    def stacked_on(self, repo: str, branch: str) -> list[int]:
        """The open pull requests that are stacked on this branch."""
        return [row.number for row in self._database.read(_BY_BASE, repo=repo, base=branch)]

    def awaiting(self, repo: str, *commits: str) -> list[int]:
        waits = or_(*map(reports.c.awaits_trunk.contains, commits))
        recent = reports.c.looked_at > self._clock() - AWAITS_TRUNK_SECONDS
        return [each.number for each in self._where(reports.c.repo == repo, recent, waits)]

    def in_progress(self, before: float) -> list[Published]:
        return self._where(reports.c.in_progress.is_(True), reports.c.looked_at < before)

    def prune(self, before: float) -> None:
        self._database.write(delete(reports).where(reports.c.looked_at < before))
