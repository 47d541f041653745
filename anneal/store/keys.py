"""The workspace's own secrets. They are kept in the database, so that every server on it has the same ones."""

import secrets

from sqlalchemy import Connection, select

from anneal.store.tables import keys


def secret(db: Connection, name: str) -> str:
    """32 random bytes in hex, made in the first writing transaction that asks for them."""
    if not (value := db.scalar(select(keys.c.value).where(keys.c.name == name))):
        db.execute(keys.insert().values(name=name, value=(value := secrets.token_hex(32))))
    return str(value)
