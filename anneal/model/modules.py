"""Graphs that include others. They are flattened as they are read, so that runs and checks see ordinary nodes."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.model.formats import Name
from anneal.model.graph import Graph, Key, joined_keys

MAX_NODES = 20_000  # a few files that each include the next many times would otherwise fill the memory


class GraphFile(Graph):
    """The states, actions and judgments of one process, with the schemas of its tools and context."""

    includes: dict[Name, Name] = Field(default={}, description="Modules: each name with its file, relative to this.")

    @model_validator(mode="after")
    def _linked(self) -> Self:
        return self  # links may lead into the modules, so they are checked once those are in


def flattened(outer: GraphFile, modules: Mapping[str, Graph]) -> dict[str, Any]:
    """A module's nodes become `module.node`, and its states the class `module`, which is what a scope tests.

    A link to the module leads to its start. An edge from it leaves each of its final states, which stop being final.
    """
    data = outer.to_data()
    data.pop("includes", None)
    entries = {name: f"{name}.{module.start}" for name, module in modules.items()}
    exits = {name: [f"{name}.{n}" for n, node in m.nodes.items() if node.final] for name, m in modules.items()}
    edges = data.get("edges", [])
    data["start"] = entries.get(outer.start, outer.start)
    data["nodes"] = {name: _relinked(node, entries) for name, node in data["nodes"].items()}
    data["edges"] = [
        _relinked(edge | {"from": source}, entries, ("to",))
        for edge in edges
        for source in exits.get(edge["from"], [edge["from"]])
    ]
    for name, module in modules.items():
        if name in outer.nodes or name in outer.classes:
            raise InputError(f"{name!r} names both a module and a node or class", hint="rename one")
        if not exits[name] and any(edge["from"] == name for edge in edges):
            raise InputError(f"an edge leaves the module {name!r}, which has no final state", hint="mark one `final`")
        _include(data, name, module)
        for state in {edge["from"] for edge in data["edges"][: -len(module.edges) or None]}.intersection(exits[name]):
            del data["nodes"][state]["final"]
        if len(data["nodes"]) > MAX_NODES:
            raise InputError(f"with its modules a graph may have {MAX_NODES:,} nodes", hint="split the process")
    return data


def _relinked(
    part: dict[str, Any], names: Mapping[str, str], keys: tuple[str, ...] = ("from", "to", "then", "else")
) -> dict[str, Any]:
    return part | {key: names[part[key]] for key in keys if part.get(key) in names}


def _include(data: dict[str, Any], name: str, module: Graph) -> None:
    inner, names = module.to_data(), {node: f"{name}.{node}" for node in module.nodes}
    if taken := sorted(data["nodes"].keys() & names.values()):
        raise InputError(f"the node {taken[0]!r} is in the module {name!r} too", hint="rename one")
    data["nodes"] |= {names[node]: _relinked(body, names) for node, body in inner["nodes"].items()}
    data["edges"] += [_relinked(edge, names) for edge in inner.get("edges", ())]
    classes = {name: [names[node] for node, body in module.nodes.items() if body.kind == "state"]}
    for key, members in module.classes.items():
        is_module = bool(members) and all(member in names and member.startswith(f"{key}.") for member in members)
        if is_module:
            classes[f"{name}.{key}"] = [names[member] for member in members]
        else:
            classes[key] = members
    for key, value in (inner | {"classes": classes}).items():
        if key in ("tools", "context", "classes", "perceived"):
            data[key] = _merged(data.get(key, {}), value, key, name)
    if module.keys:
        data["keys"] = joined_keys({field: Key.of(key) for field, key in data.get("keys", {}).items()}, module.keys)


def _merged(ours: Any, theirs: Any, path: str, module: str) -> Any:
    """Each side may add to what the other says, but not contradict it."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {k: _merged(ours[k], v, f"{path}.{k}", module) if k in ours else v for k, v in theirs.items()}
    if path.endswith(".required") and isinstance(ours, list) and isinstance(theirs, list):
        return ours + [name for name in theirs if name not in ours]
    if not (same(ours, theirs) or path.endswith(".description")):
        raise InputError(f"the module {module!r} says otherwise about {path}", hint="make them agree, or state it once")
    return ours
