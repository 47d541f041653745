"""A reviewer's marks on the stops of a patch."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "marks",
        sa.Column("process", sa.Text, sa.ForeignKey("processes.name"), primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("patch", "episode", "step")),
        sa.Column("is_right", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("author", "stored_at")),
    )
