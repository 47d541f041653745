"""Short ways to write the episodes, patches and graphs that these tests replay."""

import json
from typing import Any

from anneal.govern.replay import Impact, replay
from anneal.model.graph import Graph
from anneal.model.patch import Patch

Messages = list[dict[str, Any]]
UNANSWERED = object()


def call(tool: str, result: Any = "ok", **args: Any) -> Messages:
    function = {"name": tool, "arguments": json.dumps(args)}
    asked = {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}
    return [asked] if result is UNANSWERED else [asked, {"role": "tool", "tool_call_id": "c", "content": result}]


def says(text: str) -> Messages:
    return [{"role": "assistant", "content": text}]


def episode(outcome: str | None, *steps: Messages, id: str = "e", **rest: Any) -> dict[str, Any]:
    return {"id": id, "outcome": outcome, "messages": [message for step in steps for message in step], **rest}


def patch(tool: str, when: str | None = None, *, id: str = "p", **rest: Any) -> Patch:
    """A block on `tool`, unless `rest` says otherwise."""
    return Patch.of({"id": id, "scope": {"tool": tool}, "when": when, "do": {"block": "No."}} | rest)


def tools_graph(*read_only: str, mined: bool = False) -> Graph:
    tools = {tool: {"read_only": True} for tool in read_only}
    return Graph.of({"mined": mined, "tools": tools, "start": "s", "nodes": {"s": {"kind": "state"}}})


def impact(candidate: Patch, *episodes: dict[str, Any], graph: Graph | None = None, **options: Any) -> Impact:
    found = replay([candidate], [], graph, map(json.dumps, episodes), **options)
    assert found.whole == found.each[candidate.id]
    return found.whole
