"""What a paused call has asked and been answered, kept inside the SDK's `RunState` so that it is saved with it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from agents import RunState, ToolApprovalItem
from agents.run_context import _ApprovalRecord

from anneal.errors import InputError

# An interruption has no room for data, and the context is the host's. No tool can have this name.
_KEY = "anneal pauses"
UNNAMED = "the host"


@dataclass
class PausedCall:
    request: dict[str, Any] | None = None
    """What the person is asked. None if it is only the tool's own `needs_approval` that asks."""
    tool_asks: bool = False
    by: str = UNNAMED
    granted: dict[str, str] = field(default_factory=dict)
    """Who gave each approval that the call has had so far."""

    @classmethod
    def read(cls, context: Any, call_id: str | None) -> Self | None:
        text = context._approvals.get(_KEY, _ApprovalRecord()).rejection_messages.get(call_id)
        return cls(**json.loads(text)) if text else None

    def write(self, context: Any, call_id: str | None) -> None:
        context._approvals.setdefault(_KEY, _ApprovalRecord()).rejection_messages[call_id] = json.dumps(asdict(self))


def request_of(state: RunState[Any], interruption: ToolApprovalItem) -> dict[str, Any] | None:
    """The `approval`, `reason`, `tool`, `args` and `patches` of an interruption. None if no patch asked for it."""
    paused = PausedCall.read(_context_of(state, interruption), interruption.call_id)
    return paused.request if paused else None


def approve(state: RunState[Any], interruption: ToolApprovalItem, *, by: str) -> None:
    """`state.approve`, with the person's name for the record."""
    _sign(state, interruption, by)
    state.approve(interruption)


def deny(state: RunState[Any], interruption: ToolApprovalItem, *, by: str, reason: str | None = None) -> None:
    """`state.reject`, with the person's name for the record."""
    _sign(state, interruption, by)
    state.reject(interruption, rejection_message=reason)


def _sign(state: RunState[Any], interruption: ToolApprovalItem, by: str) -> None:
    if not (isinstance(by, str) and by.strip()):
        raise InputError("an answer needs the name of the person who gave it", place="by")
    if paused := PausedCall.read(context := _context_of(state, interruption), interruption.call_id):
        paused.by = by
        paused.write(context, interruption.call_id)


def _context_of(state: RunState[Any], interruption: ToolApprovalItem) -> Any:
    while nested := state._find_nested_approval_state(interruption):
        state, interruption = nested
    return state._context
