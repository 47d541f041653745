"""Which tools can tell a run of the thing that a `record` asks for."""

from collections.abc import Mapping, Set
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.values import objects_in
from anneal.model.rule import Rule


def records_in(rule: Rule) -> list[c.Record]:
    return list(dict.fromkeys(part for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Record)))


def tools_returning(graph: Mapping[str, Any], record: c.Record) -> list[str]:
    """By the graph's keys or its result schemas. Tools that only read come first, then those that take the key."""
    names, tools, keys = {name for name, _ in record.where}, graph.get("tools", {}), graph.get("keys", {})
    found = [
        name
        for name, tool in tools.items()
        if all(name in keys.get(key, {}).get("returned_by", ()) for key in names)
        or any(_has_fields(schema, names) for schema in objects_in(tool.get("result")))
    ]
    return sorted(found, key=lambda name: (not tools[name].get("read_only"), _other_args(tools[name], names)))


def _has_fields(schema: Mapping[str, Any], names: Set[str]) -> bool:
    return isinstance(fields := schema.get("properties"), dict) and names <= fields.keys()


def _other_args(tool: Mapping[str, Any], names: Set[str]) -> int:
    return len(tool.get("args", {}).get("properties", {}).keys() ^ names)
