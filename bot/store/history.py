"""Trunk's runs, kept after GitHub has let their artifacts and the runs themselves expire."""

import hashlib
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Select, delete, select, update

from bot.core.ci.results import Actual
from bot.core.ci.runs import Run
from bot.core.ci.validity import Source
from bot.store.database import Database
from bot.store.packing import pack, unpack
from bot.store.schema import trunk_actuals, trunk_runs

_BATCH = 500


class StoredAttempt(BaseModel, frozen=True):
    """What the jobs that ran in one attempt of a run left: the digest of each actual."""

    number: int
    started_at: datetime
    actuals: tuple[tuple[Source, str], ...]


class StoredRun(BaseModel, frozen=True):
    """One run. It names jobs and files rather than baselines, so it outlives changes to the config."""

    run: Run
    committed_at: datetime  # The date of its commit, which gives its place in the history.
    settings_digest: str  # Of the config that it was read under.
    attempts: tuple[StoredAttempt, ...]

    @property
    def actuals(self) -> list[tuple[Source, str]]:
        """The source and digest of each actual, of all attempts."""
        return [each for attempt in self.attempts for each in attempt.actuals]


def _packed(record: StoredRun) -> bytes:
    return zlib.compress(record.model_dump_json().encode())


class History:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def save(
        self,
        repo: str,
        run: Run,
        committed_at: datetime,
        settings_digest: str,
        attempts: Mapping[int, tuple[datetime, Mapping[Source, Actual]]],
    ) -> StoredRun:
        """Stores a run. `attempts` has, by number, when each began and what its jobs left."""
        packed: dict[str, bytes] = {}

        def digest_of(actual: Actual) -> str:
            data = pack(actual)
            digest = hashlib.sha256(data).hexdigest()[:24]
            packed[digest] = data
            return digest

        stored = tuple(
            StoredAttempt(
                number=number, started_at=start, actuals=tuple((s, digest_of(a)) for s, a in actuals.items())
            )
            for number, (start, actuals) in sorted(attempts.items())
        )
        record = StoredRun(
            run=run, committed_at=committed_at, settings_digest=settings_digest, attempts=stored
        )
        self._write(repo, record, packed)
        return record

    def _write(self, repo: str, record: StoredRun, packed: Mapping[str, bytes]) -> None:
        run, created_at = record.run, record.run.created_at.timestamp()
        used_at = max(self._clock(), created_at)
        row = {"repo": repo, "run_id": run.id, "branch": run.branch, "workflow": run.workflow, "sha": run.sha}
        row |= {"created_at": created_at, "committed_at": record.committed_at.timestamp()}
        rows = [{"digest": digest, "actual": packed[digest], "used_at": used_at} for digest in sorted(packed)]
        with self._database.transaction() as connection:
            if rows:
                connection.execute(self._database.upsert(trunk_actuals, keep=["actual"]), rows)
            connection.execute(self._database.upsert(trunk_runs), [row | {"record": _packed(record)}])

    def _records(self, query: Select[bytes]) -> list[StoredRun]:
        """The newest commit's runs come first."""
        order = (trunk_runs.c.committed_at, trunk_runs.c.created_at, trunk_runs.c.run_id)
        rows = self._database.read(query.order_by(*(column.desc() for column in order)))
        return [StoredRun.model_validate_json(zlib.decompress(row.record)) for row in rows]

    def _on(self, repo: str, branch: str) -> Select[bytes]:
        return select(trunk_runs.c.record).where(trunk_runs.c.repo == repo, trunk_runs.c.branch == branch)

    def at_commits(self, repo: str, branch: str, shas: Collection[str]) -> list[StoredRun]:
        # The branch is left out of the query, which would otherwise tempt SQLite to the wrong index.
        query = select(trunk_runs.c.record).where(trunk_runs.c.repo == repo, trunk_runs.c.sha.in_(shas))
        return [record for record in self._records(query) if record.run.branch == branch]

    def newest(self, repo: str, branch: str, workflow: str, most: int) -> list[StoredRun]:
        return self._records(self._on(repo, branch).where(trunk_runs.c.workflow == workflow).limit(most))

    def last_commit(self, repo: str, branch: str) -> str | None:
        return next((record.run.sha for record in self._records(self._on(repo, branch).limit(1))), None)

    def rename(self, repo: str, name: str, branches: Mapping[str, str]) -> None:
        """Gives the repository's runs its new name, and the new names of these branches."""
        for record in self._records(select(trunk_runs.c.record).where(trunk_runs.c.repo == repo)):
            branch = branches.get(record.run.branch, record.run.branch)
            renamed = record.model_copy(update={"run": replace(record.run, head_repo=name, branch=branch)})
            row = update(trunk_runs).where(trunk_runs.c.repo == repo, trunk_runs.c.run_id == record.run.id)
            self._database.write(row.values(branch=branch, record=_packed(renamed)))

    def since(self, repo: str, branch: str, workflow: str, time: datetime, most: int) -> list[StoredRun]:
        """The workflow's first runs of commits from that time on."""
        query = self._on(repo, branch).where(
            trunk_runs.c.workflow == workflow, trunk_runs.c.committed_at >= time.timestamp()
        )
        return self._records(query.order_by(trunk_runs.c.committed_at).limit(most))

    def copy_to(self, other: "History", repo: str, records: Sequence[StoredRun]) -> None:
        """Saves these runs in another database, under its key for the repository."""
        actuals = self.actuals([digest for record in records for _, digest in record.actuals])
        for record in records:
            other._write(repo, record, {d: pack(actuals[d]) for _, d in record.actuals if d in actuals})

    def actuals(self, digests: Collection[str]) -> dict[str, Actual]:
        wanted = sorted(set(digests))
        found: dict[str, Actual] = {}
        for start in range(0, len(wanted), _BATCH):
            query = select(trunk_actuals).where(trunk_actuals.c.digest.in_(wanted[start : start + _BATCH]))
            found |= {row.digest: unpack(row.actual) for row in self._database.read(query)}
        return found

    def prune(self, before: float) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(trunk_runs).where(trunk_runs.c.created_at < before))
            connection.execute(delete(trunk_actuals).where(trunk_actuals.c.used_at < before))
