"""What a JSON Schema says of the value of a term. Keywords that are not read here only make a shape wider."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from anneal.model.coercion import branches, types_of


@dataclass(frozen=True, slots=True)
class Shape:
    options: tuple[Mapping[str, Any], ...] = ({},)
    root: Mapping[str, Any] | None = None
    optional: bool = True
    """It may be missing even though what holds it is there."""

    @property
    def types(self) -> set[str]:
        """Empty where any type will do."""
        each = [types_of(option) for option in self.options]
        return set().union(*each) if all(each) else set()

    @property
    def choices(self) -> list[Any] | None:
        """Every value that it can have, where they are listed."""
        each = [choices_of(option) for option in self.options]
        return [value for values in each for value in values or ()] if each and None not in each else None

    @property
    def names(self) -> list[str]:
        return [name for option in self.options for name in option.get("properties", {})]

    @property
    def required(self) -> list[str]:
        return [name for name in self.names if not self.field(name).optional]

    def field(self, name: str | None) -> Shape:
        """The shape under a key of an object; None for a key that is only known at run time."""
        holders = self._that_may_be("object")
        schemas = []
        for option in holders:
            listed = option.get("properties", {})
            rest = {} if "patternProperties" in option else option.get("additionalProperties", {})
            schemas += [*listed.values(), rest] if name is None else [listed.get(name, rest)]
        return self._inner(schemas, optional=not all(name in option.get("required", ()) for option in holders))

    def item(self) -> Shape:
        lists = self._that_may_be("array")
        return self._inner([{} if "prefixItems" in o else o.get("items", {}) for o in lists], optional=True)

    def objects(self) -> list[Shape]:
        """Each object with named fields, at any depth."""
        found, todo, seen = [], [self], set()
        for shape in todo:
            for option in shape.options:
                if option and id(option) not in seen:
                    seen.add(id(option))
                    alone = Shape((option,), self.root)
                    if alone.names:
                        found.append(alone)
                    todo += [alone.field(None), alone.item()]
        return found

    def _that_may_be(self, kind: str) -> list[Mapping[str, Any]]:
        return [option for option in self.options if kind in (types_of(option) or {kind})]

    def _inner(self, schemas: list[Any], *, optional: bool) -> Shape:
        options = [branch for schema in schemas if schema is not False for branch in branches(schema, self.root or {})]
        distinct = {id(option): option for option in options}  # a recursive schema would multiply them at each level
        return Shape(tuple(distinct.values()), self.root, optional or not schemas)


ANYTHING = Shape()


def shape_of(schema: Mapping[str, Any]) -> Shape:
    return Shape(tuple(branches(schema, schema)), schema, optional=False)


def choices_of(option: Mapping[str, Any]) -> list[Any] | None:
    return [option["const"]] if "const" in option else option.get("enum")


def specimen(shape: Shape, depth: int = 4) -> Any:
    """A plain value of this shape, for a fact that has to be there although no condition reads it."""
    option = shape.options[0] if shape.options else {}
    if choices := choices_of(option):
        return choices[0]
    kind = min(types_of(option), default="string")
    if kind == "object":
        return {name: specimen(shape.field(name), depth - 1) for name in shape.required if depth}
    if kind in ("integer", "number"):
        low = option.get("minimum", option.get("exclusiveMinimum", -1) + 1)
        return min(low, option.get("maximum", option.get("exclusiveMaximum", low + 1) - 1))
    return {"array": [], "boolean": False, "null": None, "string": "x"}.get(kind)
