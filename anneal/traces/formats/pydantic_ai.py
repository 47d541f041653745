"""Pydantic AI's messages, as `all_messages_json()` writes them."""

from typing import Any

from anneal.traces import unread
from anneal.traces.builder import Data, Imported, call, first, present, result, said
from anneal.traces.formats import openai_chat
from anneal.traces.parts import Part, assembled, listed, paired_by_name

_LISTS = ("messages", "all_messages", "message_history")
_UNKEPT = ("thinking", "file", "compaction", "capability", "instruction-baseline")
_NOTICES = {
    "system-prompt": "system",
    "instruction": "system",
    "retry-prompt": "developer",
    "retry-feedback": "developer",
}


def fits(record: Data) -> bool:
    return any(map(is_message, listed(first(record, *_LISTS))))


def is_message(message: Any) -> bool:
    return isinstance(message, dict) and message.get("kind") in ("request", "response") and "parts" in message


def read(record: Data) -> Imported:
    """Each request repeats the agent's instructions."""
    given, messages, instructions = first(record, *_LISTS), [], None
    for message in given:
        if message.get("instructions") not in (None, instructions):
            messages.append(said("system", instructions := message["instructions"]))
        messages += messages_of(message)
    times = (each.get("timestamp") for message in given for each in (*message["parts"], message))
    models = (message.get("model_name") for message in given)
    found = present(time=next(filter(None, times), None), model=next(filter(None, models), None))
    return openai_chat.converted(found | record, paired_by_name(messages), *_LISTS)


def messages_of(message: Data) -> list[Data]:
    return assembled("user" if message["kind"] == "request" else "assistant", map(_part, message["parts"]))


def _part(part: Data) -> Part:
    kind, id, content = str(part.get("part_kind")), part.get("tool_call_id"), part.get("content")
    if kind.endswith("tool-call"):
        return call(id, part["tool_name"], part.get("args") or {})
    if kind.endswith("tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
        failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
        return result(id, content, failed or None) | present(name=None if id else part.get("tool_name"))
    if kind in _NOTICES:
        return said(_NOTICES[kind], content)
    if kind in ("user-prompt", "text", "speech"):
        pieces = listed(first(part, "content", "transcript"))
        texts = (
            each.get("content") if isinstance(each, dict) and each.get("kind") == "text-content" else each
            for each in pieces
        )
        return "\n".join(text for text in texts if isinstance(text, str))
    if kind not in _UNKEPT and not kind.endswith("-delta"):
        unread.note("content part", kind)
    return None
