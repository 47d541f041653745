"""Connections, transactions and schema upgrades."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    bindparam,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError

from anneal.errors import InputError, StoreError
from anneal.runtime.extras import load_extra

T = TypeVar("T")
MIGRATIONS = Path(__file__).with_name("migrations")
WAIT_SECONDS = 120  # for another writer
QUEUE_SECONDS = 2  # for the place next in line, which a suspended process may hold for ever
SCRUB_MILLISECONDS = 100  # that one attempt to empty SQLite's log may keep writers out
CONNECT_SECONDS = 5
ROWS_PER_INSERT = 100  # a fixed size lets the driver use a prepared statement again
MAX_CONNECTIONS = 45  # a server has 40 threads, and its monitor holds two

_ENCODERS = [json.JSONEncoder(separators=(",", ":"), sort_keys=order).encode for order in (False, True)]


@dataclass(frozen=True)
class Transaction:
    """One open transaction, for one process, on behalf of one person."""

    db: Connection
    process: str
    actor: str


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def encode(value: Any, sort_keys: bool = False) -> str:
    return _ENCODERS[sort_keys](value)


def digest(value: Any) -> str:
    return sha256(encode(value, sort_keys=True).encode()).hexdigest()


def chunks(values: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """For `IN` lists, which databases limit."""
    stream = iter(values)
    while chunk := list(islice(stream, size)):
        yield chunk


def among(column: ColumnElement[Any], values: Iterable[Any]) -> Iterator[ColumnElement[bool]]:
    """`IN` tests that together cover `values`. Each binds one list, which spares SQLAlchemy work on every member."""
    return (column.in_(bindparam(None, part, column.type, expanding=True)) for part in chunks(values))


def insert_rows(db: Connection, table: str, rows: Sequence[dict[str, Any]], returning: str | None = None) -> list[Any]:
    """Straight to the driver, since SQLAlchemy's work on each value would cost more than the database's.

    The rows have the same keys in the same order, and only values that the driver takes as they are.
    """
    mark, returned = "?" if db.dialect.paramstyle == "qmark" else "%s", list[Any]()
    for part in chunks(rows, ROWS_PER_INSERT):
        columns, marks = ", ".join(f'"{name}"' for name in part[0]), f"({', '.join([mark] * len(part[0]))})"
        sql = f"INSERT INTO {table} ({columns}) VALUES {', '.join([marks] * len(part))}"
        values = tuple(chain.from_iterable(row.values() for row in part))
        result = db.exec_driver_sql(f"{sql} RETURNING {returning}" if returning else sql, values)
        returned += result.all() if returning else ()
    return returned


def postgres_url(given: str) -> URL:
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("not a PostgreSQL URL", place="ANNEAL_DATABASE_URL", hint="postgresql://USER@HOST/DATABASE")
    load_extra("psycopg", "postgres")
    return url.set(drivername="postgresql+psycopg")


def _lock_id(name: str) -> int:
    return int.from_bytes(sha256(f"anneal {name}".encode()).digest()[:7])


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.drivername == "sqlite"
        if self.is_sqlite:
            self.name = str(url.database)
            self.engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS}, max_overflow=MAX_CONNECTIONS)
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            self.name = f"{url.host or 'localhost'}/{url.database}"  # never the password
            timeout = {"connect_timeout": CONNECT_SECONDS}
            self.engine = create_engine(url, connect_args=timeout, max_overflow=MAX_CONNECTIONS, pool_pre_ping=True)
            event.listen(self.engine, "connect", _prepare_postgres)
        self._upgrade()

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise  # a bug in ANNEAL, not a failure of the database
        except DatabaseError as error:
            cause = " ".join(str(error.orig).split())[:200]
            raise StoreError(f"the database failed: {cause}", place=self.name, hint="nothing was changed") from error

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """A reader sees one snapshot. Writers take turns, so what one has checked still holds when it commits."""
        with self._as_store_errors(), self.engine.begin() as db:
            if self.is_sqlite and write:
                with self._next_in_line():
                    db.exec_driver_sql("BEGIN IMMEDIATE")
            elif self.is_sqlite:
                db.exec_driver_sql("BEGIN")
            elif write:
                db.exec_driver_sql(f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'")
                db.execute(select(func.pg_advisory_xact_lock(_lock_id("write"))))
            else:
                db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield db

    @contextmanager
    def _next_in_line(self) -> Iterator[None]:
        """SQLite's waiters only poll, so a writer that commits and begins again would keep them out for good.

        A writer therefore holds this second lock while it waits for the first, and nobody overtakes it. Those that have
        waited longer ask for it more often. PostgreSQL has a queue of its own.
        """
        start = time.monotonic()
        while (waited := time.monotonic() - start) < QUEUE_SECONDS:
            with self.exclusively("queue") as is_next:
                if is_next:
                    yield
                    return
            time.sleep(0.01 if waited < 0.1 else 0.002)
        yield

    @contextmanager
    def exclusively(self, job: str) -> Iterator[bool]:
        """Yields whether the job's lock was taken. It goes with the connection, so a holder that dies frees it."""
        if self.is_sqlite:
            with closing(sqlite3.connect(f"{self.name}.{job}-lock", timeout=0, isolation_level=None)) as lock:
                with suppress(sqlite3.OperationalError):
                    lock.execute("PRAGMA journal_mode=OFF")
                    lock.execute("BEGIN IMMEDIATE")
                yield lock.in_transaction
        else:
            with self._as_store_errors(), self.engine.begin() as db:
                yield bool(db.scalar(select(func.pg_try_advisory_xact_lock(_lock_id(f"job {job}")))))

    def _upgrade(self) -> None:
        known = known_revisions()
        with self.transaction(write=False) as db:
            is_new = not inspect(db).has_table("alembic_version")
            current = None if is_new else db.scalar(text("SELECT version_num FROM alembic_version"))
        if current == known[-1]:
            return  # without importing Alembic, which would slow down every command
        if current and current not in known:
            raise InputError("a newer version of ANNEAL wrote this workspace", place=self.name, hint="upgrade ANNEAL")
        with self.transaction(write=True) as db:
            migrate(db, "head")

    def scrub(self) -> bool:
        """Take what was deleted out of SQLite's log as well. In PostgreSQL, vacuum does this later.

        That must wait for readers, and keeps writers out meanwhile, so it is tried briefly and often. Returns whether
        it was done before the wait ran out.
        """
        if not self.is_sqlite:
            return True
        deadline = time.monotonic() + WAIT_SECONDS
        with self._as_store_errors(), self.engine.connect() as db:
            db.detach()  # its short timeout must not go back into the pool
            db.exec_driver_sql(f"PRAGMA busy_timeout={SCRUB_MILLISECONDS}")
            while time.monotonic() < deadline:
                db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()  # the copying, which needs no lock
                with self._next_in_line():
                    if not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                        return True
                time.sleep(2 * SCRUB_MILLISECONDS / 1000)
        return False


def known_revisions() -> list[str]:
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("*.py"))


def migrate(db: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = db
    command.upgrade(config, revision)


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own BEGIN comes too late, and never before DDL
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")  # so that what is forgotten is gone from the file


def _prepare_postgres(connection: Any, _: object) -> None:
    """Behind a pooler the next transaction may run on another backend, which lacks this one's prepared statements.

    A pooler shows itself by greeting its client with a process id of its own making.
    """
    (backend,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    if backend != connection.info.backend_pid:
        connection.prepare_threshold = None
    connection.rollback()
