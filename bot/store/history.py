"""Trunk's runs, kept after GitHub has let their artifacts and the runs themselves expire."""

import hashlib
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import AliasChoices, BaseModel, Field
from sqlalchemy import Select, delete, select, update

from bot.core.ci.results import Actual
from bot.core.ci.runs import Run
from bot.core.ci.validity import Source
from bot.store.database import Database
from bot.store.packing import pack, unpack
from bot.store.schema import trunk_actuals, trunk_runs

_BATCH = 500


class StoredRun(BaseModel, frozen=True):
    """One run. It names jobs and files rather than baselines, so it outlives changes to the config."""

    run: Run
    # A digest of the config that it was read under. Stored as `recipe`.
    settings_digest: str = Field(
        serialization_alias="recipe", validation_alias=AliasChoices("recipe", "settings_digest")
    )
    actuals: tuple[tuple[Source, str], ...]
    reruns: Mapping[str, datetime] = {}  # By name, when the jobs started whose results are a re-run's.


def _packed(record: StoredRun) -> bytes:
    return zlib.compress(record.model_dump_json(by_alias=True).encode())


class History:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def save(
        self,
        repo: str,
        run: Run,
        settings_digest: str,
        actuals: Mapping[Source, Actual],
        reruns: Mapping[str, datetime] | None = None,
    ) -> StoredRun:
        packed = {source: pack(actual) for source, actual in actuals.items()}
        digests = {source: hashlib.sha256(data).hexdigest()[:24] for source, data in packed.items()}
        record = StoredRun(
            run=run, settings_digest=settings_digest, actuals=tuple(digests.items()), reruns=reruns or {}
        )
        created_at = run.created_at.timestamp()
        used_at = max(self._clock(), created_at)
        distinct = sorted({digests[source]: data for source, data in packed.items()}.items())
        row = {"repo": repo, "run_id": run.id, "branch": run.branch, "workflow": run.workflow, "sha": run.sha}
        row |= {"created_at": created_at, "record": _packed(record)}
        with self._database.transaction() as connection:
            if distinct:
                rows = [{"digest": digest, "actual": data, "used_at": used_at} for digest, data in distinct]
                connection.execute(self._database.upsert(trunk_actuals, keep=["actual"]), rows)
            connection.execute(self._database.upsert(trunk_runs), [row])
        return record

    def _records(self, query: Select[bytes]) -> list[StoredRun]:
        rows = self._database.read(query.order_by(trunk_runs.c.created_at.desc(), trunk_runs.c.run_id.desc()))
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
        """The workflow's first runs from that time on."""
        query = self._on(repo, branch).where(
            trunk_runs.c.workflow == workflow, trunk_runs.c.created_at >= time.timestamp()
        )
        return self._records(query.order_by(trunk_runs.c.created_at).limit(most))

    def copy_to(self, other: "History", repo: str, records: Sequence[StoredRun]) -> None:
        """Saves these runs in another database, under its key for the repository."""
        actuals = self.actuals([digest for record in records for _, digest in record.actuals])
        for record in records:
            own = {source: actuals[digest] for source, digest in record.actuals if digest in actuals}
            other.save(repo, record.run, record.settings_digest, own, record.reruns)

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
