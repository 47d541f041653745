"""Nested values as the flat fields of a form, and back, so that nobody has to write JSON."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anneal.conditions.values import MISSING, read_result
from anneal.errors import InputError
from anneal.model.coercion import json_type
from anneal.model.graph import Graph

Path = tuple[str | int, ...]


@dataclass(frozen=True)
class FormField:
    group: str
    path: Path
    value: Any
    """MISSING for a field that only the schema knows of."""
    schema: Mapping[str, Any]
    is_wanted: bool | None = None
    """Overrides whether it is shown or collapsed."""

    @property
    def name(self) -> str:
        return ".".join([self.group, *(str(key).replace("%", "%25").replace(".", "%2E") for key in self.path)])

    @property
    def label(self) -> str:
        return " / ".join(str(key + 1) if isinstance(key, int) else key.replace("_", " ") for key in self.path)

    @property
    def is_collapsed(self) -> bool:
        """A mined schema holds every nested key that any model ever made up, so the form collapses these."""
        return self.value is MISSING and len(self.path) > 1 if self.is_wanted is None else not self.is_wanted

    @property
    def kind(self) -> str | None:
        return _kind(self.value, self.schema)

    @property
    def choices(self) -> dict[str, Any]:
        values = self.schema.get("enum") or ([True, False] if self.kind == "boolean" else [])
        return {_text(value): value for value in [*values, self.value] if value is not MISSING} if values else {}

    @property
    def text(self) -> str:
        return "\n".join(map(_text, self.value)) if isinstance(self.value, list) else _text(self.value)

    def is_changed(self, form: Mapping[str, str]) -> bool:
        return form.get(self.name, self.text) not in (self.text, self.text.replace("\r\n", "\n"))

    def read(self, form: Mapping[str, str]) -> Any:
        """What was left alone comes back exactly as it was, and what was emptied is left out."""
        if not self.is_changed(form):
            return self.value
        if not (text := form[self.name]).strip():
            return MISSING
        if text in self.choices:
            return self.choices[text]
        if self.kind == "array":
            first = self.value[0] if isinstance(self.value, list) and self.value else MISSING
            kind = _kind(first, _part(self.schema, "items"))
            return [self._parsed(line, kind) for line in text.splitlines() if line.strip()]
        return self._parsed(text, self.kind)

    def _parsed(self, text: str, kind: str | None) -> Any:
        value = text if kind == "string" else read_result(text.strip())
        is_number = type(value) is int or (type(value) is float and math.isfinite(value))
        if kind in ("integer", "number") and not is_number:
            raise InputError(f"{self.label} must be a number, not {text[:40]!r}")
        return value


def fields_of(group: str, values: Mapping[str, Any], schema: Mapping[str, Any]) -> list[FormField]:
    """One field for each leaf that `values` has or that `schema` allows."""
    return list(_record(group, (), values, schema))


def values_of(fields: Sequence[FormField], form: Mapping[str, str]) -> dict[str, Any]:
    tree: dict[Any, Any] = {}
    for field in fields:
        if (value := field.read(form)) is not MISSING:
            holder = tree
            for key in field.path[:-1]:
                holder = holder.setdefault(key, {})
            holder[field.path[-1]] = value
    return {name: _with_lists(value) for name, value in tree.items()}


def schema_of(graph: Graph | None, tool: str, part: str = "args") -> Mapping[str, Any]:
    return getattr(graph.tools[tool], part) if graph and tool in graph.tools else {}


def shared(known: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `known` arguments that a tool with this schema takes too."""
    return {name: known[name] for name in _part(schema, "properties") if name in known}


def _record(group: str, path: Path, values: Mapping[str, Any], schema: Mapping[str, Any]) -> Iterator[FormField]:
    properties = _part(schema, "properties")
    for name in {**values, **properties}:
        yield from _leaves(group, (*path, name), values.get(name, MISSING), _part(properties, name))


def _leaves(group: str, path: Path, value: Any, schema: Mapping[str, Any]) -> Iterator[FormField]:
    if isinstance(value, dict) and value:
        yield from _record(group, path, value, schema)
    elif value is MISSING and schema.get("properties") and _kind(value, schema) != "string":
        yield from _record(group, path, {}, schema)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(group, (*path, index), item, _part(schema, "items"))
    else:
        yield FormField(group, path, value, schema)


def _part(schema: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return part if isinstance(part := schema.get(key), dict) else {}  # `true` is a schema too


def _kind(value: Any, schema: Mapping[str, Any]) -> str | None:
    if isinstance(declared := schema.get("type"), str):
        return declared
    return None if value is MISSING or value is None else "string" if isinstance(value, str) else json_type(value)


def _text(value: Any) -> str:
    return "" if value is MISSING else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    parts = {key: _with_lists(part) for key, part in value.items()}
    return list(parts.values()) if any(isinstance(key, int) for key in parts) else parts
