"""Where a pattern fits a module, and what its placeholders stand for there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from anneal.features.repairs.edits import variables_in
from anneal.features.repairs.failures import ERROR, Failure
from anneal.features.repairs.fixes import BLOCK
from anneal.features.repairs.patterns import Hole, Pattern, hole_at, is_run
from anneal.features.repairs.trees import LABELS, REFERENCES, Node, Nodes, children, code, key, names_in, parts, walk

MAX_RUN = 12  # statements or arguments for one placeholder
MAX_CHOICES = 6  # values for an open placeholder
MAX_BINDINGS = 12  # at one site
_TARGETS = ("AssignTarget.target", "AugAssign.target", "AnnAssign.target", "For.target", "Del.target", "Param.name")

Bindings = Mapping[str, Nodes]


class Source:
    """A parsed file, with what matching asks about it worked out once."""

    def __init__(self, module: cst.Module) -> None:
        self.module = module
        self.nodes = list(walk([module]))
        self.parents = {child: node for node, _ in self.nodes for child, _ in children(node)}

    @cached_property
    def positions(self) -> Mapping[Node, CodeRange]:
        return MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider)

    @cached_property
    def variables(self) -> set[str]:
        return variables_in(self.module.code)

    def scope_of(self, node: Node) -> Node:
        """The function that the node is in, or else the module."""
        while node in self.parents and not isinstance(node := self.parents[node], cst.FunctionDef):
            pass
        return node


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    nodes: Nodes
    role: str
    bindings: Bindings


def matches(pattern: Pattern, source: Source, failure: Failure) -> Iterator[Match]:
    for nodes, role, bound in _sites(pattern, source):
        unbound = [name for name in pattern.holes if name not in bound]
        for bindings in islice(_completions(unbound, bound, pattern, nodes[0], source, failure), MAX_BINDINGS):
            yield Match(pattern, nodes, role, bindings)


def _sites(pattern: Pattern, source: Source) -> Iterator[tuple[Nodes, str, Bindings]]:
    for node, role in source.nodes:
        if pattern.place != BLOCK:
            if isinstance(node, cst.BaseExpression) and role not in LABELS and pattern.place in (None, role):
                yield from (((node,), role, bound) for bound in _fit(pattern.before[0], node, {}, pattern))
        elif isinstance(node, cst.IndentedBlock | cst.Module):
            body = tuple(node.body)
            for start in range(len(body)):
                for bound, length in _prefixes(pattern.before, body[start:], {}, pattern, at_edge=True):
                    yield body[start : start + length], BLOCK, bound


def _fit(template: Any, value: Any, bound: Bindings, pattern: Pattern) -> Iterator[Bindings]:
    if isinstance(template, tuple) and isinstance(value, tuple):
        yield from (found for found, length in _prefixes(template, value, bound, pattern) if length == len(value))
    elif not isinstance(template, Node) or isinstance(template, cst.SimpleString):
        if key(template) == key(value):
            yield bound
    elif name := hole_at(template):
        if isinstance(value, REFERENCES if pattern.holes[name].is_reference else cst.BaseExpression):
            yield from _bind(name, (value,), bound)
    elif type(template) is type(value):
        ways = [bound]
        for mine, theirs in zip(parts(template).values(), parts(value).values(), strict=True):
            ways = list(islice((found for way in ways for found in _fit(mine, theirs, way, pattern)), MAX_BINDINGS))
        yield from ways


def _prefixes(
    templates: Nodes, nodes: Nodes, bound: Bindings, pattern: Pattern, at_edge: bool = False
) -> Iterator[tuple[Bindings, int]]:
    """Each way in which the templates fit the first of the nodes, with how many they take."""
    if not templates:
        yield bound, 0
        return
    if (name := hole_at(templates[0])) and is_run(name):
        # Where nothing marks the end of a run, it is taken to be no longer than in the examples.
        longest = max(map(len, pattern.holes[name].seen)) if at_edge and len(templates) == 1 else MAX_RUN
        lengths = range(1, min(longest, len(nodes)) + 1)
        firsts = ((way, length) for length in lengths for way in _bind(name, nodes[:length], bound))
    else:
        firsts = ((way, 1) for node in nodes[:1] for way in _fit(templates[0], node, bound, pattern))
    for way, taken in firsts:
        for found, length in _prefixes(templates[1:], nodes[taken:], way, pattern, at_edge):
            yield found, taken + length


def _bind(name: str, value: Nodes, bound: Bindings) -> Iterator[Bindings]:
    if key(bound.get(name, value)) == key(value):
        yield {name: value, **bound}


def _completions(
    names: Sequence[str], bound: Bindings, pattern: Pattern, site: Node, source: Source, failure: Failure
) -> Iterator[Bindings]:
    if not names:
        yield bound
        return
    hole = pattern.holes[names[0]]
    choices = _occurrences(hole, bound[hole.inside]) if hole.inside else _guesses(hole, site, source, failure)
    taken = {key(value) for value in bound.values()}
    fresh = {key(choice): choice for choice in choices if key((choice,)) not in taken}
    for choice in islice(fresh.values(), MAX_CHOICES):
        yield from _completions(names[1:], {**bound, names[0]: (choice,)}, pattern, site, source, failure)


def _occurrences(hole: Hole, container: Nodes) -> list[Node]:
    if any(isinstance(node, cst.FunctionDef | cst.ClassDef) for node in container):
        return []  # its names mean nothing outside it
    kinds = REFERENCES if hole.is_reference else cst.BaseExpression
    used = [(node, role) for node, role in walk(container) if isinstance(node, kinds)]
    return [node for node, role in used if (role == hole.role if hole.role else role not in LABELS + _TARGETS)]


def _guesses(hole: Hole, site: Node, source: Source, failure: Failure) -> list[Node]:
    """Values of the kind that the examples had: variables in scope, the failure's errors, or names used likewise."""
    seen = [value for [value] in hole.seen]
    if hole.is_variable:
        names = [name for name in names_in([source.scope_of(site)]) if name in source.variables]
        return [cst.Name(name) for name in sorted(names, key=lambda name: name not in failure.names)]
    if all(ERROR.fullmatch(code([value])) for value in seen):
        return [*(cst.Name(error) for error in failure.errors if error.isidentifier()), *seen]
    if hole.role not in LABELS:
        return seen
    alike = [node for node, role in source.nodes if role == hole.role]
    return sorted([*alike, *seen], key=lambda node: code([node]) not in failure.names)
