"""Helpers with which every reader builds an episode's messages."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, NamedTuple

Data = dict[str, Any]


class Imported(NamedTuple):
    episode: Data
    metadata: Mapping[str, Any]
    """What else the trace says about it. Context and outcome can be taken from here; the rest is not stored."""


def present(**members: Any) -> Data:
    """The members that are not None."""
    return {key: value for key, value in members.items() if value is not None}


def first(data: Mapping[str, Any], *keys: str) -> Any:
    return next((data[key] for key in keys if data.get(key) is not None), None)


def fingerprint(value: Any) -> str:
    """For ids where a trace has none: the same for the same run, whichever file it comes in."""
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def said(role: str, text: Any) -> Data:
    return {"role": role, "content": text}


def call(id: Any, tool: Any, arguments: Any) -> Data:
    """`arguments` is None where the trace left them out, which is not the same as having none."""
    return present(id=id or None) | {"type": "function", "function": {"name": tool, "arguments": arguments}}


def turn(text: str | None, calls: list[Data]) -> Data:
    return said("assistant", text or None) | present(tool_calls=calls or None)


def result(id: Any, content: Any, error: bool | None = None) -> Data:
    return said("tool", content) | present(tool_call_id=id or None, is_error=error)


def delegated(message: Data, agent: str) -> Data:
    """A sub-agent's message. Its prompt comes from another agent, so it must not count as the user's words."""
    return message | {"agent": agent} | ({"role": "developer"} if message["role"] == "user" else {})
