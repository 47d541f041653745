"""What people have already said about a tool, in notes and in a hand-written graph."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.learn.priors.names import is_secret, stems
from anneal.model.coercion import branches
from anneal.model.graph import Graph

IN_A_NOTE = 0.7  # of its cost is left to a clause for each of its field and its value that a note names
IN_THE_GRAPH = 0.9  # the process already branches on this field
MOST_NUMBERS = 8  # from notes, each of which is tried against every number in sight

_NUMBER = re.compile(r"(?<![\w#.-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w-])")
_FILLER = stems("a an the of to in is it for and or not get id by with")


class Hints:
    def __init__(self, tool: str, notes: Iterable[str], graph: Graph | None) -> None:
        text = " ".join(sorted(set(notes)))
        self._said = stems(text) - _FILLER
        figures = dict.fromkeys(float(found.replace(",", "")) for found in _NUMBER.findall(text) if len(found) < 16)
        self.numbers = [int(number) if number.is_integer() else number for number in figures][:MOST_NUMBERS]
        self._schemas: dict[c.Expr, Any] = {}
        self._classes = graph.machine.classes if graph else {}
        self._branching: set[c.Expr] = set()
        if graph and not graph.mined:
            self._schemas[c.Fact("context")] = graph.context
            self._schemas[c.Fact("args")] = graph.tools[tool].args if tool in graph.tools else {}
            self._results = {name: each.result for name, each in graph.tools.items()}
            conditions = [edge.when for edge in graph.edges] + [node.when for node in graph.nodes.values()]
            self._branching = {part for when in conditions if when for part in c.walk(parse(when))}

    def discount(self, clause: c.Expr) -> float:
        """The share of its cost that a clause keeps."""
        if not (self._said or self._branching):
            return 1.0
        parts = list(c.walk(clause))
        texts = [part.value for part in parts if isinstance(part, c.Const) and isinstance(part.value, str)]
        named = sum(not self._said.isdisjoint(stems(text)) for text in dict.fromkeys(texts))
        branching = any(isinstance(part, c.Get) and part in self._branching for part in parts)
        return IN_A_NOTE ** min(named, 2) * (IN_THE_GRAPH if branching else 1.0)

    def cuts(self, term: c.Expr) -> list[c.Expr]:
        """The comparisons of a term with a number on which a hand-written graph branches."""
        tests = (part for part in self._branching if isinstance(part, c.Compare) and part.left == term)
        return sorted((test for test in tests if isinstance(test.right, c.Const)), key=spell)

    def choices(self, term: c.Expr) -> list[str]:
        """The values that a hand-written schema lists for a term."""
        root, keys = c.path_of(term)
        if not self._schemas:
            return []
        whole = self._results.get(root.tool, {}) if isinstance(root, c.Past) else self._schemas.get(root, {})
        options = branches(whole, whole)
        for key in keys:
            if not isinstance(key, c.Const) or is_secret(str(key.value)):
                return []
            options = [part for each in options for part in branches(each.get("properties", {}).get(key.value), whole)]
        return [value for each in options for value in each.get("enum", ()) if isinstance(value, str)]

    def classes_of(self, values: Sequence[str]) -> list[str]:
        return sorted(name for name, members in self._classes.items() if not members.isdisjoint(values))
