"""Anthropic's Messages API."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from anneal.adapters.conversation import Message
from anneal.adapters.model_apis.base import ESCALATION, NATIVE, Body, ModelApi, tool_call, unknown_part
from anneal.adapters.run_ids import bare_id
from anneal.model.trajectory import text_of

_CLIENT_TOOLS = ("custom", "bash_", "text_editor_", "computer_", "memory_")
_MODELS_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use")
_STREAMED = {"text": ("text",), "thinking": ("thinking", "signature")}


class MessagesApi(ModelApi):
    unjudged = ("mcp_servers", "container", "web_search_options", "functions")

    def tool_name(self, tool: Body) -> str | None:
        return tool.get("name") if (tool.get("type") or "custom").startswith(_CLIENT_TOOLS) else None

    def read(self, request: Body) -> list[Message]:
        return [each for message in request.get("messages") or () for each in _read(message)]

    def write(self, request: Body, messages: Sequence[Message]) -> Body:
        guidance = [message for message in messages if message["role"] == "system" and NATIVE not in message]
        turns = groupby((m for m in messages if m not in guidance), lambda m: m["role"].replace("tool", "user"))
        written = [{"role": role, "content": [b for m in group for b in _blocks(m)]} for role, group in turns]
        changes: Body = {"messages": [message for message in written if message["content"]]}
        if guidance:
            changes["system"] = _listed(request.get("system")) + _blocks(guidance[0])
        return changes

    def draft(self, answer: Body) -> Message:
        if unknown := [block["type"] for block in answer["content"] if block["type"] not in _MODELS_BLOCKS]:
            raise ValueError(f"a block of the type {unknown[0]}")
        return _turn([{key: value for key, value in block.items() if value is not None} for block in answer["content"]])

    def answer(self, last: Body, message: Message, escalation: Body | None) -> Body:
        reason = last.get("stop_reason")
        reason = "tool_use" if message.get("tool_calls") else "end_turn" if reason == "tool_use" else reason
        ending = {"stop_reason": reason, "stop_sequence": last.get("stop_sequence")}
        return ending | {"content": _blocks(message)} | ({ESCALATION: escalation} if escalation else {})

    def events(self, answer: Body) -> Iterator[Body]:
        ending = {key: answer.get(key) for key in ("stop_reason", "stop_sequence")}
        yield {"type": "message_start", "message": answer | dict.fromkeys(ending) | {"content": []}}
        for index, block in enumerate(answer["content"]):
            keys = _STREAMED.get(block["type"], ())
            empty: Body = dict.fromkeys(keys, "")
            deltas = [{"type": f"{key}_delta", key: block.get(key) or ""} for key in keys]
            if block["type"] == "tool_use":
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 0} | (answer.get("usage") or {})}
        yield {"type": "message_stop"}


def _listed(content: Any) -> list[Body]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else list(content or ())


def _turn(blocks: list[Body]) -> Message:
    calls = [
        tool_call(block["id"], block["name"], args if isinstance(args := block["input"], str) else json.dumps(args))
        for block in blocks
        if block["type"] == "tool_use"
    ]
    message = {"role": "assistant", "content": text_of(blocks) or None, NATIVE: blocks}
    return message | {"tool_calls": calls} if calls else message


def _read(message: Body) -> Iterator[Message]:
    role, blocks = message["role"], _listed(message["content"])
    if message.get("tool_calls") or role not in ("user", "assistant", "system"):
        raise unknown_part("tool_calls" if message.get("tool_calls") else role)
    for kind in (block["type"] for block in blocks):
        if kind not in _MODELS_BLOCKS if role == "assistant" else "tool" in kind and kind != "tool_result":
            raise unknown_part(kind)
    if role == "assistant":
        yield _turn(blocks)
        return
    for block in blocks:
        if block["type"] == "tool_result":
            result = {"role": "tool", "tool_call_id": block["tool_use_id"], "content": text_of(block.get("content"))}
            yield result | {"is_error": bool(block.get("is_error")), NATIVE: [block]}
    if rest := [block for block in blocks if block["type"] != "tool_result"]:
        yield {"role": role, "content": text_of(rest), NATIVE: rest}


def _blocks(message: Message) -> list[Body]:
    """The message as it was read, but for the text and calls that have been changed since."""
    native: list[Body] = message.get(NATIVE, [])
    text = message.get("content") or ""
    if message["role"] == "tool":
        result = native[0] if native else {"type": "tool_result", "content": text}
        return [result | {"tool_use_id": message["tool_call_id"]}]
    blocks = [block for block in native if block["type"] != "tool_use"]
    if text != text_of(native):
        blocks = [block for block in blocks if block["type"] != "text"] + _listed(text)
    asked = {bare_id(block["id"]): block for block in native if block["type"] == "tool_use"}
    for call in message.get("tool_calls") or ():
        made = {"id": call["id"], "name": call["function"]["name"], "input": json.loads(call["function"]["arguments"])}
        blocks.append(asked.get(bare_id(call["id"]), {"type": "tool_use"}) | made)
    return blocks


def assembled_message(events: Sequence[Body]) -> Body:
    """The answer that a stream spells out. A call's input stays text where it is not JSON."""
    message: Body = {}
    blocks: dict[int, Body] = {}
    for event in events:
        match event:
            case {"type": "message_start", "message": start}:
                message = dict(start)
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = dict(block)
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                blocks[index]["citations"] = [*(blocks[index].get("citations") or ()), citation]
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                for key in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    blocks[index][key] = (blocks[index].get(key) or "") + (delta[key] or "")
            case {"type": "message_delta", "delta": delta}:
                message |= delta | {"usage": (message.get("usage") or {}) | (event.get("usage") or {})}
    kinds = {event.get("type") for event in events}
    if "error" in kinds or "message_stop" not in kinds:
        raise ValueError("a stream that broke off")
    for block in blocks.values():
        if text := block.pop("partial_json", None):
            block["input"] = text
            with suppress(ValueError):
                block["input"] = json.loads(text)
    return message | {"content": list(blocks.values())}
