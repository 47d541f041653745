"""Writing the search index anew, in turns so short that no other writer waits long.

Until then, either database keeps the words of deleted entries in the index's pages.
"""

import time
from contextlib import suppress

from sqlalchemy import Connection

from anneal.errors import StoreError
from anneal.store.database import Database
from anneal.store.search import NAME

TURN_SECONDS = 0.1
PAGES_AT_ONCE = 100
LOCK_MILLISECONDS = 150  # that the swap waits for the readers of each of two tables, with writers waiting behind it
PAUSE_SECONDS = 0.5
_COPY = f"{NAME}_copy"


def rewrite(database: Database, patience: float) -> bool:
    """Returns False if PostgreSQL's index has been in use for all of `patience` seconds, and is still the old one."""
    if database.is_sqlite:
        _merge(database)
        return True
    deadline = time.monotonic() + patience
    while True:
        with database.exclusively("index") as is_ours:
            if is_ours:
                return _replace(database, patience)
        if time.monotonic() >= deadline:
            return False
        time.sleep(PAUSE_SECONDS)


def _merge(database: Database) -> None:
    """FTS5's `optimize` in steps: a negative number of pages starts a merge of all, and a positive one goes on."""
    pages = -PAGES_AT_ONCE
    while True:
        with database.transaction(write=True) as db:
            end = time.monotonic() + TURN_SECONDS
            while time.monotonic() < end:
                before = _changes(db)
                db.exec_driver_sql(f"INSERT INTO {NAME} ({NAME}, rank) VALUES ('merge', {pages})")
                if _changes(db) - before < 2:
                    return
                pages = PAGES_AT_ONCE


def _changes(db: Connection) -> int:
    return int(db.exec_driver_sql("SELECT total_changes()").scalar_one())


def _replace(database: Database, patience: float) -> bool:
    """A copy is built beside the index with no lock. A row's `xmin` tells whether it has been written again since."""
    try:
        with database.transaction(write=False) as db:
            db.exec_driver_sql(f"DROP TABLE IF EXISTS {_COPY}")
            db.exec_driver_sql(f"CREATE TABLE {_COPY} (rowid BIGINT, copied XID, words TSVECTOR)")
            db.exec_driver_sql(f"ALTER TABLE {_COPY} ALTER words SET STATISTICS 0")
            db.exec_driver_sql(f"INSERT INTO {_COPY} SELECT rowid, xmin, words FROM {NAME}")
            db.exec_driver_sql(f"ALTER TABLE {_COPY} ADD CONSTRAINT {_COPY}_pkey PRIMARY KEY (rowid)")
            db.exec_driver_sql(f"CREATE INDEX {_COPY}_by_word ON {_COPY} USING gin (words)")
            db.exec_driver_sql(f"ANALYZE {_COPY}")
        deadline = time.monotonic() + patience
        while True:
            with suppress(StoreError), database.transaction(write=True) as db:
                _swap(db)
                return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(PAUSE_SECONDS)
    finally:
        with database.transaction(write=False) as db:
            db.exec_driver_sql(f"DROP TABLE IF EXISTS {_COPY}")


def _swap(db: Connection) -> None:
    db.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_MILLISECONDS}ms'")
    for statement in (
        f"LOCK episodes, {NAME}",
        f"DELETE FROM {_COPY} c WHERE NOT EXISTS (SELECT FROM {NAME} i WHERE i.rowid = c.rowid AND i.xmin = c.copied)",
        f"INSERT INTO {_COPY} SELECT rowid, xmin, words FROM {NAME} i"
        f" WHERE NOT EXISTS (SELECT FROM {_COPY} c WHERE c.rowid = i.rowid)",
        f"DROP TABLE {NAME}",
        f"ALTER TABLE {_COPY} RENAME TO {NAME}",
        f"ALTER TABLE {NAME} DROP copied, ADD FOREIGN KEY (rowid) REFERENCES episodes ON DELETE CASCADE NOT VALID",
        f"ALTER INDEX {_COPY}_pkey RENAME TO {NAME}_pkey",
        f"ALTER INDEX {_COPY}_by_word RENAME TO {NAME}_by_word",
    ):
        db.exec_driver_sql(statement)
