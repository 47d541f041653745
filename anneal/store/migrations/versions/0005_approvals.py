"""The calls that wait for a person, with their answers. Earlier escalations named no call, so it starts empty."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "approvals",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("process", sa.Text, sa.ForeignKey("processes.name"), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("id", "run", "run_uid", "stored_at")),
        *(sa.Column(name, sa.Text) for name in ("patch", "body", "folder", "use_key")),
        *(sa.Column(name, sa.Float, nullable=False) for name in ("asked", "last_asked", "expires")),
        *(sa.Column(name, sa.Float) for name in ("answered", "used")),
        sa.Column("approved", sa.Boolean),
        *(sa.Column(name, sa.Text) for name in ("answered_by", "answer_reason")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("by_host", "is_overruled")),
    )
    op.create_index("approvals_by_id", "approvals", ["process", "id"])
    op.create_index("approvals_by_expiry", "approvals", ["process", "expires"])
    op.create_index("approvals_by_patch", "approvals", ["process", "patch"])
