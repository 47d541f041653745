"""The messages inside a span. Tracers pass on whatever their library had, so these come in any provider's dialect."""

import ast
import json
import re
import warnings
from typing import Any

from anneal.conditions.values import read_result
from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, call, first, result, said, turn
from anneal.traces.formats import ai_sdk, anthropic, bedrock, openai_chat, openai_responses, pydantic_ai

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}
_LISTS = ("messages", "choices", "output", "input", "contents", "candidates", "generations", "message")
_ID = ("id", "toolCallId", "toolUseId")
_ARGUMENTS = ("arguments", "args", "input")
_RESULT = ("response", "result", "output", "content")
_RESULT_PARTS = ("function_response", "functionResponse", "toolResult")
_TEXT = ("text", "content")
_MAY_BE_CALL = re.compile("tool|call|function", re.IGNORECASE)
_MAX_LITERAL = 2**16  # Python's parser needs a hundred times the memory of its text


def messages_in(value: Any, role: str) -> list[Data]:
    """OpenAI chat messages from a model's input or output. Plain text is taken as said by `role`."""
    decoded = read_result(value)
    if not isinstance(decoded, dict | list):
        return [said(role, value)] if isinstance(value, str) and value else []
    return openai_responses.joined(_messages(decoded, role))


def _messages(value: Any, role: str) -> list[Data]:
    if isinstance(value, str):
        return [said(role, value)]
    if isinstance(value, list):
        if anthropic.has_blocks({"content": value}):
            return anthropic.messages_of({"role": role, "content": value})
        return [message for item in value for message in _messages(item, role)]
    if not isinstance(value, dict):
        return []
    if isinstance(value.get("kwargs"), dict):  # an object as LangChain serialises it
        return _messages(value["kwargs"], role)
    if openai_responses.is_item(value):
        return openai_responses.messages_of(value)
    if pydantic_ai.is_message(value):
        return pydantic_ai.messages_of(value)
    if own := _ROLES.get(str(first(value, "role", "type")).lower()):
        return _message(value["data"] if isinstance(value.get("data"), dict) else value, own)
    if key := next((key for key in _LISTS if value.get(key)), None):
        return _messages(value[key][:1] if key in ("choices", "candidates") else value[key], role)
    if isinstance(value.get("content"), dict):
        return _messages(value["content"], role)
    return _message(value, role) if value.keys() & {"content", "parts", "tool_calls"} else []


def _message(message: Data, role: str) -> list[Data]:
    if anthropic.has_blocks(message):
        return anthropic.messages_of(message | {"role": role})
    if bedrock.has_calls(message):
        return bedrock.messages_of(message | {"role": role})
    if ai_sdk.has_calls(message):
        return ai_sdk.messages_of(message | {"role": role})
    content = first(message, "parts", "contents", "content")
    parts = content if isinstance(content, list) else [content]
    texts, calls, results = [], [], []
    for part in parts:
        if not isinstance(part, dict):
            if part is not None:
                texts.append(str(part))
        elif made := _inner(part, ("tool_call", "tool-call"), "function_call", "functionCall", "toolUse"):
            calls.append(call(first(made, *_ID), first(made, "name", "toolName"), first(made, *_ARGUMENTS)))
        elif got := _inner(part, ("tool_call_response", "tool-result"), *_RESULT_PARTS):
            results.append(result(first(got, *_ID), first(got, *_RESULT), got.get("status") == "error" or None))
        elif part.get("type") not in ("reasoning", "thinking") and isinstance(text := first(part, *_TEXT), str):
            texts.append(text)
        elif role != "tool" and _MAY_BE_CALL.search(kind := str(part.get("type"))) and not message.get("tool_calls"):
            unread.note("content part", kind)
    text = "\n".join(texts)
    if role == "tool":
        # Langfuse's LangChain handler lists the tools on offer as messages of this role.
        is_offer = isinstance(content, dict) and content.keys() & {"function", "input_schema", "parameters"}
        id, failed = first(message, "tool_call_id", "id"), message.get("status") == "error" or None
        return results or ([] if is_offer and not id else [result(id, text or content, failed)])
    extra = message.get("additional_kwargs") or {}
    listed = read_result(message.get("tool_calls") or extra.get("tool_calls") or message.get("function_call"))
    if listed := openai_chat.modern({"tool_calls": listed})["tool_calls"]:
        calls = [
            call(each.get("id"), each["function"].get("name"), each["function"].get("arguments")) for each in listed
        ]
    if role == "assistant":
        return [*results, turn(text, calls)] if text or calls else results
    return [*results, said(role, text)] if text else results


def _inner(part: Data, types: tuple[str, ...], *keys: str) -> Any:
    """OpenTelemetry and the AI SDK tag a part with its type; Gemini and Bedrock put it under a key."""
    return part if part.get("type") in types else first(part, *keys)


def arguments_in(value: Any) -> Data | None:
    """A tool span's arguments, from JSON or a printed Python dict; None where there are none to be read."""
    value = read_result(value)
    if isinstance(value, str) and value.startswith("{") and len(value) < _MAX_LITERAL:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = read_result(json.dumps(ast.literal_eval(value)))
        except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            return None
    if isinstance(value, dict) and value.keys() == {"args", "kwargs"}:  # from a decorator around the function
        return None if value["args"] else arguments_in(value["kwargs"])
    if isinstance(value, dict) and "input_str" in value:  # from a LangChain callback
        return arguments_in(value.get("inputs") or value["input_str"])
    return value if isinstance(value, dict) else None


def result_in(value: Any) -> Any:
    """A tool span's result, out of the LangChain message that may be around it."""
    inner = read_result(value)
    if isinstance(inner, dict):
        inner = first(inner, "data", "kwargs") or inner
    return inner.get("content") if isinstance(inner, dict) and {"tool_call_id", "content"} <= inner.keys() else value


def unwrap_mcp(content: Any, error: bool | None) -> tuple[Any, bool | None]:
    """An MCP result as a live run reads it. A failure is a flag inside it, while the span reports success."""
    inner = read_result(content)
    if not (isinstance(inner, dict) and "isError" in inner and isinstance(inner.get("content"), list)):
        return content, error
    value = inner.get("structuredContent")
    if isinstance(value, dict) and value.keys() == {"result"}:
        value = value["result"]
    return text_of(inner["content"]) if value is None else value, bool(inner["isError"]) or error
