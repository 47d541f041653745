"""What a span holds as its input and output. Tracers wrap, flatten and print messages in ways that no API does."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from anneal.conditions.values import read_result
from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, call, first, present, said, turn
from anneal.traces.dialects import arguments_in, messages_in, result_in
from anneal.traces.formats.openai_responses import joined

_ROLES = ("system", "developer", "user", "assistant", "tool")
_OTHER_ROLES = ("human", "ai", "model", "function")
_LINE_OF_ROLE = re.compile(rf"^({'|'.join(_ROLES)}): ", re.MULTILINE)
_PRINTED_OBJECT = re.compile(r"(?:\w*Message\()?(?:role|content)=[<'\"]")
_OF_MESSAGES = {"role", "type", "content", "parts", "message", "messages", "choices", "candidates", "output", "error"}
_NO_CONTENT = ("", "<elided>", "__REDACTED__")
_NAME_PREFIX = re.compile(r"^(?:execute_tool |(?:running tool|tool|function): |ai\.toolCall )", re.IGNORECASE)


def prompt_in(value: Any) -> list[Data]:
    """The messages that a model or an agent was given."""
    value = _unquoted(value)
    if isinstance(value, str) and value.startswith(("system: ", "developer: ", "user: ")):  # as OpenLIT joins them
        _, *split = _LINE_OF_ROLE.split(value)
        lines = zip(split[::2], map(str.strip, split[1::2]), strict=True)
        return [said(role, text) for role, text in lines if text not in ("", "None")]
    given = _unwrapped(_structured(value))
    if given == {"content": "role"}:  # what LangSmith's tracer of the Claude Agent SDK makes of a list of messages
        return []
    with unread.collecting() as noted:
        found = _messages(_with_usual_roles(given), "user")
    if not (found or noted) and isinstance(given, dict) and any(given.values()):
        unread.note("model input without messages")
    pass_on(noted)
    return found


def reply_in(value: Any) -> list[Data]:
    """The messages that a model or an agent gave. Structured output is the text of a reply."""
    value = _unquoted(value)
    if value in ("None", "assistant: None"):
        return []
    given = _structured(value)
    if isinstance(given, list) and given and all(map(_is_bare_call, given)):
        given = {"role": "assistant", "tool_calls": given}
    if isinstance(given, dict) and isinstance(calls := read_result(given.get("tool_calls")), list):
        given = given | {"tool_calls": [_call(made) if _is_bare_call(made) else made for made in calls]}
    if isinstance(given, dict) and isinstance(generations := given.get("generations"), list):
        while isinstance(generations, list) and generations:  # for each prompt, the candidates
            generations = generations[0]
        given = generations.get("message") or generations.get("text") if isinstance(generations, dict) else generations
    with unread.collecting() as noted:
        found = _messages(given, "assistant")
    if not found and isinstance(given, dict) and given and not given.keys() & _OF_MESSAGES:
        return [turn(value if isinstance(value, str) else json.dumps(given), [])]
    pass_on(noted)
    return _called_by_client(given) + found


def _called_by_client(reply: Any) -> list[Data]:
    """Gemini's client may run the tools itself. It then lists their calls in the reply, after the prompt."""
    history = reply.get("automatic_function_calling_history") if isinstance(reply, dict) else None
    latest_first = _messages(history, "user")[::-1] if history else []
    return list(takewhile(lambda message: message["role"] != "user", latest_first))[::-1]


def fullest(*readers: Callable[[], Sequence[Data]]) -> Sequence[Data]:
    """Of several records of the same messages, the first that has the most. Only its unread parts count."""
    readings = []
    for reader in readers:
        with unread.collecting() as noted:
            readings.append((reader(), noted))
    messages, noted = max(
        readings, key=lambda each: (steps_in(each[0]), _spoken(each[0]), not each[0] and len(each[1]))
    )
    pass_on(noted)
    return messages


def steps_in(messages: Sequence[Data]) -> int:
    return sum(len(message.get("tool_calls") or ()) for message in messages)


def tool_fields(name: Any, given: Any, got: Any, call_id: Any = None) -> Data:
    """The fields of a tool's `Span`. LangChain puts the call around the arguments, and a message around the result."""
    asked, answer = read_result(_unquoted(given)), read_result(_unquoted(got))
    if isinstance(asked, dict) and asked.get("type") == "tool_call" and "args" in asked:
        asked, call_id = asked["args"], call_id or asked.get("id")
    message = (first(answer, "data", "kwargs") or answer) if isinstance(answer, dict) else None
    failure = {}
    if isinstance(message, dict) and isinstance(message.get("tool_call_id"), str):
        call_id = call_id or message["tool_call_id"]
        if message.get("status") == "error":
            failure = {"error": text_of(message.get("content")) or "Error"}
    if isinstance(answer, dict) and answer.keys() == {"content"} and _is_text(answer["content"]):  # from MCP
        got = text_of(answer["content"])
    if isinstance(answer, dict) and answer.keys() >= {"tool_name", "raw_input", "raw_output"}:  # from LlamaIndex
        got, failure = answer["raw_output"], {"error": "Error"} if answer.get("is_error") else {}
    if isinstance(asked, dict) and asked.keys() == {"kwargs"}:
        asked = asked["kwargs"]
    return failure | {
        "kind": "tool",
        "name": tool_name(name),
        "call_id": _id(call_id),
        "arguments": arguments_in(asked),
        "result": result_in(got),
    }


def tool_name(span_name: Any) -> str | None:
    return _NAME_PREFIX.sub("", str(span_name or "")) or None


def _spoken(messages: Sequence[Data]) -> int:
    return sum(message["role"] != "system" for message in messages)


def pass_on(noted: list[unread.Unread]) -> None:
    """Report what was held back while it was not yet known whether its reading would be used."""
    for part in noted:
        unread.note(part.kind)


def _is_text(blocks: Any) -> bool:
    is_listed = isinstance(blocks, list) and bool(blocks)
    return is_listed and all(isinstance(block, dict) and block.get("type") == "text" for block in blocks)


def _unquoted(value: Any) -> Any:
    """Each layer of a tracer may have encoded the text once more."""
    while isinstance(value, str) and value.startswith('"') and (inner := read_result(value)) != value:
        value = inner
    return value


def _structured(value: Any) -> Any:
    decoded = read_result(value)
    return decoded if isinstance(decoded, dict | list) else value


def _unwrapped(given: Any) -> Any:
    """The prompt among the arguments of a traced function."""
    if not isinstance(given, dict):
        return given
    if "args" in given and given.keys() <= {"args", "kwargs"}:
        positional = given["args"] if isinstance(given["args"], list) else []
        return positional[0] if len(positional) == 1 else _unwrapped(given.get("kwargs") or {"arguments": positional})
    if not given.get("messages") and isinstance(
        prompt := first(given, "prompt", "prompts", "new_message"), str | list | dict
    ):
        return [said("system", given["system"]), prompt] if isinstance(given.get("system"), str) else prompt
    return given


def _with_usual_roles(given: Any) -> Any:
    """LangChain takes a message as a pair, and Langfuse's handlers for it give a result its tool's name as a role."""
    listed = given.get("messages") if isinstance(given, dict) else given
    if not isinstance(listed, list):
        return given
    listed = [
        said(*m) if isinstance(m, list) and len(m) == 2 and m[0] in (*_ROLES, *_OTHER_ROLES) else m for m in listed
    ]
    if any(map(_has_odd_role, listed)):
        with unread.collecting():
            made = [made for message in messages_in(listed, "user") for made in message.get("tool_calls") or ()]
        tools = {each["function"]["name"] for each in made}
        listed = [new for m in listed for new in (_recast(m, tools) if _has_odd_role(m) else [m])]
    return given | {"messages": listed} if isinstance(given, dict) else listed


def _has_odd_role(message: Any) -> bool:
    return isinstance(message, dict) and isinstance(message.get("role"), str) and message["role"] not in _ROLES


def _recast(message: Data, tools: set[str]) -> list[Data]:
    role = message["role"].lower().removeprefix("messagerole.")
    if message["role"] in tools or message.get("tool_call_id"):
        return [message | {"role": "tool"}]
    if role in (*_ROLES, *_OTHER_ROLES) or message.get("tool_calls"):
        return [message | {"role": "assistant" if message.get("tool_calls") else role}]
    unread.note("message with the role", message["role"])
    return []


def _messages(given: Any, role: str) -> list[Data]:
    found = []
    for message in messages_in(given, role):
        content = message.get("content")
        if isinstance(content, str) and not message.get("tool_calls") and not message.get("tool_call_id"):
            if message["role"] in ("assistant", "tool") and (calls := _calls_as_text(content)):
                message = turn(None, calls)
            elif message["role"] != "tool" and content in _NO_CONTENT:
                continue
            elif content is not given and message["role"] == role and _PRINTED_OBJECT.match(content):
                unread.note("message printed as a Python object")
                continue
        found.append(_with_text_ids(message))
    return joined(found)


def _with_text_ids(message: Data) -> Data:
    """Langfuse decodes all text that is JSON, and Microsoft's framework has ids that are."""
    calls = [made | present(id=_id(made.get("id"))) for made in message.get("tool_calls") or ()]
    return message | present(tool_calls=calls or None, tool_call_id=_id(message.get("tool_call_id")))


def _id(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _calls_as_text(content: str) -> list[Data]:
    """Koog writes the calls of a turn as JSON, in the place of its text."""
    listed = read_result(content) if content.startswith("[") else None
    if not isinstance(listed, list):
        return []
    if not all(isinstance(made, dict) and "id" in made and isinstance(made.get("function"), dict) for made in listed):
        return []
    return [call(made["id"], made["function"].get("name"), made["function"].get("arguments")) for made in listed]


def _is_bare_call(value: Any) -> bool:
    """As the AI SDK's telemetry lists the calls of a reply."""
    return isinstance(value, dict) and "toolName" in value and value.get("type") in (None, "tool-call")


def _call(made: Data) -> Data:
    return call(made.get("toolCallId"), made["toolName"], first(made, "input", "args"))
