"""The full-text index of the episodes. It is derived, so it is always built as today's code reads it."""

from alembic import op

from anneal.store import search

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    search.create(op.get_bind())
    search.fill(op.get_bind())
