"""The newest bundle format that each interceptor reads."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("interceptors", sa.Column("format", sa.Integer, nullable=False, server_default="1"))
