"""The form that a model fills in, and the reading of a patch out of it. Nothing in an answer is trusted."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.functions import function_named
from anneal.errors import InputError
from anneal.learn.model.excerpts import cut
from anneal.model.patch import Patch

MAX_PATCH = 12_000  # characters, examples included
MAX_PATCHES = 60
MAX_TEXT = 400
MAX_EXAMPLES = 8
EFFECTS = ("block", "escalate", "skip", "set_args", "replace", "require")

TEXT: dict[str, Any] = {"type": "string"}
_OBJECT = {"type": "object"}
_PATCH = {
    "id": TEXT,
    "description": TEXT,
    "scope": _OBJECT,
    "let": _OBJECT,
    "when": TEXT,
    "if_unknown": {"type": "string", "enum": ["fire", "skip"]},
    "do": _OBJECT,
    "examples": {"type": "array", "items": _OBJECT},
}


def list_of(item: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


def object_of(fields: Mapping[str, Any], optional: Collection[str] = ()) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": [name for name in fields if name not in optional]}


def patch_form(**citation: Any) -> dict[str, Any]:
    return object_of(citation | _PATCH | {"keep": TEXT}, optional=("let", "when", "keep"))


def words(value: Any) -> str:
    """A model's free text, as one short line that is safe to print."""
    text = " ".join(value.split()) if isinstance(value, str) else ""
    return cut("".join(filter(str.isprintable, text)), MAX_TEXT)


def rows(value: Any) -> list[dict[str, Any]]:
    return [row for row in value if isinstance(row, dict)] if isinstance(value, list) else []


def id_in(entry: Mapping[str, Any]) -> str:
    return "-".join(re.findall(r"[^\W_]+", words(entry.get("id")).lower()))[:60].strip("-") or "rule"


def patch_in(entry: Mapping[str, Any]) -> Patch:
    """The patch, with nothing in it that reaches beyond one rule: no priority, no links, no edit of the graph."""
    if stray := sorted(entry.keys() - {*_PATCH, "keep", "quotes", "sentences"}):
        raise InputError(f"a patch may not have {words(stray[0])!r}")
    if len(json.dumps(entry, ensure_ascii=False)) > MAX_PATCH:
        raise InputError(f"the patch is longer than {MAX_PATCH:,} characters")
    data = {key: entry[key] for key in _PATCH if entry.get(key) not in (None, "")}
    patch = Patch.of(data | {"id": id_in(entry), "description": words(entry.get("description")) or None})
    rule = patch.rule
    if rule.effect not in EFFECTS:
        raise InputError(f"`do` must be one of {', '.join(EFFECTS)}")
    if patch.scope.state or patch.scope.module:
        raise InputError("the scope may not name a state or a module")
    if patch.if_unknown is None:
        raise InputError("`if_unknown` is missing")
    if rule.text != words(rule.text):
        raise InputError("the reason must be one short line", hint="write {why}")
    for part in (part for tree in rule.trees for part in c.walk(tree)):
        if isinstance(part, c.Apply) and function_named(part.function).live_only:
            raise InputError(f"{part.function}() cannot be replayed, so it may not be used")
    if len({example.expect == "allow" for example in patch.examples}) < 2 or len(patch.examples) > MAX_EXAMPLES:
        raise InputError(
            f'give up to {MAX_EXAMPLES} examples: at least one that expects "allow", and one that does not'
        )
    return patch


def with_free_id(patch: Patch, taken: Collection[str]) -> Patch:
    """Under the id of another patch, it would take that one's place."""
    ids = (patch.id, *(f"{patch.id}-{number}" for number in range(2, len(taken) + 3)))
    return patch.changed(id=next(id for id in ids if id not in taken))
