"""Access tokens. Only their hashes are kept."""

from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select

from anneal.store.database import now
from anneal.store.tables import tokens

ID_LENGTH = 12
_LIVE = select(tokens).where(tokens.c.hash == bindparam("hash"), tokens.c.revoked_at.is_(None))


class Token(NamedTuple):
    id: str
    """The start of the hash, which names a token without giving it away."""
    name: str
    role: str
    stored_at: str
    revoked_at: str | None


def _hashed(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def _token(row: Row[Any]) -> Token:
    return Token(row.hash[:ID_LENGTH], row.name, row.role, row.stored_at, row.revoked_at)


def add(db: Connection, secret: str, name: str, role: str) -> Token:
    row = {"hash": _hashed(secret), "name": name, "role": role, "stored_at": now()}
    return _token(db.execute(tokens.insert().values(row).returning(tokens)).one())


def live(db: Connection, secret: str) -> Token | None:
    row = db.execute(_LIVE, {"hash": _hashed(secret)}).first()
    return _token(row) if row else None


def every(db: Connection) -> list[Token]:
    return [_token(row) for row in db.execute(select(tokens).order_by(tokens.c.stored_at, tokens.c.hash))]


def revoke(db: Connection, token: Token) -> Token:
    revoked = token._replace(revoked_at=now())
    db.execute(tokens.update().where(tokens.c.hash.startswith(token.id)).values(revoked_at=revoked.revoked_at))
    return revoked
