"""Trunk's runs keep each attempt's results apart, and are ordered by their commits."""

import json
import zlib
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _keep_trunk_by_commit_and_attempt()


def _keep_trunk_by_commit_and_attempt() -> None:
    op.add_column("trunk_runs", sa.Column("committed_at", sa.Double(), nullable=False, server_default="0"))
    op.drop_index("trunk_runs_by_workflow", "trunk_runs")
    op.create_index("trunk_runs_by_workflow", "trunk_runs", ["repo", "branch", "workflow", "committed_at"])
    connection = op.get_bind()
    # Commits' dates were not stored. The start of a commit's first run is the nearest that is known.
    firsts = sa.text("SELECT repo, sha, min(created_at) AS first FROM trunk_runs GROUP BY repo, sha")
    of_commit = sa.text("SELECT run_id, record FROM trunk_runs WHERE repo = :repo AND sha = :sha")
    change = sa.text(
        "UPDATE trunk_runs SET committed_at = :first, record = :record WHERE repo = :repo AND run_id = :id"
    )
    for repo, sha, first in connection.execute(firsts).all():
        for run_id, packed in connection.execute(of_commit, {"repo": repo, "sha": sha}).all():
            record = _by_attempt(json.loads(zlib.decompress(packed)), datetime.fromtimestamp(first, UTC))
            packed = zlib.compress(json.dumps(record).encode())
            connection.execute(change, {"first": first, "record": packed, "repo": repo, "id": run_id})


def _by_attempt(old: dict[str, Any], committed_at: datetime) -> dict[str, Any]:
    """A record held each job's newest results, and since 0.2.0 the start of those that were re-runs."""
    run, reruns = old["run"], old.get("reruns", {})
    first = [each for each in old["actuals"] if each[0][0] not in reruns]
    again = [each for each in old["actuals"] if each[0][0] in reruns]
    attempts = [{"number": 1, "started_at": run["created_at"], "actuals": first}] if first else []
    if again:
        attempts.append({"number": run["attempt"], "started_at": min(reruns.values()), "actuals": again})
    return {
        "run": run,
        "committed_at": committed_at.isoformat(),
        "settings_digest": old["recipe"],
        "attempts": attempts,
    }
