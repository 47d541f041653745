"""Span attributes: their encodings, and the lists flattened into them, as in `llm.input_messages.0.message.role`."""

from collections.abc import Iterator
from typing import Any

from anneal.traces.builder import Data

_TAGS = ("message", "message_content", "tool_call")
"""OpenInference prefixes each member of an object with the object's type. These prefixes are dropped."""


def attributes_of(holder: Data) -> Data:
    """With dotted keys, whether they come as OTLP's pairs, as nested objects, or as columns of a table."""
    given = holder.get("attributes") or {}
    if isinstance(given, list):
        return _pairs(given)
    columns = {key.removeprefix("attributes."): v for key, v in holder.items() if key.startswith("attributes.")}
    return dict(_dotted({key: value for key, value in (given | columns).items() if value is not None}, ""))


def _dotted(data: Data, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        yield prefix + key, value
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")


def _pairs(pairs: list[Data]) -> Data:
    return {pair["key"]: untagged(pair.get("value")) for pair in pairs}


def untagged(tagged: Any) -> Any:
    """A value of OTLP, which is an object with its type as the one key."""
    if not isinstance(tagged, dict):
        return tagged
    if not tagged:
        return None
    tag, value = next(iter(tagged.items()))
    if len(tagged) > 1 or not tag.endswith(("Value", "_value")):
        return tagged
    if tag.startswith("array"):
        return [untagged(item) for item in value.get("values") or ()]
    if tag.startswith("kvlist"):
        return _pairs(value.get("values") or [])
    return int(value) if tag.startswith("int") else value  # 64-bit integers travel as text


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
