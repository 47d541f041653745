"""Storing an answer or its use, with its audit entry. The log cannot be erased, so it holds no argument or text."""

from dataclasses import replace

from anneal.store import approvals, audit
from anneal.store.approvals import EscalatedCall
from anneal.store.database import Transaction


def note_answer(tx: Transaction, call: EscalatedCall) -> EscalatedCall:
    """A name that a host reports is marked as such, since no token vouches for it."""
    actor = f"{call.answered_by} (through the host)" if call.by_host else tx.actor
    audit.record(
        replace(tx, actor=actor), "call approved" if call.approved else "call denied", call.id, patch=call.patch
    )
    return approvals.put(tx, call)


def note_use(tx: Transaction, call: EscalatedCall, at: float, key: str | None = None) -> None:
    """Once the call is made, nobody should be asked about it on the strength of an earlier ask."""
    if call.used is None:
        approvals.put(tx, replace(call, used=at, use_key=key))
        audit.record(replace(tx, actor="agent"), "approval used", call.id, patch=call.patch)
        asks = approvals.with_id(tx, call.id)
        approvals.remove(tx, [ask.seq for ask in asks if ask.status == "waiting" and ask.last_asked <= at])
