"""What a `Governor` tells an adapter to do, and what the adapter tells it in turn."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from anneal.model.effects import DecisionKind
from anneal.runtime.feedback import rewrite_text
from anneal.runtime.run import Args, Run
from anneal.runtime.snapshot import as_json


def new_call_id() -> str:
    return f"call_{uuid4().hex[:24]}"


@dataclass(frozen=True)
class AllowedCall:
    """Make this call. One from `judge_call` is in flight until it is given to `record`, or cancelled on the run."""

    tool: str
    args: dict[str, Any]
    id: str = field(default_factory=new_call_id)


@dataclass(frozen=True)
class Lookup(AllowedCall):
    """Make this required, read-only call and `record` it; then judge the first call again."""


@dataclass(frozen=True)
class Refusal:
    """Make no call, and give the model this text. `kind` is `block`, `skip`, `require` or `escalate`."""

    kind: DecisionKind
    text: str


@dataclass(frozen=True)
class Prompt:
    """Ask the model, with `guidance` added to its instructions unless that is empty."""

    guidance: str


@dataclass(frozen=True)
class Handover:
    """Do not ask the model: end the turn with this message to the user."""

    text: str


@dataclass(frozen=True)
class Result:
    """What a tool returned. `native` carries the framework's own form of it."""

    value: Any
    error: bool = False
    native: Any = None
    note: str = ""
    """After a rewrite, a line to put before the result, so that the model does not report what it asked for."""


@dataclass(frozen=True)
class ModelMessage:
    """A whole message from the model, which is `final` if it calls no tool. `native` is the framework's form."""

    text: str
    final: bool
    native: Any = None
    direct_calls: Sequence[tuple[str, Args]] = ()
    """Its calls that will not pass through the adapter, such as handoffs. They are judged with the message."""


@dataclass(frozen=True)
class Escalation:
    """What `on_escalate` is given. `tool` and `args` are the call that was stopped, where there was one."""

    run: Run
    reason: str
    tool: str | None = None
    args: dict[str, Any] | None = None
    patches: tuple[str, ...] = ()
    approval: str | None = None
    """For `Run.approve` and `Run.deny`, where a patch escalated a call."""


@dataclass(frozen=True)
class ApprovalPause(Refusal):
    """Make no call yet: pause the framework's run until a person has answered, and then judge the call again."""

    escalation: Escalation

    def request(self) -> dict[str, Any]:
        """What the person is asked, as plain data."""
        asked = self.escalation
        about = {"tool": asked.tool, "args": json.loads(as_json(asked.args)), "patches": list(asked.patches)}
        return {"approval": asked.approval, "reason": asked.reason, **about}


Feedback = Sequence[tuple[str, str]]
"""Each message that was withheld in this step, and what the model is to be told about it."""


def rewrite_note(call: AllowedCall) -> str:
    return rewrite_text(call.tool, call.args)
