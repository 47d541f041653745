"""`edit_graph` patches: applying them to a graph, and holding a run to what they change."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from anneal.conditions.facts import Facts
from anneal.conditions.tree import Query
from anneal.errors import InputError, did_you_mean
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.model.machine import Machine, Outlook, Position
from anneal.model.rule import Rule


def edited(graph: Mapping[str, Any], rules: Iterable[Rule]) -> dict[str, Any]:
    """A copy of `graph` with the rules' edits made in order. Raises `InputError` for one that does not fit."""
    result = {**graph, "nodes": dict(graph["nodes"]), "edges": list(graph.get("edges", ()))}
    for rule in rules:
        try:
            for edit in rule.edits:
                [(operation, detail)] = edit.items()
                _apply(result, operation, detail)
            if rule.edits:
                check_links(result)
        except InputError as error:
            raise InputError(error.message, place=f"patch {rule.id}", hint=error.hint) from None
    return result


def _apply(graph: dict[str, Any], operation: str, detail: Any) -> None:
    nodes, edges = graph["nodes"], graph["edges"]
    match operation:
        case "add_node":
            if detail["name"] in nodes:
                raise InputError(f"the graph already has a node {detail['name']!r}")
            nodes[detail["name"]] = {key: value for key, value in detail.items() if key != "name"}
        case "remove_node":
            _expect(detail, nodes, "node")
            del nodes[detail]
            edges[:] = [edge for edge in edges if detail not in (edge["from"], edge["to"])]
        case "add_edge":
            edges.append(detail)
        case "remove_edge":
            names = [f"{edge['from']} -> {edge['to']}" for edge in edges]
            _expect(doomed := f"{detail['from']} -> {detail['to']}", names, "edge")
            edges[:] = [edge for edge, name in zip(edges, names, strict=True) if name != doomed]
        case "set_judgment":
            _expect(detail["name"], [name for name in nodes if nodes[name]["kind"] == "judgment"], "judgment")
            nodes[detail["name"]] = nodes[detail["name"]] | {k: v for k, v in detail.items() if k != "name"}


def check_links(graph: Mapping[str, Any]) -> None:
    """Raise `InputError` unless every name that the graph uses is one that it defines."""
    nodes = graph["nodes"]
    _expect(graph["start"], nodes, "node", "start")
    if nodes[graph["start"]]["kind"] == "action":
        raise InputError("start names an action", hint="start in a state, with an edge to that action")
    for name, node in nodes.items():
        if node["kind"] == "action":
            _expect(node["tool"], graph.get("tools", {}), "tool", f"node {name}")
        for branch in ("then", "else") if node["kind"] == "judgment" else ():
            _expect(node[branch], nodes, "node", f"node {name}")
    for edge in graph.get("edges", ()):
        for end in ("from", "to"):
            _expect(edge[end], nodes, "node", f"the edge {edge['from']} -> {edge['to']}")
        if nodes[edge["from"]]["kind"] == "judgment":
            raise InputError(f"an edge leaves the judgment {edge['from']!r}", hint="its ways out are `then` and `else`")


def _expect(name: str, known: Iterable[str], kind: str, user: str = "an edit") -> None:
    if name not in known:
        raise InputError(f"{user} names the {kind} {name!r}, which the graph lacks", hint=did_you_mean(name, known))


class EditedGraph:
    """A graph before and after some edits. Only the difference between the two ever stops a run."""

    def __init__(self, before: Machine, rules: Sequence[Rule]) -> None:
        self.before, self.rules = before, rules
        self.after = Machine(edited(before.graph, rules))
        self.added = frozenset(self.after.nodes.keys() - before.nodes.keys())

    def objection(self, old: Position, new: Position, tool: str | None, facts: Facts) -> Decision | None:
        """Judge a call, or the finish if `tool` is None, for a run at `old` in the one graph and `new` in the other."""
        before, after = self.before, self.after

        def offers(machine: Machine, outlook: Outlook) -> bool:
            return bool(machine.performing(outlook.actions, tool, facts.args)) if tool else outlook.may_finish

        def owed(action: str) -> bool:
            node = after.nodes[action]
            return (
                action in self.added and facts.history.ask(Query.CALLED, node["tool"], node.get("args", {})) is not True
            )

        if offers(after, ahead := after.outlook(new, facts)):
            return None
        if new and offers(before, before.outlook(old, facts)):
            steps, passable = ahead.actions & self.added, self.added.__contains__
        else:
            # Off the graph the run could be anywhere, so only what holds on every route is enforced.
            ahead = after.reach(after.start, facts, lambda action: not owed(action))
            if offers(after, ahead) or not offers(before, before.reach(before.start, facts, bool)):
                return None
            steps, passable = frozenset(filter(owed, ahead.actions)), bool
        for step in sorted(steps):
            if offers(after, after.reach(frozenset([step]), facts, passable)):
                node = after.nodes[step]
                adders = [r for r in self.rules if any(e.get("add_node", {}).get("name") == step for e in r.edits)]
                return _decision(
                    DecisionKind.REQUIRE, node["tool"], node.get("args", {}), f"Call {node['tool']} first.", adders
                )
        options = sorted({_call_text(after.nodes[action]) for action in after.outlook(new, facts).actions})
        reason = "The process no longer allows this here." + (f" It allows: {'; '.join(options)}." if options else "")
        return _decision(
            DecisionKind.BLOCK, tool, facts.args if isinstance(facts.args, dict) else None, reason, self.rules
        )


def _decision(
    kind: DecisionKind, tool: str | None, args: dict[str, Any] | None, why: str, rules: Sequence[Rule]
) -> Decision:
    ids = [rule.id for rule in rules]
    return Decision(kind, tool, None if args is None else dict(args), why, patches=ids, by=ids)


def _call_text(node: Mapping[str, Any]) -> str:
    return f"{node['tool']}({', '.join(f'{name}={value!r}' for name, value in node.get('args', {}).items())})"
