"""The processes of a workspace, and the revision of each one's bundle."""

from sqlalchemy import Connection, select

from anneal.store.database import Transaction
from anneal.store.tables import episodes, graphs, patches, processes

FIRST = "default"


def names(db: Connection) -> list[str]:
    return list(db.scalars(select(processes.c.name).order_by(processes.c.name)))


def default(db: Connection) -> str:
    """The process that is meant when none is named."""
    return db.scalar(select(processes.c.name).where(processes.c.is_default)) or FIRST


def ensure(db: Connection, name: str) -> None:
    if name not in names(db):
        db.execute(processes.insert().values(name=name, is_default=False, paused=False, revision=1))


def make_default(db: Connection, name: str) -> None:
    db.execute(processes.update().values(is_default=processes.c.name == name))


def is_empty(db: Connection, name: str) -> bool:
    queries = (select(table.c.process).where(table.c.process == name).limit(1) for table in (episodes, graphs, patches))
    return not any(db.scalar(query) for query in queries)


def revision(tx: Transaction) -> int:
    return int(tx.db.scalar(select(processes.c.revision).where(processes.c.name == tx.process)) or 0)


def touch(tx: Transaction) -> None:
    """Raise the revision, so that the bundle is published again."""
    tx.db.execute(processes.update().where(processes.c.name == tx.process).values(revision=processes.c.revision + 1))


def is_paused(tx: Transaction) -> bool:
    return bool(tx.db.scalar(select(processes.c.paused).where(processes.c.name == tx.process)))


def set_paused(tx: Transaction, paused: bool) -> None:
    tx.db.execute(processes.update().where(processes.c.name == tx.process).values(paused=paused))
    touch(tx)
