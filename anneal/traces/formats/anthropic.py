"""Anthropic's Messages API, where calls and results are blocks of a message's content."""

from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces.builder import Data, Imported, call, result, said, turn
from anneal.traces.formats import openai_chat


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
    rest = {key: value for key, value in record.items() if key != "system"}
    return openai_chat.read(rest | {"messages": conversation(record, {})})


def conversation(request: Data, response: Data) -> list[Data]:
    system = [said("system", text_of(request["system"]))] if request.get("system") else []
    replies = [{"role": "assistant"} | response] if response.get("content") else []
    return system + [each for message in (*request.get("messages", ()), *replies) for each in messages_of(message)]


def messages_of(message: Data) -> list[Data]:
    """A server-side tool's result comes inside the assistant's message, so the message is split there."""
    role, content = message["role"], message.get("content")
    if not isinstance(content, list):
        return [said(role, content)]
    messages: list[Data] = []
    pending: list[Data] = []

    def flush() -> None:
        calls = [call(b.get("id"), b["name"], b.get("input")) for b in pending if _kind(b).endswith("tool_use")]
        if (text := text_of(pending)) or calls:
            messages.append(turn(text, calls) if role == "assistant" else said(role, text))
        pending.clear()

    for block in content:
        if _kind(block).endswith("tool_result"):
            flush()
            answer = block.get("content", "")
            error = True if _kind(answer).endswith("_error") else block.get("is_error")
            messages.append(result(block.get("tool_use_id"), _plain(answer), error))
        else:
            pending.append(block)
    flush()
    return messages


def _plain(answer: Any) -> Any:
    """A result made of text, image and document blocks is reduced to its text."""
    if isinstance(answer, list) and all(_kind(block) in ("text", "image", "document") for block in answer):
        return text_of(answer)
    return answer
