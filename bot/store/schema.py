"""The tables. A change here needs a migration. Times are seconds since the epoch."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

metadata = MetaData()

inbox = Table(
    "inbox",
    metadata,
    # SQLite numbers rows by itself only in a column that is called INTEGER.
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("delivery", Text, nullable=False, unique=True),
    Column("key", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("queued", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("received_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Index("inbox_by_key", "key", "state"),
    Index("inbox_by_state", "state", "due_at"),
)

repositories = Table(
    "repositories",
    metadata,
    # The repository's key, which is also in every column called `repo`. It stays through a rename.
    Column("name", Text, primary_key=True),
    Column("default_branch", Text, nullable=False),
    Column("installation", BigInteger),
    Column("config", LargeBinary),
    Column("config_read_at", Double, nullable=False),
    Column("swept_at", Double, nullable=False),
    Column("id", BigInteger),
    Column("present_name", Text),  # Null in rows from 0.1.0, whose key is still their name.
    Index("repositories_by_id", "id", unique=True),
)

reports = Table(
    "reports",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("head", Text, nullable=False),
    Column("comment_id", BigInteger),
    Column("comment_digest", Text),
    Column("check_id", BigInteger),
    Column("check_digest", Text),
    Column("in_progress", Boolean, nullable=False),
    Column("has_results", Boolean, nullable=False),
    Column("awaits_trunk", Text),
    Column("stacked_on", Text),
    Column("looked_at", Double, nullable=False),
    Index("reports_by_head", "repo", "head"),
    Index("reports_by_age", "looked_at"),
)

job_results = Table(
    "job_results",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("job_id", BigInteger, primary_key=True),
    Column("recipe", Text, primary_key=True),
    Column("actual", LargeBinary, nullable=False),
    Column("final", Boolean, nullable=False),
    Column("saved_at", Double, nullable=False),
    Index("job_results_by_age", "saved_at"),
)

trunk_runs = Table(
    "trunk_runs",
    metadata,
    Column("repo", Text, primary_key=True),
    Column("run_id", BigInteger, primary_key=True),
    Column("branch", Text, nullable=False),
    Column("workflow", Text, nullable=False),
    Column("sha", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("committed_at", Double, nullable=False, server_default="0"),
    Index("trunk_runs_by_commit", "repo", "sha"),
    Index("trunk_runs_by_workflow", "repo", "branch", "workflow", "committed_at"),
)

# Most results are the same from one run to the next, so runs share them by digest.
trunk_actuals = Table(
    "trunk_actuals",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("actual", LargeBinary, nullable=False),
    Column("used_at", Double, nullable=False),
)
