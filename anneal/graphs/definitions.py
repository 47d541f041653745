"""Tool definitions as OpenAI, Anthropic and MCP write them, and a graph to start from."""

from collections.abc import Mapping
from typing import Any

from anneal.errors import InputError
from anneal.model.documents import Document
from anneal.model.formats import Keys
from anneal.model.graph import Graph, Tool

_EXPECTED = "give a list of OpenAI tools, or an MCP server's answer to tools/list"


def tools_in(document: Document) -> dict[str, Tool]:
    found: Any = next(iter(document.roots), None)
    keys: Keys = (0,)
    for wrapper in ("result", "tools", "functions"):
        if isinstance(found, dict) and wrapper in found:
            found, keys = found[wrapper], (*keys, wrapper)
    tools: dict[str, Tool] = {}
    for number, entry in enumerate(found if isinstance(found, list) else [found]):
        try:
            if named := _tool(entry):
                if named[0] in tools:
                    raise InputError(f"the tool {named[0]!r} is defined twice", hint="keep one")
                tools[named[0]] = named[1]
        except InputError as error:
            raise InputError(error.message, place=document.place((*keys, number)), hint=error.hint) from None
    if not tools:
        raise InputError("the file defines no tool", place=document.name, hint=_EXPECTED)
    return tools


def _tool(entry: Any) -> tuple[str, Tool] | None:
    """None for a provider's built-in tool, which never reaches the host."""
    spec = entry.get("function", entry) if isinstance(entry, dict) else None
    if not (isinstance(spec, dict) and isinstance(spec.get("name"), str) and spec["name"]):
        if isinstance(entry, dict) and entry.get("type", "function") not in ("function", "object"):
            return None
        raise InputError("this is not a tool with a name", hint=_EXPECTED)
    notes = spec.get("annotations")
    data = {
        "description": spec.get("description") or None,
        "args": spec.get("parameters") or spec.get("inputSchema") or spec.get("input_schema") or {},
        "result": spec.get("outputSchema") or {},
        "read_only": hint if isinstance(notes, dict) and isinstance(hint := notes.get("readOnlyHint"), bool) else None,
    }
    return spec["name"], Tool.of(data)


def starter(tools: Mapping[str, Tool]) -> Graph:
    """One state from which every tool may be called. Look-ups need no node, since they never leave the graph."""
    actions = {f"call_{name}": {"kind": "action", "tool": name} for name, tool in tools.items() if not tool.read_only}
    edges = [{"from": a, "to": b} for action in actions for a, b in (("start", action), (action, "start"))]
    flow = {"start": "start", "nodes": {"start": {"kind": "state", "final": True}} | actions, "edges": edges}
    return Graph.of({"open": True, "tools": {name: tool.to_data() for name, tool in tools.items()}} | flow)


def with_tools(graph: Graph, tools: Mapping[str, Tool]) -> Graph:
    """What a definition does not state, such as a result's schema, stays as the graph has it."""
    data = graph.to_data()
    old = data.get("tools", {})
    return Graph.of(data | {"tools": old | {name: old.get(name, {}) | tool.to_data() for name, tool in tools.items()}})
