"""Lists that were flattened into span attributes, as in `llm.input_messages.0.message.role`."""

from typing import Any

from anneal.traces.builder import Data

_TAGS = ("message", "message_content", "tool_call")
"""OpenInference prefixes each member of an object with the object's type. These prefixes are dropped."""


def list_under(attributes: Data, prefix: str) -> Any:
    """The list under `prefix`, whether it was flattened or not."""
    if (whole := attributes.get(prefix)) is not None:
        return _nested(whole)
    start = f"{prefix}."
    flat = {key.removeprefix(start): value for key, value in attributes.items() if key.startswith(start)}
    return _nested({key: value for key, value in flat.items() if key[:1].isdecimal()}) or None


def _nested(value: Any) -> Any:
    if isinstance(value, list):
        return [_nested(item) for item in value]
    if not isinstance(value, dict):
        return value
    members: Data = {}
    groups: dict[str, Data] = {}
    for key, part in value.items():
        head, _, rest = key.partition(".")
        if rest:
            groups.setdefault(head, {})[rest] = part
        else:
            members[key] = part if key in ("arguments", "content", "parts") else _nested(part)
    members |= {head: _nested(group) for head, group in groups.items()}
    if members and all(key.isdecimal() for key in members):
        return [members[key] for key in sorted(members, key=int)]
    return next((members[tag] for tag in _TAGS if members.keys() == {tag}), members)
