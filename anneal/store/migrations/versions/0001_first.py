"""Episodes, corrections, graphs, patches and the audit log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _owned() -> list[sa.Column[Any]]:
    return [
        sa.Column("seq", SERIAL, primary_key=True),
        sa.Column("process", sa.Text, sa.ForeignKey("processes.name"), nullable=False),
        *_required(sa.Text, "id", "stored_at"),
    ]


def upgrade() -> None:
    op.create_table(
        "processes",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Boolean, "is_default"),
        *_required(sa.Integer, "revision", "published"),
    )
    op.create_table(
        "episodes",
        *_owned(),
        sa.Column("outcome", sa.Text),
        sa.Column("task", sa.Text),
        *_required(sa.Integer, "calls"),
        *_required(sa.Text, "digest", "body"),
    )
    op.create_index("episodes_by_id", "episodes", ["process", "id"], unique=True)
    op.create_index("episodes_by_outcome", "episodes", ["process", "outcome", "seq"])
    op.create_table("corrections", *_owned(), *_required(sa.Text, "author", "body"), sa.Column("verdict", sa.Text))
    op.create_index("corrections_by_id", "corrections", ["process", "id"], unique=True)
    op.create_table(
        "graphs",
        sa.Column("process", sa.Text, sa.ForeignKey("processes.name"), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        *_required(sa.Text, "author", "stored_at", "body"),
    )
    op.create_table(
        "patches", *_owned(), *_required(sa.Integer, "version"), *_required(sa.Text, "author", "body", "provenance")
    )
    op.create_index("patches_by_id", "patches", ["process", "id", "version"], unique=True)
    op.create_table(
        "standings",
        sa.Column("patch", SERIAL, sa.ForeignKey("patches.seq"), primary_key=True, autoincrement=False),
        *_required(sa.Float, "percent"),
        *_required(sa.Text, "status", "changed_at", "displaced"),
        sa.Column("assessment", sa.Text),
    )
    op.create_table(
        "audit",
        sa.Column("seq", SERIAL, primary_key=True, autoincrement=False),
        *_required(sa.Text, "process", "at", "actor", "action", "subject", "detail", "hash"),
    )
    op.create_index("audit_by_subject", "audit", ["process", "subject"])
