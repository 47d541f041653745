"""Reading "5" as 5 and "true" as True where a schema asks for it, since the tool would do the same."""

import re
from collections.abc import Callable, Mapping
from typing import Any

Coercion = Callable[[Any], Any]

_NUMBER = re.compile(r"[+-]?(\d{1,400}(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_BOOLEANS = {"true": True, "false": False}
_MAX_REFERENCES = 3  # a recursive schema is followed this deep


def branches(schema: Any, root: Mapping[str, Any], hops: int = 8) -> list[Mapping[str, Any]]:
    """The alternatives that a schema offers, with `anyOf`, `oneOf` and local `$ref`s opened."""
    if not isinstance(schema, Mapping) or hops == 0:
        return [{}]
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, Mapping) else None
        return branches(target, root, hops - 1)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [branch for option in options for branch in branches(option, root, hops - 1)]
    return [schema]


def spells_number(text: str) -> bool:
    return len(text) < 1000 and _NUMBER.fullmatch(text.strip()) is not None


def number_from(text: str) -> int | float:
    return int(text) if text.strip().lstrip("+-").isdigit() else float(text)


def json_type(value: object) -> str:
    kinds = {type(None): "null", bool: "boolean", int: "integer", float: "number", dict: "object"}
    return "string" if isinstance(value, str) else kinds.get(type(value), "array")


def types_of(branch: Mapping[str, Any]) -> set[str]:
    """The JSON types that one alternative names; empty where it leaves them open."""
    if named := branch.get("type"):
        return {named} if isinstance(named, str) else set(named)
    return {json_type(value) for value in ([branch["const"]] if "const" in branch else branch.get("enum", ()))}


def coercion_for(schema: Any, root: Mapping[str, Any] | None = None, references: int = 0) -> Coercion | None:
    """A function that returns a value as `schema` types it, or None where there is never anything to change."""
    root = root or schema
    options = branches(schema, root)
    references += options != [schema] and "$ref" in str(schema)
    if references > _MAX_REFERENCES:
        return None
    types = {name for option in options for name in types_of(option)}
    numeric = "string" not in types and bool(types & {"number", "integer"})
    boolean = "string" not in types and "boolean" in types
    fields = {
        name: inner
        for option in options
        for name, part in option.get("properties", {}).items()
        if (inner := coercion_for(part, root, references))
    }
    each = next((coercion_for(option["items"], root, references) for option in options if "items" in option), None)

    def coerce(value: Any) -> Any:
        if isinstance(value, str):
            text = value.strip().lower()
            if numeric and spells_number(text):
                return number_from(text)
            return _BOOLEANS.get(text, value) if boolean else value
        if fields and isinstance(value, dict):
            return {name: fields[name](part) if name in fields else part for name, part in value.items()}
        return [each(part) for part in value] if each and isinstance(value, list) else value

    return coerce if numeric or boolean or fields or each else None
