"""Nested values as the flat fields of a form, and back, so that nobody has to write JSON."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from anneal.conditions.values import MISSING, read_result
from anneal.errors import InputError
from anneal.graphs.schemas import SchemaBuilder
from anneal.model.coercion import branches, json_type, types_of
from anneal.model.graph import Graph

Path = tuple[str | int, ...]

MAX_BLANK_DEPTH = 5  # a schema may be recursive; deeper than this, a value that is not there is typed as JSON
_ID = re.compile(r"(?i:(^|[_\W])(id|code|zip|phone|sku|ref|number|no)s?)$|[a-z](Id|ID|Code|Number)s?$")


class FieldError(InputError):
    """A fault in one field of a form, which is shown beside it."""

    def __init__(self, name: str, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.field = name


class ListEntry(NamedTuple):
    """One record of a list. `name` is that of the box that removes it."""

    number: int
    name: str
    fields: list["FormField"]
    is_spare: bool
    """The blank one at the end, which adds a record if it is filled in."""


@dataclass(frozen=True)
class FormField:
    group: str
    path: Path
    value: Any
    """MISSING for a field that only the schema knows of."""
    schema: Mapping[str, Any]
    is_wanted: bool | None = None
    """Overrides whether it is shown or collapsed."""
    root: Mapping[str, Any] = field(default_factory=dict)
    """The schema that references point into."""
    growing: bool = False
    """A list of records is one field that gains and loses records, and not a fixed row of leaves."""

    @property
    def name(self) -> str:
        return ".".join([self.group, *(str(key).replace("%", "%25").replace(".", "%2E") for key in self.path)])

    @property
    def label(self) -> str:
        return label_of(self.path)

    @property
    def short_label(self) -> str:
        """Its label within the record that holds it."""
        numbers = [at for at, key in enumerate(self.path) if isinstance(key, int)]
        return (label_of(self.path[numbers[-1] + 1 :]) or "value") if self.growing and numbers else self.label

    @property
    def is_collapsed(self) -> bool:
        """A mined schema holds every nested key that any model ever made up, so the form collapses these."""
        return self.value is MISSING and len(self.path) > 1 if self.is_wanted is None else not self.is_wanted

    @property
    def kind(self) -> str | None:
        """Its value's type if the schema allows that, or else the schema's. An id is text where that is open."""
        allowed = self._types - {"null"}
        if self.value is not MISSING and self.value is not None:
            own = "string" if isinstance(self.value, str) else json_type(self.value)
            if not allowed or own in allowed:
                return own
        if len(allowed) == 1:
            return next(iter(allowed))
        key = next((key for key in reversed(self.path) if isinstance(key, str)), "")
        if _ID.search(key) and "string" in (allowed or {"string"}) and not allowed & {"array", "object"}:
            return "string"
        return next((kind for kind in ("array", "object") if kind in allowed), None)

    @property
    def choices(self) -> dict[str, Any]:
        options = [option for option in self._options if types_of(option) != {"null"}]
        named = [[option["const"]] if "const" in option else option.get("enum") for option in options]
        values = [value for each in named for value in each or ()] if all(named) else []
        values = values or ([True, False] if self.kind == "boolean" else [])
        return {_text(value): value for value in [*values, self.value] if value is not MISSING} if values else {}

    @property
    def text(self) -> str:
        return "\n".join(map(_text, self.value)) if isinstance(self.value, list) else _text(self.value)

    @property
    def has_records(self) -> bool:
        if not self.growing or self.kind != "array":
            return False
        if self._items:
            return all(isinstance(item, dict) and item for item in self._items)
        return len(self.path) < MAX_BLANK_DEPTH and bool(self._child(0, MISSING)._properties)

    @property
    def switch(self) -> str:
        """The name of a list's box: it leaves out a list that is there, and sends an empty one where none is."""
        return f"{self.name}.%{'omit' if isinstance(self.value, list) else 'empty'}"

    def entries(self, form: Mapping[str, str]) -> list[ListEntry]:
        """The records that were there, those that the form has added, and a spare one."""
        items, pattern = self._items, re.compile(rf"{re.escape(self.name)}\.([0-9]{{1,3}})\.")
        typed = {int(found[1]) for name, text in form.items() if text.strip() and (found := pattern.match(name))}
        numbers = sorted({*range(len(items)), *typed})
        spare = max(numbers, default=-1) + 1
        usual = dict.fromkeys((key for item in items for key in item), MISSING)
        entries = []
        for number in [*numbers, spare]:
            record = self._child(number, items[number] if number < len(items) else MISSING)
            wanted = {*usual, *record._required} if usual else record._properties
            values = usual if record.value is MISSING else record.value
            fields = [
                replace(leaf, is_wanted=leaf.path[len(record.path)] in wanted) if leaf.value is MISSING else leaf
                for leaf in record._members(values)
            ]
            entries.append(ListEntry(number, f"{record.name}.%remove", fields, number == spare))
        return entries

    def is_changed(self, form: Mapping[str, str]) -> bool:
        if self.has_records:
            entries = self.entries(form)
            return any(e.name in form or any(f.is_changed(form) or f.switch in form for f in e.fields) for e in entries)
        return form.get(self.name, self.text) not in (self.text, self.text.replace("\r\n", "\n"))

    def read(self, form: Mapping[str, str]) -> Any:
        """What was left alone comes back exactly as it was. What was emptied is left out, or is an empty list."""
        if self.switch in form and isinstance(self.value, list):
            return MISSING
        if not self.is_changed(form):
            return [] if self.switch in form else self.value
        if self.has_records:
            records = [record for _, record in self._kept(form)]
            return records if records or self.switch in form or isinstance(self.value, list) else self.value
        if (text := form[self.name]) in self.choices:
            return self.choices[text]
        if self.kind == "array":
            item = self._child(0, self._items[0] if self._items else MISSING)
            if isinstance(whole := read_result(text.strip()), list) and item.kind != "array":
                return whole
            known = {_text(value): value for value in self._items}
            lines = filter(None, map(str.strip, text.splitlines()))
            return [known[line] if line in known else self._parsed(line, item) for line in lines]
        return self._parsed(text, self) if text.strip() else MISSING

    def named(self, path: Path, form: Mapping[str, str]) -> "FormField | None":
        """The field that holds the value at `path` of what `read` gives, in which removed records have no number."""
        if path[: len(self.path)] != self.path:
            return None
        depth = len(self.path)
        if self.has_records and len(path) > depth and isinstance(at := path[depth], int):
            for entry, _ in self._kept(form)[at : at + 1]:
                return field_at(entry.fields, (*self.path, entry.number, *path[depth + 1 :]), form) or self
        return self

    def _kept(self, form: Mapping[str, str]) -> list[tuple[ListEntry, dict[str, Any]]]:
        """The entries that are neither removed nor blank, each with its record."""
        kept = (entry for entry in self.entries(form) if entry.name not in form)
        return [(entry, record) for entry in kept if (record := _assembled(entry.fields, form, len(self.path) + 1))]

    def _parsed(self, text: str, like: "FormField") -> Any:
        kind, value = like.kind, read_result(text.strip())
        if value is None and "null" in like._types:
            return None
        if kind == "string":
            return text
        is_number = type(value) is int or (type(value) is float and math.isfinite(value))
        if kind in ("integer", "number") and not is_number:
            if "string" in like._types:
                return text
            hint = "write digits only, such as 5000 or 12.5" if re.search(r"\d", text) else None
            raise FieldError(self.name, f"{self.label} must be a number, not {text[:40]!r}", hint)
        if kind == "object" and not isinstance(value, dict):
            hint = 'write it like: {"name": "Ann"}'
            raise FieldError(self.name, f"{self.label} must be a record, not {text[:40]!r}", hint)
        return text if type(value) is float and not is_number else value

    @property
    def _options(self) -> list[Mapping[str, Any]]:
        return branches(self.schema, self.root)

    @property
    def _types(self) -> set[str]:
        return {name for option in self._options for name in types_of(option)}

    @property
    def _properties(self) -> dict[str, Any]:
        return {name: part for option in self._options for name, part in _part(option, "properties").items()}

    @property
    def _required(self) -> list[str]:
        return [name for option in self._options for name in option.get("required") or ()]

    @property
    def _items(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else []

    def _child(self, key: str | int, value: Any) -> "FormField":
        if isinstance(key, str):
            schema = _part(self._properties, key)
        else:
            schema = next((_part(option, "items") for option in self._options if "items" in option), {})
            if self.growing and not any(_part(option, "properties") for option in branches(schema, self.root)):
                records = [item for item in self._items[:20] if isinstance(item, dict)]
                schema = _schema_of_values(records) if records else schema
        return replace(self, path=(*self.path, key), value=value, schema=schema, is_wanted=None)

    def _members(self, values: Mapping[str, Any]) -> Iterator["FormField"]:
        for name in {**values, **self._properties}:
            for leaf in self._child(name, values.get(name, MISSING))._leaves():
                is_needed = name in self._required and len(leaf.path) == len(self.path) + 1 and self.growing
                yield replace(leaf, is_wanted=True) if is_needed else leaf

    def _leaves(self) -> Iterator["FormField"]:
        if isinstance(self.value, dict) and self.value:
            yield from self._members(self.value)
        elif self.value is MISSING and self._properties and self.kind != "string" and len(self.path) < MAX_BLANK_DEPTH:
            yield from self._members({})
        elif not self.has_records and any(isinstance(item, dict | list) for item in self._items):
            for index, item in enumerate(self._items):
                yield from self._child(index, item)._leaves()
        else:
            yield self


def label_of(path: Path) -> str:
    return " / ".join(str(key + 1) if isinstance(key, int) else key.replace("_", " ") for key in path)


def fields_of(
    group: str, values: Mapping[str, Any], schema: Mapping[str, Any], *, growing: bool = False
) -> list[FormField]:
    """One field for each leaf that `values` has or that `schema` allows."""
    return list(FormField(group, (), values, schema, root=schema, growing=growing)._members(values))


def values_of(fields: Sequence[FormField], form: Mapping[str, str]) -> dict[str, Any]:
    return _assembled(fields, form, 0)


def field_at(fields: Sequence[FormField], path: Path, form: Mapping[str, str]) -> FormField | None:
    """The field in which the value at `path` of `values_of` was typed, or is to be."""
    holders = (found for each in fields if (found := each.named(path, form)))
    return next(holders, None) or next((each for each in fields if path and each.path[: len(path)] == path), None)


def schema_of(graph: Graph | None, tool: str, part: str = "args") -> Mapping[str, Any]:
    return getattr(graph.tools[tool], part) if graph and tool in graph.tools else {}


def shared(known: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `known` arguments that a tool with this schema takes too."""
    return {name: known[name] for name in _part(schema, "properties") if name in known}


def _assembled(fields: Sequence[FormField], form: Mapping[str, str], depth: int) -> dict[str, Any]:
    """The record that holds these fields, `depth` keys below the top."""
    tree: dict[Any, Any] = {}
    for each in fields:
        if (value := each.read(form)) is not MISSING:
            holder = tree
            for key in each.path[depth:-1]:
                holder = holder.setdefault(key, {})
            holder[each.path[-1]] = value
    return {name: _with_lists(value) for name, value in tree.items()}


def _schema_of_values(values: Iterable[Any]) -> dict[str, Any]:
    builder = SchemaBuilder()
    for value in values:
        builder.add(value)
    return builder.schema()


def _part(schema: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return part if isinstance(part := schema.get(key), dict) else {}  # `true` is a schema too


def _text(value: Any) -> str:
    return "" if value is MISSING else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    parts = {key: _with_lists(part) for key, part in value.items()}
    return list(parts.values()) if any(isinstance(key, int) for key in parts) else parts
