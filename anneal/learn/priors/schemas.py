"""What a written graph says of one tool: the values that a field can take, and the thresholds that it branches on."""

from collections.abc import Sequence
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.learn.priors.names import is_secret
from anneal.model.coercion import branches
from anneal.model.graph import Graph


class Schemas:
    def __init__(self, tool: str, graph: Graph | None) -> None:
        self._roots: dict[c.Expr, Any] = {}
        self._results: dict[str, Any] = {}
        self._classes = graph.machine.classes if graph else {}
        self._branching: set[c.Expr] = set()
        if graph and not graph.mined:
            self._roots[c.Fact("context")] = graph.context
            self._roots[c.Fact("args")] = graph.tools[tool].args if tool in graph.tools else {}
            self._results = {name: each.result for name, each in graph.tools.items()}
            conditions = [edge.when for edge in graph.edges] + [node.when for node in graph.nodes.values()]
            self._branching = {part for when in conditions if when for part in c.walk(parse(when))}

    def branches_on(self, term: c.Expr) -> bool:
        return term in self._branching

    def cuts(self, term: c.Expr) -> list[c.Expr]:
        """The comparisons of a term with a number on which the graph branches."""
        tests = (part for part in self._branching if isinstance(part, c.Compare) and part.left == term)
        return sorted((test for test in tests if isinstance(test.right, c.Const)), key=spell)

    def choices(self, term: c.Expr) -> list[str]:
        """The values that a schema lists for a term."""
        root, keys = c.path_of(term)
        whole = self._results.get(root.tool, {}) if isinstance(root, c.Past) else self._roots.get(root, {})
        options = branches(whole, whole) if whole else []
        for key in keys:
            if not isinstance(key, c.Const) or is_secret(str(key.value)):
                return []
            options = [part for each in options for part in branches(each.get("properties", {}).get(key.value), whole)]
        return [value for each in options for value in each.get("enum", ()) if isinstance(value, str)]

    def classes_of(self, values: Sequence[str]) -> list[str]:
        return sorted(name for name, members in self._classes.items() if not members.isdisjoint(values))
