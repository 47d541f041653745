"""LangChain's messages, as `messages_to_dict`, `dumps` and `model_dump` write them, also in a LangGraph state."""

from collections.abc import Iterator
from typing import Any

from anneal.traces.builder import Data, Imported, call, first, present, result
from anneal.traces.formats import anthropic, openai_chat, openai_responses
from anneal.traces.parts import Part, assembled, listed, paired_by_name, telling

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
_KINDS = (*_ROLES, "chat", "generic", "remove")
_STATES = ("values", "channel_values")
_CALLS = ("tool_call", "invalid_tool_call", "server_tool_call")
_UNKEPT = ("text-plain", "tool_call_chunk", "reasoning_content", "media")


def fits(record: Data) -> bool:
    return any(map(is_message, telling(_listed(record))))


def _listed(record: Data) -> list[Any]:
    """A model's callback gets a list of prompts, each a list of messages."""
    state = first(record, *_STATES)
    messages = listed((state if isinstance(state, dict) and "messages" not in record else record).get("messages"))
    return messages[0] if len(messages) == 1 and isinstance(messages[0], list) else messages


def is_message(message: Any) -> bool:
    """A `role`, or a transcript's `uuid`, beside the `type` is another format's."""
    if not isinstance(message, dict):
        return False
    kind, fields = _opened(message)
    is_other = fields.keys() & {"uuid", "sessionId", "session_id"} or ("role" in fields and kind in _ROLES)
    return kind in _KINDS and "content" in fields and not is_other


def _opened(message: Data) -> tuple[str, Data]:
    kind, fields = message.get("type"), first(message, "kwargs", "data")
    if kind == "constructor":
        kind = "".join(map(str, listed(message.get("id"))[-1:]))
    name = str(kind).lower().removesuffix("chunk").removesuffix("message")
    return name, fields if isinstance(fields, dict) else message


def read(record: Data) -> Imported:
    messages = [
        each for m in _listed(record) for each in (messages_of(m) if is_message(m) else [openai_chat.modern(m)])
    ]
    reports = (_opened(message)[1].get("response_metadata") or {} for message in _listed(record))
    model = next(filter(None, (first(report, "model_name", "model") for report in reports)), None)
    named = present(id=record.get("thread_id"), model=model) | record
    return openai_chat.converted(named, paired_by_name(messages), *_STATES)


def messages_of(message: Data) -> list[Data]:
    kind, fields = _opened(message)
    role, content = _ROLES.get(kind) or str(fields.get("role")), fields["content"]
    if kind == "remove":
        return []
    if role == "tool":
        answer = result(fields.get("tool_call_id"), anthropic.plain(content), fields.get("status") == "error" or None)
        return [answer | present(name=None if fields.get("tool_call_id") else fields.get("name"))]
    calls = _calls(fields)
    blocks = [part for block in listed(content) for part in _parts(block)]
    # A provider's own blocks repeat the calls. Only those of its hosted tools are not listed.
    ids = {made.get("id") for made in calls}
    kept = [part for part in blocks if not (isinstance(part, dict) and "function" in part and part.get("id") in ids)]
    return assembled(_ROLES.get(role, role), [*kept, *calls])


def _calls(fields: Data) -> list[Data]:
    """A call whose arguments did not parse is a call too."""
    parsed = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    raw = first(fields.get("additional_kwargs") or {}, "tool_calls", "function_call")
    calls = openai_chat.modern({"tool_calls": parsed or raw})["tool_calls"] or ()
    return [
        call(each.get("id"), each["function"].get("name") or "", each["function"].get("arguments")) for each in calls
    ]


def _parts(block: Any) -> Iterator[Part]:
    kind = str(block.get("type")) if isinstance(block, dict) else None
    if kind is None:
        yield str(block)
    elif kind == "non_standard":
        yield from _parts(block["value"])
    elif kind in _CALLS:
        yield call(block.get("id"), block.get("name") or "", block.get("args"))
    elif kind == "server_tool_result":
        yield result(block.get("tool_call_id"), block.get("output"), block.get("status") == "error" or None)
    elif kind in _UNKEPT:
        return
    elif kind.endswith("_call"):
        for message in openai_responses.messages_of(block):
            yield from message.get("tool_calls") or [message]
    else:
        yield anthropic.part_of(block)
