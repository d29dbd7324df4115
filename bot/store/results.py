"""Finished jobs' results. They never change, so each is downloaded once."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from sqlalchemy import delete, select

from bot.core.ci.results import Actual
from bot.store.database import Database
from bot.store.packing import pack, unpack
from bot.store.schema import job_results

Slot = tuple[int, str]  # A job's id, and a digest of how its results were found and read.


class Saved(NamedTuple):
    actual: Actual
    final: bool  # False for a gap seen while the run was going: a later job may yet upload the file.


class JobResults:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def load(self, repo: str, job_ids: Collection[int]) -> dict[Slot, Saved]:
        query = select(job_results).where(job_results.c.repo == repo, job_results.c.job_id.in_(job_ids))
        return {(r.job_id, r.recipe): Saved(unpack(r.actual), r.final) for r in self._database.read(query)}

    def save(self, repo: str, results: Mapping[Slot, Saved]) -> None:
        now = self._clock()
        rows = [
            {
                "repo": repo,
                "job_id": job,
                "recipe": digest,
                "actual": pack(actual),
                "final": final,
                "saved_at": now,
            }
            for (job, digest), (actual, final) in sorted(results.items(), key=lambda item: item[0])
        ]
        if rows:
            self._database.write(self._database.upsert(job_results), rows)

    def prune(self, before: float) -> None:
        self._database.write(delete(job_results).where(job_results.c.saved_at < before))
