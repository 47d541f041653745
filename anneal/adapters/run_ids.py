"""How a conversation keeps its run from one worker of a proxy to the next, when all that travels is its messages."""

import re
from collections.abc import Sequence
from uuid import uuid4

from anneal.adapters.conversation import Message, fingerprint
from anneal.adapters.model_apis.base import ESCALATION, tool_call
from anneal.model.effects import DecisionKind
from anneal.runtime.feedback import refusal_text, shown

_MARK = re.compile(r"_(chat-[0-9a-f]{12})$")


def marked(message: Message, run: str) -> Message:
    """The message with an id that the proxy made up at the end of each call's id, which every client sends back."""
    if not (message.get("tool_calls") and _MARK.fullmatch(f"_{run}")):
        return message
    return message | {"tool_calls": [call | {"id": f"{call['id']}_{run}"} for call in message["tool_calls"]]}


def bare_id(id: str) -> str:
    return _MARK.sub("", id)


def unmarked(messages: Sequence[Message]) -> tuple[list[Message], str | None]:
    """The messages with the ids that the model gave, and the run that they were last marked with."""
    runs: list[str] = []

    def bare(id: str) -> str:
        runs.extend(_MARK.findall(id))
        return bare_id(id)

    def restored(message: Message) -> Message:
        if calls := message.get("tool_calls"):
            return message | {"tool_calls": [call | {"id": bare(call["id"])} for call in calls]}
        return message | {"tool_call_id": bare(message["tool_call_id"])} if message.get("tool_call_id") else message

    return [restored(message) for message in messages], runs[-1] if runs else None


def derived_id(owner: object, session: object, messages: Sequence[Message]) -> str:
    """Without a session it is random: two conversations that open alike must not share approvals or an episode."""
    opening = [message for message in messages if message.get("role") == "user"][:1]
    return f"chat-{(fingerprint([owner, session], opening) if session else uuid4().hex)[:12]}"


def sent_back(messages: Sequence[Message]) -> Message | None:
    """The escalation that the last assistant message came with, if the client has kept that."""
    last = next((message for message in reversed(messages) if message.get("role") == "assistant"), {})
    return (last.get("provider_specific_fields") or {}).get(ESCALATION)


def stopped_call(escalation: Message | None) -> list[Message]:
    """The call that waits for a person, as the model saw it. It grants nothing: the call is judged again."""
    if not (escalation and escalation.get("approval")):
        return []
    id = f"call_{escalation['approval'][3:]}"
    sent = escalation.get("sent") or escalation
    call = tool_call(id, sent["tool"], shown(sent["args"]))
    text = refusal_text(DecisionKind.ESCALATE, escalation["reason"], None, escalation["approval"])
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": text},
    ]
