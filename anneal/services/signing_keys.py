"""The key that signs what interceptors are sent, and its rotation.

A token ends with the key of its day, and is answered under that key for as long as the workspace keeps it. So a new key
changes nothing for a running agent, of any version, until it is given a new token.
"""

from typing import NamedTuple

from anneal.errors import RefusedError
from anneal.runtime.bundles.signatures import Signer
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import audit, keys, tokens
from anneal.store.tokens import Token
from anneal.text import listed

NAME = "signing"


class KeyChange(NamedTuple):
    public_key: str
    earlier_keys: list[str]
    older_tokens: list[Token]
    """Those in use that end with an earlier key."""


def signer(tx: WorkspaceTransaction) -> Signer:
    """Its key is made with the first token, after which a reading transaction is enough."""
    return Signer(keys.secret(tx.db, NAME))


def signer_for(workspace: Workspace, public_key: str) -> Signer:
    """The signer with this key, or the current one if that key has been retired."""
    with workspace.reading() as tx:
        earlier = (Signer(seed) for _, seed in keys.earlier(tx.db, NAME))
        return next((each for each in earlier if each.public_key == public_key), None) or signer(tx)


def standing(tx: WorkspaceTransaction) -> KeyChange:
    earlier = keys.earlier(tx.db, NAME)
    until = earlier[-1][0] if earlier else ""
    older = [token for token in tokens.every(tx.db) if not token.revoked_at and token.stored_at <= until]
    return KeyChange(signer(tx).public_key, [Signer(seed).public_key for _, seed in earlier], older)


def rotate(tx: WorkspaceTransaction) -> KeyChange:
    keys.set_aside(tx.db, NAME)
    change = standing(tx)
    audit.record(tx, "key", change.public_key, change="created")
    return change


def retire(tx: WorkspaceTransaction, *, force: bool = False) -> KeyChange:
    """Delete the earlier keys. A person's token goes on working, since no page is signed."""
    change = standing(tx)
    if (
        agents := [f"{token.name} ({token.id})" for token in change.older_tokens if token.role == "agent"]
    ) and not force:
        raise RefusedError(
            f"agents with these tokens would get no more releases or rollbacks: {listed(agents, limit=8)}",
            hint="give each a new token and revoke the old one, or add --force",
        )
    keys.drop_earlier(tx.db, NAME)
    for key in change.earlier_keys:
        audit.record(tx, "key", key, change="retired")
    return change
