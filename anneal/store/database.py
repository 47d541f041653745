"""Connections, transactions and schema upgrades."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from anneal.model.errors import AnnealError, InputError

T = TypeVar("T")
MIGRATIONS = Path(__file__).with_name("migrations")
WAIT_SECONDS = 120  # for another writer, such as a long ingest


class StoreError(AnnealError):
    """The database is busy, full, damaged or out of reach."""


@dataclass(frozen=True)
class Transaction:
    """One open transaction, for one process, on behalf of one person."""

    db: Connection
    process: str
    actor: str


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def encode(value: Any, sort_keys: bool = False) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=sort_keys)


def digest(value: Any) -> str:
    return sha256(encode(value, sort_keys=True).encode()).hexdigest()


def chunks(values: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """For `IN` lists, which databases limit."""
    stream = iter(values)
    while chunk := list(islice(stream, size)):
        yield chunk


class Database:
    def __init__(self, url: URL) -> None:
        self.name = url.database
        self.engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS})
        event.listen(self.engine, "connect", _prepare_sqlite)
        self._upgrade()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """Writers take turns from their first statement, so what one has checked still holds when it commits."""
        try:
            with self.engine.begin() as db:
                db.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield db
        except IntegrityError:
            raise  # a fault of ours, not of the database
        except DatabaseError as error:
            cause = " ".join(str(error.orig).split())[:200]
            raise StoreError(f"the database failed: {cause}", place=self.name, hint="nothing was changed") from error

    def _upgrade(self) -> None:
        known = sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("*.py"))
        with self.transaction(write=False) as db:
            is_new = not inspect(db).has_table("alembic_version")
            current = None if is_new else db.scalar(text("SELECT version_num FROM alembic_version"))
        if current == known[-1]:
            return  # without importing Alembic, which would slow down every command
        if current and current not in known:
            raise InputError("a newer version of ANNEAL wrote this workspace", place=self.name, hint="upgrade ANNEAL")
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.transaction(write=True) as db:
            config.attributes["connection"] = db
            command.upgrade(config, "head")


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late, and never before DDL
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
