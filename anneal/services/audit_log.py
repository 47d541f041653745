"""Reading and verifying the audit log."""

from typing import Any

from anneal.model.versions import Version
from anneal.services import labels
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import audit, patches
from anneal.store.audit import Verification


def entries(tx: WorkspaceTransaction, about: Version | None = None) -> list[dict[str, Any]]:
    """Oldest first: all of the process's, or those about any version of one patch."""
    if about:
        return audit.entries(tx, [version.key for version in patches.versions_of(tx, about.id)])
    return [labels.with_episode(tx, entry) for entry in audit.entries(tx)]


def verify(tx: WorkspaceTransaction, known_head: str | None = None) -> Verification:
    """All processes share one hash chain, so this covers the whole workspace."""
    return audit.verify(tx.db, known_head)
