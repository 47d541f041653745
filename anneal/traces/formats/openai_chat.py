"""OpenAI chat messages: ANNEAL's own episodes, fine-tuning files, and logged requests with their responses."""

import re
from typing import Any

from anneal.traces import unread
from anneal.traces.builder import Data, Imported, call, fingerprint, first, present
from anneal.traces.parts import listed

_TELL_APART = ("task", "trial", "model", "time", "context", "metadata")
_PARTS = (
    *("text", "input_text", "output_text", "refusal", "thinking", "redacted_thinking", "reasoning"),
    *(
        "image",
        "image_url",
        "input_image",
        "audio",
        "input_audio",
        "video",
        "video_url",
        "file",
        "input_file",
        "document",
    ),
)
_MAY_HOLD_CALLS = re.compile(r"(tool|function)[-_]?(call|use|invocation|result|response)s?|parts", re.IGNORECASE)


def fits(record: Data) -> bool:
    return "messages" in record or "choices" in record


def read(record: Data) -> Imported:
    """The record is kept as it is, apart from what it needs to be an episode."""
    if not isinstance(record.get("messages"), list):
        return Imported(record, record)
    messages = [modern(message) for message in record["messages"]]
    _check(messages)
    name = {} if "id" in record else {"id": f"chat-{fingerprint([messages, *map(record.get, _TELL_APART)])}"}
    return Imported(name | record | {"messages": messages}, record)


def converted(record: Data, messages: list[Data], *used: str) -> Imported:
    """Another format's record, with the messages that were read from its keys `used`. Its other keys are kept."""
    rest = {key: value for key, value in record.items() if key not in used}
    return Imported(read(rest | {"messages": messages}).episode, record)


def is_about_calls(message: Any) -> bool:
    """Whether it makes or answers a call in this format's way. Gateways mix such messages in among any other."""
    return isinstance(message, dict) and any(map(message.get, ("tool_calls", "function_call", "tool_call_id")))


def check_part(part: Any) -> None:
    """Report a part of a message's content that is neither text nor known to be without words and calls."""
    if isinstance(part, dict) and part.get("type") not in _PARTS and not ("text" in part and "type" not in part):
        unread.note("content part", part.get("type") or next(iter(part), None))


def _check(messages: list[Any]) -> None:
    """Report what is stored with the messages, but that no engine will see as a call or a result."""
    waiting: dict[str, int] = {}
    for message in (each for each in messages if isinstance(each, dict)):
        role, content = str(message.get("role")).lower(), message.get("content")
        for key in message:
            if key in ("role", "content", "tool_call_id", "function_call"):
                continue
            if key == "tool_calls" and role == "assistant" and isinstance(message[key], list):
                for id in [str(made.get("id")) for made in message[key] if isinstance(made, dict)]:
                    waiting[id] = waiting.get(id, 0) + 1
            elif message[key] and _MAY_HOLD_CALLS.fullmatch(key):
                unread.note("message field", key)
        if role == "tool":
            _answer(waiting, message.get("tool_call_id"))
        elif isinstance(content, list | dict):
            for part in listed(content):
                check_part(part)


def _answer(waiting: dict[str, int], id: Any) -> None:
    """Take a result's call from the open ones, which are counted by id. A missing id, on either side, fits any."""
    key = str(id) if str(id) in waiting else next(iter(waiting), "") if id is None else "None"
    if key not in waiting:
        unread.note("result without a call")
    elif left := waiting.pop(key) - 1:
        waiting[key] = left


def conversation(request: Data, response: Data) -> list[Data]:
    replies = [choice["message"] for choice in response.get("choices") or ()][:1]
    messages = [modern(message) for message in (*request.get("messages", ()), *replies)]
    _check(messages)
    return messages


def modern(message: Any) -> Any:
    """Convert older forms: `function_call`, the role `function`, and calls that have no `function` member."""
    if not isinstance(message, dict):
        return message
    if message.get("role") == "function":
        return message | {"role": "tool"}
    calls = message.get("tool_calls") or message.get("function_call")
    if isinstance(calls, dict):
        calls = [calls]
    if not isinstance(calls, list):
        return message
    return message | present(tool_calls=[_call(made) for made in calls])


def _call(made: Any) -> Any:
    if not isinstance(made, dict) or "function" in made:
        return made
    if "custom" in made:
        return call(made.get("id"), made["custom"]["name"], {"input": made["custom"].get("input")})
    return call(made.get("id"), made.get("name"), first(made, "arguments", "args"))
