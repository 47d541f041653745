"""The workspace's own secrets. They are kept in the database, so that every server on it has the same ones."""

import secrets

from sqlalchemy import Connection, select

from anneal.store.database import now
from anneal.store.tables import keys


def secret(db: Connection, name: str) -> str:
    """32 random bytes in hex, made in the first writing transaction that asks for them."""
    if not (value := db.scalar(select(keys.c.value).where(keys.c.name == name))):
        db.execute(keys.insert().values(name=name, value=(value := secrets.token_hex(32))))
    return str(value)


def set_aside(db: Connection, name: str) -> None:
    """Keep a secret under the time at which it was replaced. The next one to ask for `name` makes a new one."""
    db.execute(keys.update().where(keys.c.name == name).values(name=f"{name} until {now()} {secrets.token_hex(4)}"))


def earlier(db: Connection, name: str) -> list[tuple[str, str]]:
    """The secrets that were set aside, oldest first, each after the time at which it was."""
    query = select(keys).where(keys.c.name.startswith(f"{name} until ")).order_by(keys.c.name)
    return [(row.name.split()[2], row.value) for row in db.execute(query)]


def drop_earlier(db: Connection, name: str) -> None:
    db.execute(keys.delete().where(keys.c.name.startswith(f"{name} until ")))
