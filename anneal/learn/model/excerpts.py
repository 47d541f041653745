"""Values, schemas and texts, cut to a size that a request can hold."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from anneal.conditions.values import Gap
from anneal.model.trajectory import Attempt

MAX_FIELDS = 24  # more than this in a schema, and its keys are most likely ids
MAX_DEPTH = 4


def cut(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}…"


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each plain value, with the name of the nearest field that holds it."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(part, key)
    elif isinstance(value, list):
        for part in value:
            yield from leaves(part, name)
    else:
        yield name, value


def texts_in(value: Any) -> set[str]:
    return {leaf for _, leaf in leaves(value) if isinstance(leaf, str)}


def names_in(value: Any) -> set[str]:
    """The values that could name one thing: texts with a digit or an @ in them, and long whole numbers."""
    found = (str(leaf) for _, leaf in leaves(value) if isinstance(leaf, str) or type(leaf) is int)
    return {text for text in found if len(text) > 3 and re.search(r"[\d@]", text)}


def shown(value: Any, size: int, wanted: Collection[str] = ()) -> str:
    """As JSON. Long lists lose items before anything else is cut, and keep those that hold most of `wanted`."""
    if isinstance(value, Gap):
        return "(missing)"
    text = _json(value)
    for items in (8, 4, 2, 1):
        if len(text) > size:
            text = _json(_thinned(value, items, wanted))
    return cut(text, size)


def call_shown(call: Attempt, size: int, wanted: Collection[str] = ()) -> str:
    return f"{call.tool}({shown(call.args, size)}) -> {'ERROR ' * call.error}{shown(call.result, size, wanted)}"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=lambda _: "(missing)")


def _thinned(value: Any, items: int, wanted: Collection[str]) -> Any:
    if isinstance(value, dict):
        return {key: _thinned(part, items, wanted) for key, part in value.items()}
    if not isinstance(value, list):
        return cut(value, 100 * items) if isinstance(value, str) else value
    best = sorted(range(len(value)), key=lambda at: -len(texts_in(value[at]).intersection(wanted)))[:items]
    kept = [_thinned(value[at], items, wanted) for at in sorted(best)]
    return kept + [f"… {len(value) - items} more"] * (len(value) > items)


def schema_shown(schema: Any, depth: int = 0) -> str:
    """Such as `{id, lines: [{count: integer}]}`. A field with no type is text."""
    if not isinstance(schema, dict) or depth > MAX_DEPTH:
        return "any"
    if "enum" in schema:
        return cut("|".join(map(_json, schema["enum"])), 200)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return "|".join(schema_shown(option, depth + 1) for option in options)
    if "items" in schema:
        return f"[{schema_shown(schema['items'], depth + 1)}]"
    if fields := schema.get("properties"):
        if depth and (len(fields) > MAX_FIELDS or len(names_in(list(fields))) == len(fields)):
            return f"{{<key>: {schema_shown(next(iter(fields.values())), depth + 1)}}}"
        return f"{{{', '.join(_field(name, part, depth) for name, part in fields.items())}}}"
    kind = schema.get("type", "any")
    return "|".join(kind) if isinstance(kind, list) else str(kind)


def _field(name: str, schema: Any, depth: int) -> str:
    kind, about = schema_shown(schema, depth + 1), isinstance(schema, dict) and schema.get("description")
    return (name if kind == "string" else f"{name}: {kind}") + (f" ({cut(str(about), 100)})" if about else "")
