"""The items of OpenAI's Responses API."""

from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, call, first, result, said, turn
from anneal.traces.formats.openai_chat import check_part
from anneal.traces.parts import listed

_HOSTED = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
"""OpenAI runs these itself, and the one item is both call and result."""
_ARGUMENTS = ("action", "operation", "queries", "code", "input")
_UNKEPT = (
    *("reasoning", "compaction", "compaction_summary", "context_compaction", "compaction_trigger", "additional_tools"),
    *("mcp_list_tools", "mcp_approval_request", "mcp_approval_response"),
)


def fits(record: Data) -> bool:
    if record.get("object") == "response":
        return True
    if isinstance(record.get("input"), str):
        return "model" in record and "messages" not in record
    lists = (record.get(key) for key in ("input", "output"))
    has_items = any(isinstance(items, list) and any(map(_is_item_or_message, items)) for items in lists)
    return has_items and "messages" not in record


def _is_item_or_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or is_item(value))


def is_item(value: Data) -> bool:
    kind = str(value.get("type"))
    is_known = kind in (*_UNKEPT, "item_reference", "tool_search_output")
    return "role" not in value and (is_known or kind.endswith(("_call", "_call_output", "reasoning")))


def conversation(request: Data, response: Data) -> list[Data]:
    given, instructions = request.get("input") or [], request.get("instructions") or response.get("instructions")
    items = [said("system", instructions)] if instructions else []
    items += [said("user", given)] if isinstance(given, str) else given
    return joined([message for item in (*items, *(response.get("output") or ())) for message in messages_of(item)])


def messages_of(item: Data) -> list[Data]:
    kind, id = str(item.get("type")), first(item, "call_id", "id")
    if kind in _UNKEPT:
        return []
    if "role" in item:
        for part in listed(item.get("content")):
            check_part(part)
        return [said(item["role"], text_of(item.get("content")))]
    if kind.endswith("_call_output"):
        return [result(item.get("call_id", item.get("id")), item.get("output"), item.get("status") == "failed" or None)]
    if kind == "tool_search_output":
        return [result(item.get("call_id"), item.get("tools"))]
    if not kind.endswith("_call"):
        unread.note("item", kind)
        return []
    arguments = item.get("arguments", {key: item[key] for key in _ARGUMENTS if key in item} or None)
    made = turn(None, [call(id, item.get("name") or kind.removesuffix("_call"), arguments)])
    if kind not in _HOSTED:
        return [made]
    failed = bool(item.get("error")) or item.get("status") == "failed"
    return [made, result(id, first(item, "error", "output", "outputs", "results"), failed)]


def joined(messages: list[Data]) -> list[Data]:
    """Calls with no result between them were made in one turn, so none of them could see another's result."""
    turns: list[Data] = []
    for message in messages:
        if turns and turns[-1]["role"] == "assistant" and message.get("tool_calls") and not message.get("content"):
            turns[-1] = turns[-1] | {"tool_calls": [*(turns[-1].get("tool_calls") or ()), *message["tool_calls"]]}
        else:
            turns.append(message)
    return turns
