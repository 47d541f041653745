"""Inferring a loose JSON Schema from values: unions of types, no enums, nothing required."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from anneal.model.coercion import json_type, spells_number

MAX_DEPTH = 8
MAX_FIELDS = 64  # an object with more keys than this is taken for a table, keyed by ids
_SERIAL = re.compile(r"(?:\d\D{0,3}){4}|@.+\.")  # `address2` and `sha256` name fields; `card_4421` names a thing


def is_table(value: dict[str, Any], passed: Container[object] = ()) -> bool:
    """Whether an object's keys are ids of things and not names of fields. `passed` are values seen in arguments."""
    if not value:
        return False
    if len(value) > MAX_FIELDS or any(key.isdecimal() for key in value) or all(map(_SERIAL.search, value)):
        return True
    if not all(isinstance(member, dict) for member in value.values()):
        return False
    if all(key in member.values() for key, member in value.items()):
        return True
    are_alike = len(value) > 1 and bool(set.intersection(*map(set, value.values())))
    return are_alike and any(key in passed for key in value)


@dataclass(slots=True)
class SchemaBuilder:
    """Builds a schema that admits every value added to it."""

    types: set[str] = field(default_factory=set)
    fields: dict[str, "SchemaBuilder"] = field(default_factory=dict)
    members: "SchemaBuilder | None" = None
    """Takes the place of `fields` once the object has turned out to be a table."""
    items: "SchemaBuilder | None" = None
    has_words: bool = False

    def add(self, value: Any, passed: Container[object] = (), depth: int = 0) -> None:
        self.types.add(json_type(value))
        if isinstance(value, str):
            self.has_words = self.has_words or not spells_number(value)
        elif isinstance(value, list) and depth < MAX_DEPTH:
            for item in value:
                self.items = self.items or SchemaBuilder()
                self.items.add(item, passed, depth + 1)
        elif isinstance(value, dict) and depth < MAX_DEPTH:
            if not self.members and (len(self.fields.keys() | value.keys()) > MAX_FIELDS or is_table(value, passed)):
                self._as_table()
            for key, part in value.items():
                self._under(key).add(part, passed, depth + 1)

    def _under(self, key: str) -> "SchemaBuilder":
        return self.members or self.fields.setdefault(key, SchemaBuilder())

    def _as_table(self) -> "SchemaBuilder":
        """The builder of the members, which takes over what was seen under each key so far."""
        self.members = self.members or SchemaBuilder()
        while self.fields:
            self.members._absorb(self.fields.popitem()[1])
        return self.members

    def _absorb(self, other: "SchemaBuilder") -> None:
        self.types |= other.types
        self.has_words = self.has_words or other.has_words
        if other.items:
            self.items = self.items or SchemaBuilder()
            self.items._absorb(other.items)
        if other.members or len(self.fields.keys() | other.fields.keys()) > MAX_FIELDS:
            self._as_table()._absorb(other.members or SchemaBuilder())
        for key, part in other.fields.items():
            self._under(key)._absorb(part)

    def schema(self) -> dict[str, Any]:
        types = self.types - {"integer"} if "number" in self.types else set(self.types)
        if types & {"integer", "number"} and not self.has_words:
            types.discard("string")  # "5" among numbers is a model's way of writing 5
        schema: dict[str, Any] = {"type": sorted(types) if len(types) > 1 else types.pop()} if types else {}
        if self.fields:
            schema["properties"] = {key: self.fields[key].schema() for key in sorted(self.fields)}
        if self.members:
            schema["additionalProperties"] = self.members.schema()
        if self.items:
            schema["items"] = self.items.schema()
        return schema
