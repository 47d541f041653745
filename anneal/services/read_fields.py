"""The fields that a rule reads, as a schema, for a form that has no graph or recorded call to go by."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.model.rule import Rule

Path = tuple[str, ...]


def schema_read(rule: Rule, is_root: Callable[[c.Expr], bool], also: Iterable[str] = ()) -> dict[str, Any]:
    """Of the values that `is_root` picks. `also` names more of their fields."""
    schema: dict[str, Any] = {}
    for path in (*((name,) for name in also), *(path for tree in rule.trees for path in _paths(tree, is_root))):
        holder = schema
        for name in path:
            holder = holder.setdefault("properties", {}).setdefault(name, {})
    return schema


def _paths(tree: c.Expr, is_root: Callable[[c.Expr], bool]) -> Iterator[Path]:
    for part in c.walk(tree):
        path: Path = ()
        while isinstance(part, c.Get) and isinstance(part.key, c.Const) and isinstance(part.key.value, str):
            path, part = (part.key.value, *path), part.base
        if is_root(part):
            yield path


def or_else(declared: Mapping[str, Any], read: Mapping[str, Any]) -> Mapping[str, Any]:
    """A schema that says nothing of its fields gives way."""
    return declared if declared.keys() - {"type", "description"} else {**declared, **read}
