"""A process graph in the form that a run walks, free of pydantic."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from anneal.conditions.evaluator import holds
from anneal.conditions.facts import Facts, fits
from anneal.conditions.parser import parse
from anneal.conditions.tree import TRUE, Expr, Not
from anneal.conditions.values import MISSING
from anneal.model.coercion import Coercion, coercion_for

Position = frozenset[str]
"""The nodes that a run may just have passed. Empty once it has left the graph."""


class Arc(NamedTuple):
    """An edge, or a branch of a judgment. A run may take it unless `when` is false."""

    target: str
    when: Expr


class Outlook(NamedTuple):
    """What lies before a run, up to its next call."""

    states: frozenset[str | None]
    """The states that it may be resting in; None stands for being between two actions."""
    actions: frozenset[str]
    may_finish: bool


class Machine:
    def __init__(self, graph: Mapping[str, Any]) -> None:
        """`graph` is plain data that has been validated already."""
        self.graph = graph
        self.nodes: Mapping[str, Mapping[str, Any]] = graph["nodes"]
        self.start: Position = frozenset([graph["start"]])
        self.arcs: dict[str, list[Arc]] = {name: [] for name in self.nodes}
        for edge in graph.get("edges", ()):
            self.arcs[edge["from"]].append(Arc(edge["to"], parse(edge["when"]) if "when" in edge else TRUE))
        for name, node in self.nodes.items():
            if node["kind"] == "judgment":
                self.arcs[name] += [Arc(node["then"], parse(node["when"])), Arc(node["else"], Not(parse(node["when"])))]
        tools = graph.get("tools", {})
        self.read_only = frozenset(name for name, tool in tools.items() if tool.get("read_only"))
        self.coercions: dict[str, Coercion] = {
            name: coercion for name, tool in tools.items() if (coercion := coercion_for(tool.get("args", {})))
        }
        self.classes = _descendants(graph.get("classes", {}))
        self._fixed_outlooks: dict[Position, Outlook] = {}

    def typed(self, tool: str, args: Any) -> Any:
        """The arguments as the tool would take them, with "5" as 5 where its schema asks for a number."""
        return self.coercions[tool](args) if tool in self.coercions else args

    def outlook(self, position: Position, facts: Facts) -> Outlook:
        if position in self._fixed_outlooks:
            return self._fixed_outlooks[position]
        states: set[str | None] = set()
        actions, may_finish, fixed = set(), bool(self.graph.get("open")), True
        todo = [(name, name if self.nodes[name]["kind"] == "state" else None) for name in position]
        seen = set(todo)
        while todo:
            name, state = todo.pop()
            fixed &= all(arc.when is TRUE for arc in self.arcs[name])
            onward = [arc.target for arc in self.arcs[name] if holds(arc.when, facts) is not False]
            if self.nodes[name].get("final") or not onward:
                states.add(state)
                may_finish |= bool(self.nodes[name].get("final"))
            for target in onward:
                kind = self.nodes[target]["kind"]
                if kind == "action":
                    actions.add(target)
                    states.add(state)
                elif (step := (target, target if kind == "state" else state)) not in seen:
                    seen.add(step)
                    todo.append(step)
        outlook = Outlook(frozenset(states), frozenset(actions), may_finish)
        if fixed and len(position) == 1:
            self._fixed_outlooks[position] = outlook
        return outlook

    def state(self, position: Position, facts: Facts) -> Any:
        states = self.outlook(position, facts).states
        return next(iter(states)) or MISSING if len(states) == 1 else MISSING

    def performing(self, actions: Iterable[str], tool: str, args: Any) -> Position:
        """Those of `actions` that this call may be."""
        nodes = self.nodes
        return frozenset(a for a in actions if nodes[a]["tool"] == tool and fits(args, nodes[a].get("args", {})))

    def advance(self, position: Position, tool: str, facts: Facts) -> Position:
        """The position after a call has succeeded. A look-up that the graph has no place for changes nothing."""
        taken = self.performing(self.outlook(position, facts).actions, tool, facts.args)
        return position if not taken and tool in self.read_only else taken

    def reach(self, position: Position, facts: Facts, passable: Callable[[str], bool]) -> Outlook:
        """Like `outlook`, but looking on through every action that is `passable`."""
        actions: set[str] = set()
        may_finish = False
        while position:
            outlook = self.outlook(position, facts)
            position = frozenset(filter(passable, outlook.actions - actions))
            actions |= outlook.actions
            may_finish |= outlook.may_finish
        return Outlook(frozenset(), frozenset(actions), may_finish)


def _descendants(classes: Mapping[str, list[str]]) -> dict[str, frozenset[str]]:
    closed = {}
    for name in classes:
        found: set[str] = set()
        todo = [name]
        while todo:
            new = set(classes.get(todo.pop(), ())) - found
            found |= new
            todo += new
        closed[name] = frozenset(found)
    return closed
