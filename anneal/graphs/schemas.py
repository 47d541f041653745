"""Inferring a loose JSON Schema from values: unions of types, no enums, nothing required."""

from dataclasses import dataclass, field
from typing import Any

from anneal.model.coercion import json_type, spells_number

MAX_DEPTH = 8
MAX_FIELDS = 64  # an object with more keys than this is taken for a table, keyed by ids


@dataclass(slots=True)
class SchemaBuilder:
    """Builds a schema that admits every value added to it."""

    types: set[str] = field(default_factory=set)
    fields: dict[str, "SchemaBuilder"] | None = field(default_factory=dict)
    items: "SchemaBuilder | None" = None
    has_words: bool = False

    def add(self, value: Any, depth: int = 0) -> None:
        self.types.add(json_type(value))
        if isinstance(value, str):
            self.has_words = self.has_words or not spells_number(value)
        elif depth == MAX_DEPTH:
            self.fields = None
        elif isinstance(value, list):
            for item in value:
                self.items = self.items or SchemaBuilder()
                self.items.add(item, depth + 1)
        elif isinstance(value, dict) and self.fields is not None:
            if len(self.fields.keys() | value.keys()) > MAX_FIELDS or any(key.isdecimal() for key in value):
                self.fields = None
                return
            for key, part in value.items():
                self.fields.setdefault(key, SchemaBuilder()).add(part, depth + 1)

    def schema(self) -> dict[str, Any]:
        types = self.types - {"integer"} if "number" in self.types else set(self.types)
        if types & {"integer", "number"} and not self.has_words:
            types.discard("string")  # "5" among numbers is a model's way of writing 5
        schema: dict[str, Any] = {"type": sorted(types) if len(types) > 1 else types.pop()} if types else {}
        if self.fields:
            schema["properties"] = {key: self.fields[key].schema() for key in sorted(self.fields)}
        if self.items:
            schema["items"] = self.items.schema()
        return schema
