"""Anthropic's Messages API, where calls and results are blocks of a message's content."""

from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces.builder import Data, Imported, call, result, said
from anneal.traces.formats import openai_chat
from anneal.traces.parts import Part, assembled, listed

_UNKEPT = (
    *("search_result", "container_upload", "compaction", "fallback", "browser_state"),
    *("mcp_tool_listing", "tool_reference", "tool_addition", "tool_removal"),
)


def fits(record: Data) -> bool:
    messages = record.get("messages")
    if isinstance(messages, list):
        return any(map(has_blocks, messages))
    return record.get("type") == "message" and "stop_reason" in record


def has_blocks(message: Any) -> bool:
    content = message.get("content") if isinstance(message, dict) else None
    return isinstance(content, list) and any(_kind(block).endswith(("tool_use", "tool_result")) for block in content)


def _kind(block: Any) -> str:
    return str(block.get("type")) if isinstance(block, dict) else ""


def read(record: Data) -> Imported:
    return openai_chat.converted(record, conversation(record, {}), "system")


def conversation(request: Data, response: Data) -> list[Data]:
    system = [said("system", text_of(request["system"]))] if request.get("system") else []
    replies = [{"role": "assistant"} | response] if response.get("content") else []
    return system + [each for message in (*request.get("messages", ()), *replies) for each in messages_of(message)]


def messages_of(message: Data) -> list[Data]:
    """A server-side tool's result comes inside the assistant's message, so the message is split there."""
    role, content = message["role"], message.get("content")
    if message.get("tool_calls") or role == "tool":  # a gateway's log may mix in OpenAI's way of calling
        made = openai_chat.modern(message).get("tool_calls") or []
        if role == "tool" and not has_blocks(message):
            return [result(message.get("tool_call_id"), plain(content), message.get("is_error"))]
        ids = [block.get("id") for block in listed(content) if isinstance(block, dict)]
        return assembled(role, [*map(part_of, listed(content)), *(each for each in made if each.get("id") not in ids)])
    if not isinstance(content, list):
        return [said(role, content)]
    return assembled(role, map(part_of, content))


def part_of(block: Any) -> Part:
    kind = _kind(block)
    if kind.endswith("tool_use"):
        return call(block.get("id"), block["name"], block.get("input"))
    if kind.endswith("tool_result"):
        answer = block.get("content", "")
        error = True if _kind(answer).endswith("_error") else block.get("is_error")
        return result(block.get("tool_use_id"), plain(answer), error)
    if kind not in _UNKEPT:
        openai_chat.check_part(block)
    return block if isinstance(block, str) else text_of([block])


def plain(answer: Any) -> Any:
    """A result made of text, image and document blocks is reduced to its text."""
    if isinstance(answer, list) and all(_kind(block) in ("text", "image", "document") for block in answer):
        return text_of(answer)
    return answer
