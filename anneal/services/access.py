"""Roles and access tokens."""

import secrets
from dataclasses import dataclass
from typing import Any, NamedTuple

from anneal.errors import InputError, did_you_mean
from anneal.services.signing_keys import signer, standing
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import audit, keys, tokens
from anneal.store.tokens import Token

ROLES = ("agent", "contributor", "reviewer", "admin")
"""Each may do all that those before it may."""
PREFIX = "anneal_"  # lets a scanner find a token that has leaked
MAX_NAME = 100


@dataclass(frozen=True)
class Identity:
    name: str
    role: str

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def create_token(tx: WorkspaceTransaction, name: str, role: str) -> str:
    """Returns the token, which cannot be read again. One name may have several, as while one replaces another.

    It ends with the workspace's public key, so that giving an interceptor its token also pins the key.
    """
    if role not in ROLES:
        raise InputError(f"there is no role {role!r}", hint=did_you_mean(role, ROLES))
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise InputError(f"{name[:MAX_NAME]!r} cannot name a token", hint=f"give 1 to {MAX_NAME} printable characters")
    secret = f"{PREFIX}{secrets.token_urlsafe(32)}.{signer(tx).public_key}"
    token = tokens.add(tx.db, secret, name, role)
    audit.record(tx, "token", name, change="created", id=token.id, role=role)
    return secret


def first_token(tx: WorkspaceTransaction) -> str | None:
    """An admin token, if the workspace has never had a token. Revoking them all does not bring a new one."""
    return None if tokens.every(tx.db) else create_token(tx, tx.actor, "admin")


class TokenList(NamedTuple):
    tokens: list[Token]
    public_key: str | None
    """Of the key that signs bundles. It is made with the first token."""
    on_earlier_key: list[Token]

    def to_data(self) -> dict[str, Any]:
        rows = [token._asdict() | {"earlier_key": token in self.on_earlier_key} for token in self.tokens]
        return {"tokens": rows, "public_key": self.public_key}


def token_list(tx: WorkspaceTransaction) -> TokenList:
    if not (every := tokens.every(tx.db)):
        return TokenList([], None, [])
    key, _, older = standing(tx)
    return TokenList(every, key, older)


def revoke(tx: WorkspaceTransaction, name_or_id: str) -> list[Token]:
    live = [token for token in tokens.every(tx.db) if not token.revoked_at]
    if not (named := [token for token in live if name_or_id in (token.id, token.name)]):
        raise InputError(f"no token in use has the name or id {name_or_id!r}", hint="`anneal token list` shows them")
    for token in named:
        audit.record(tx, "token", token.name, change="revoked", id=token.id, role=token.role)
    return [tokens.revoke(tx.db, token) for token in named]


def identify(workspace: Workspace, token: str) -> Identity | None:
    with workspace.database.transaction(write=False) as db:
        found = tokens.live(db, token)
    return Identity(found.name, found.role) if found else None


def cookie_secret(workspace: Workspace) -> str:
    """The secret behind the pages' cookies, which all servers of the workspace share."""
    with workspace.database.transaction(write=True) as db:
        return keys.secret(db, "pages")
