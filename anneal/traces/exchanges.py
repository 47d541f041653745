"""Logged API calls. Each request repeats the conversation so far, so only the last of a conversation is an episode."""

from collections.abc import Callable, Iterator
from typing import Any

from anneal.conditions.values import read_result
from anneal.model.trajectory import text_of
from anneal.traces.builder import Data, Imported, fingerprint, first, present

Conversation = Callable[[Data, Data], list[Data]]


def bodies(record: Data) -> tuple[Data, Data] | None:
    """The request and the response, where the record wraps them or holds both side by side."""
    if "messages" in record:
        response = _body(record.get("response"))
        if "choices" in response or "stop_reason" in response:
            return record, response
        return (record, record) if "choices" in record else None
    request, response = _body(first(record, "request", "body")), _body(record.get("response"))
    return (request, response) if request or response else None


def _body(value: Any) -> Data:
    value = read_result(value)
    if isinstance(value, dict) and "body" in value:  # as in batch files and HTTP logs
        value = read_result(value["body"])
    return value if isinstance(value, dict) else {}


def part_of(record: Data, conversation: Conversation) -> tuple[str, Imported]:
    """An exchange as an episode, under a key that all exchanges of its conversation share."""
    request, response = bodies(record) or (record, record)
    messages = conversation(request, response)
    id = first(record, "custom_id", "id") or response.get("id") or f"chat-{fingerprint(messages)}"
    kept = present(**{key: record.get(key) for key in ("outcome", "task", "context", "time")})
    episode = present(id=id, messages=messages, model=response.get("model") or request.get("model")) | kept
    opening = next((n for n, message in enumerate(messages) if message["role"] == "assistant"), len(messages))
    return fingerprint(_outline(messages[: opening + 1])), Imported(episode, response | request | record)


def longest(parts: list[Imported]) -> Iterator[Imported]:
    outlines = [_outline(part.episode["messages"]) for part in parts]
    continued = {outline[:length] for outline in outlines for length in range(len(outline))}
    return (part for part, outline in zip(parts, outlines, strict=True) if outline not in continued)


def _outline(messages: list[Data]) -> tuple[str, ...]:
    """What stays the same when a client sends a reply back as history."""
    return tuple(
        fingerprint([m["role"], text_of(m.get("content")), [_named(made) for made in m.get("tool_calls") or ()]])
        for m in messages
    )


def _named(made: Data) -> list[Any]:
    return [made.get("id"), made["function"]["name"], read_result(made["function"].get("arguments"))]
