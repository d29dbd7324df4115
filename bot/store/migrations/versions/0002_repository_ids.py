"""Repositories get their id, and a name that can change. Reports get their place in a stack.

Rows, pending events and the queue's work stay under the name that they have, which becomes the
repository's key. So nothing is rewritten.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # The ids are filled in at start-up, or by each repository's next event.
    op.add_column("repositories", sa.Column("id", sa.BigInteger()))
    op.add_column("repositories", sa.Column("present_name", sa.Text()))
    op.create_index("repositories_by_id", "repositories", ["id"], unique=True)
    op.add_column("reports", sa.Column("stacked_on", sa.Text()))
