"""Handing answers to agents that follow the workspace's folder, and learning which they have used.

The database says what the files should be, so a pass that was cut off is made good by the next.
"""

import secrets

from anneal.runtime.bundles.paths import answers_path
from anneal.runtime.files import write_atomically
from anneal.runtime.inbox import FolderInbox, UsedFile
from anneal.services.approval_log import note_use
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.store import approvals
from anneal.store.approvals import EscalatedCall


def inbox_of(tx: WorkspaceTransaction) -> FolderInbox:
    return FolderInbox(answers_path(tx.folder, tx.process))


def folder_id(tx: WorkspaceTransaction, *, create: bool = False) -> str | None:
    """Folders that share a database cannot see each other's files, so only one of them may hold an approval."""
    path = answers_path(tx.folder, tx.process).with_name("folder.id")
    if create and not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, secrets.token_hex(12).encode())
    return path.read_text() if path.exists() else None


def note_uses(tx: WorkspaceTransaction) -> None:
    """A used file stays until its use has been committed, so that the approval is never written again."""
    for use in inbox_of(tx).uses():
        if call := _unnoted(tx, use):
            note_use(tx, call, use.time)


def publish(workspace: Workspace, process: str | None) -> None:
    """Call it after the commit of whatever has changed an answer."""
    with workspace.reading(process) as tx:
        inbox, process = inbox_of(tx), tx.process
        offered = {(approval, answer) for _, approval, answer in inbox.offers()}
        if offered == {(call.id, call.open_answer) for call in _due(tx)} and not inbox.uses():
            return
    with workspace.writing(process) as tx:
        note_uses(tx)
    with workspace.writing(process) as tx:
        withdraw_stale(tx)
        for call in _due(tx):
            if answer := call.open_answer:
                inbox.offer(call.id, answer)


def take(tx: WorkspaceTransaction, call: EscalatedCall) -> bool:
    """Use an approval for a server's agent. Where it is a file too, the rename decides, as for any other agent."""
    if call.folder is None:
        return True
    if call.folder != folder_id(tx) or not (answer := call.open_answer):
        return False
    (inbox := inbox_of(tx)).offer(call.id, answer)
    return inbox.use(call.id)


def withdraw_stale(tx: WorkspaceTransaction) -> None:
    """Delete the answers that no longer hold, and the used ones that the database knows to be so."""
    inbox = inbox_of(tx)
    due = {(call.id, call.open_answer) for call in _due(tx)}
    for path, approval, answer in inbox.offers():
        if (approval, answer) not in due:
            path.unlink(missing_ok=True)
    for use in inbox.uses():
        if not _unnoted(tx, use):
            use.path.unlink(missing_ok=True)


def _unnoted(tx: WorkspaceTransaction, use: UsedFile) -> EscalatedCall | None:
    calls = approvals.with_id(tx, use.approval)
    return next((call for call in calls if call.approved and call.expires == use.expires and call.used is None), None)


def _due(tx: WorkspaceTransaction) -> list[EscalatedCall]:
    return approvals.answered_through(tx, here) if (here := folder_id(tx)) else []
