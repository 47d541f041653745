"""The first schema."""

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
    _governance()
    _operations()
    _repairs()


def _governance() -> None:
    op.create_table(
        "processes",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Boolean, "is_default", "paused"),
        *_required(sa.Integer, "revision"),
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
        sa.Column("expires", sa.Float),
        sa.Column("assessment", sa.Text),
    )
    op.create_table(
        "evaluations",
        sa.Column("seq", SERIAL, primary_key=True),
        sa.Column("patch", SERIAL, sa.ForeignKey("patches.seq"), nullable=False),
        *_required(sa.Text, "stored_at", "body"),
    )
    op.create_index("evaluations_by_patch", "evaluations", ["patch", "seq"])
    op.create_table(
        "audit",
        sa.Column("seq", SERIAL, primary_key=True, autoincrement=False),
        *_required(sa.Text, "process", "at", "actor", "action", "subject", "detail", "hash"),
    )
    op.create_index("audit_by_subject", "audit", ["process", "subject"])


def _operations() -> None:
    op.create_table("keys", sa.Column("name", sa.Text, primary_key=True), *_required(sa.Text, "value"))
    op.create_table(
        "runs",
        *_owned(),
        sa.Column("outcome", sa.Text),
        *_required(sa.Boolean, "finished"),
        *_required(sa.Float, "started", "outcome_time"),
        *_required(sa.Integer, "length", "revision", "judged", "errors", "deviations"),
        *_required(sa.Text, "uid", "episode", "metrics", "decisions"),
    )
    op.create_index("runs_by_uid", "runs", ["process", "uid"], unique=True)
    op.create_index("runs_by_id", "runs", ["process", "id"])
    op.create_index("runs_by_episode", "runs", ["process", "episode"])
    op.create_index("runs_by_start", "runs", ["process", "started"])
    op.create_table(
        "encounters",
        sa.Column("run", SERIAL, sa.ForeignKey("runs.seq"), primary_key=True, autoincrement=False),
        sa.Column("patch", sa.Text, primary_key=True),
        sa.Column("percent", sa.Float),
        *_required(sa.Text, "process"),
        *_required(sa.Boolean, "enforced"),
        *_required(sa.Integer, "matched", "stopped", "unknown"),
    )
    op.create_index("encounters_by_patch", "encounters", ["process", "patch", "run"])
    op.create_table("early_outcomes", *_owned(), *_required(sa.Text, "body"))
    op.create_index("early_outcomes_by_id", "early_outcomes", ["process", "id"])
    op.create_table(
        "interceptors",
        sa.Column("process", sa.Text, sa.ForeignKey("processes.name"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.Float, "time"),
        *_required(sa.Integer, "revision", "dropped"),
        *_required(sa.Boolean, "closed"),
    )
    op.create_table(
        "alerts",
        *_owned()[:2],
        sa.Column("delivered_at", sa.Text),
        *_required(sa.Integer, "attempts"),
        *_required(sa.Text, "key", "kind", "stored_at", "body"),
    )
    op.create_index("alerts_by_key", "alerts", ["process", "key"], unique=True)
    op.create_table(
        "tokens",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("revoked_at", sa.Text),
        *_required(sa.Text, "name", "role", "stored_at"),
    )


def _repairs() -> None:
    op.create_table(
        "experiences",
        *_owned(),
        sa.Column("doubt", sa.Text),
        *_required(sa.Text, "shape", "pitfalls"),
        *_required(sa.Integer, "tried", "worked"),
    )
    op.create_index("experiences_by_id", "experiences", ["process", "id"], unique=True)
    op.create_index("experiences_by_shape", "experiences", ["process", "shape", "seq"])
    op.create_table(
        "fixes",
        *_owned(),
        sa.Column("experience", SERIAL, sa.ForeignKey("experiences.seq"), nullable=False),
        *_required(sa.Text, "entry", "body"),
    )
    op.create_index("fixes_by_id", "fixes", ["process", "id"], unique=True)
    op.create_index("fixes_by_experience", "fixes", ["experience"])
