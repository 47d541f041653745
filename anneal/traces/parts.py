"""Chat messages from a message whose content is a list of parts, whichever format they come in."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from anneal.traces.builder import Data, said, turn

Part = str | Data | None
"""Text, a `builder.call`, a whole message such as a `builder.result`, or None for what is not kept."""

_PLAIN = {"role", "content", "name", "tool_calls", "tool_call_id"}
_WRAPPED = re.compile(r"\s*<([\w-]+)[ >]")


def assembled(role: str, parts: Iterable[Part]) -> list[Data]:
    """Text and calls that stand together are one message. Results are messages of their own, where they stand."""
    messages: list[Data] = []
    for is_whole, run in groupby(filter(None, parts), lambda part: isinstance(part, dict) and "role" in part):
        listed = list(run)
        text = "\n".join(part for part in listed if isinstance(part, str))
        others = [part for part in listed if isinstance(part, dict)]
        if is_whole:
            messages += others
        else:
            messages.append(turn(text, others) if others or role == "assistant" else said(role, text))
    return messages


def listed(content: Any) -> list[Any]:
    """Most formats take one part, or plain text, where a list is due."""
    return content if isinstance(content, list) else [] if content is None else [content]


def telling(messages: Any) -> list[Data]:
    """The messages that could tell one format from another. A role with plain text is the same in all of them."""
    return [
        message
        for message in listed(messages)
        if isinstance(message, dict) and not (message.keys() <= _PLAIN and type(message.get("content")) is not list)
    ]


def by_speaker(text: str, notice: re.Pattern[str], inserted: re.Pattern[str]) -> list[Part]:
    """Tell a user's words from what an agent's program has written in the user's name.

    Text that starts with a `notice` is all the program's. So is a leading element whose tag is an `inserted` one, but
    what follows that is the user's.
    """
    parts: list[Part] = []
    at = 0
    while (opening := _WRAPPED.match(text, at)) and inserted.fullmatch(opening[1]):
        end = text.find(closing := f"</{opening[1]}>", at)
        start, at = at, len(text) if end < 0 else end + len(closing)
        parts.append(said("developer", text[start:at].strip()))
    rest = text[at:].strip() if at else text
    return [*parts, said("developer", rest) if notice.match(rest.lstrip()) else rest]


def paired_by_name(messages: list[Data]) -> list[Data]:
    """Give ids to calls and results that are tied by the tool's name alone: results may come in another order."""
    waiting: dict[str, list[Data]] = {}
    for message in messages:
        for made in message.get("tool_calls") or ():
            made.setdefault("id", made["function"]["name"])
            waiting.setdefault(made["function"]["name"], []).append(made)
        if message["role"] == "tool" and (calls := waiting.get(message.get("name") or "")):
            ids = [made["id"] for made in calls]
            answered = calls.pop(ids.index(message["tool_call_id"]) if message.get("tool_call_id") in ids else 0)
            message["tool_call_id"] = answered["id"]
    return messages
