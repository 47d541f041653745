"""Every row of the database as plain data, and back again, whichever kind of database either side is."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, MetaData, func, select, text

from anneal.errors import InputError, RefusedError
from anneal.store import search
from anneal.store.database import chunks, known_revisions, migrate
from anneal.store.tables import audit, episodes, metadata

BATCH = 500
Row = tuple[str, dict[str, Any]]


def dump(db: Connection) -> Iterator[Row]:
    """Tables come before those that refer to them."""
    for table in metadata.sorted_tables:
        rows = db.execute(select(table).order_by(*table.primary_key), execution_options={"yield_per": BATCH})
        yield from ((table.name, dict(row)) for row in rows.mappings())


def expect_empty(db: Connection) -> None:
    if any(db.scalar(select(table.c.seq).limit(1)) for table in (episodes, audit)):
        raise RefusedError("this workspace is not empty", hint="restore into a new one, with --workspace")


def load(db: Connection, revision: str, rows: Iterable[Row]) -> None:
    """Build the schema as it was at `revision`, fill it, and migrate it to today's."""
    if revision not in known_revisions():
        raise InputError("a newer version of ANNEAL wrote this backup", hint="upgrade ANNEAL")
    expect_empty(db)
    metadata.drop_all(db)
    db.execute(text("DELETE FROM alembic_version"))
    migrate(db, revision)
    (then := MetaData()).reflect(db, only=lambda name, _: not name.startswith(search.NAME))
    for name, group in groupby(rows, key=lambda row: row[0]):
        for batch in chunks((values for _, values in group), BATCH):
            db.execute(then.tables[name].insert(), batch)
    for table in then.tables.values() if db.dialect.name == "postgresql" else ():
        if "seq" in table.c:  # rows that bring their own numbers do not move the counter
            counter = func.pg_get_serial_sequence(table.name, "seq")
            db.execute(select(func.setval(counter, func.coalesce(func.max(table.c.seq), 0) + 1, False)))
    migrate(db, "head")
    search.fill(db)
