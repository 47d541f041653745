"""A bundle as it is, and as it would be with some candidates approved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.facts import Facts
from anneal.errors import InputError
from anneal.govern.solver.claims import scoped
from anneal.govern.solver.search import Solver
from anneal.govern.solver.substitution import reads
from anneal.model.edits import edited
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import Rule
from anneal.model.situation import facts_of


class Edited(NamedTuple):
    data: Mapping[str, Any]
    misfits: dict[str, InputError]
    """The patches whose edits could not be made, and were left out."""


def with_edits(graph: Graph, rules: Iterable[Rule]) -> Edited:
    data, misfits = graph.machine.graph, {}
    for rule in rules:
        if not rule.edits:
            continue
        try:
            data = edited(data, [rule])
        except InputError as error:
            misfits[rule.id] = error
    return Edited(data, misfits)


def graph_with(graph: Graph | None, rules: Sequence[Rule]) -> Graph | None:
    return Graph.of(with_edits(graph, rules).data) if graph and any(rule.edits for rule in rules) else graph


@dataclass(frozen=True)
class BundleChange:
    candidates: Sequence[Patch]
    approved: Sequence[Patch]
    base: Graph | None
    """The graph before any patch has edited it."""

    @cached_property
    def displaced(self) -> dict[str, str]:
        """The id of each replaced patch, with that of the candidate that replaces it."""
        old = {patch.id for patch in self.approved}
        newer = {patch.id: patch.id for patch in self.candidates if patch.id in old}
        return newer | {name: p.id for p in self.candidates for name in p.supersedes if name != p.id}

    @cached_property
    def new(self) -> dict[str, Patch]:
        return {p.id: p for p in self.candidates if self.displaced.get(p.id, p.id) == p.id}

    @cached_property
    def patches(self) -> dict[str, Patch]:
        """The bundle after the change, in order."""
        return {patch.id: patch for patch in self.approved if patch.id not in self.displaced} | self.new

    @cached_property
    def before(self) -> list[Rule]:
        """Without any rule that a candidate only repeats, or else none of its faults would count as new."""
        repeated = {patch.id: patch.rule for patch in self.candidates}
        return [patch.rule for patch in self.approved if repeated.get(patch.id) != patch.rule]

    @cached_property
    def after(self) -> list[Rule]:
        return [patch.rule for patch in self.patches.values()]

    @cached_property
    def graph(self) -> Graph | None:
        return graph_with(self.base, self.after)

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.graph)

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.patches)}

    def in_order(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(ids), key=lambda name: (self._order.get(name, -1), name)))

    @cached_property
    def _equalities(self) -> dict[str, dict[c.Expr, c.Const]]:
        return {}

    def are_exclusive(self, one: Rule, other: Rule, *, same_call: bool = True) -> bool:
        """Whether the two conditions exclude each other, because they require different values of one fact.

        This spares the solver most pairs. Where the two rules judge different calls, arguments do not count.
        """
        for rule in (one, other):
            if rule.id not in self._equalities:
                self._equalities[rule.id] = dict(_required_values(scoped(rule)))
        mine, theirs = self._equalities[one.id], self._equalities[other.id]
        return any(
            theirs.get(fact, value) != value and (same_call or "args" not in reads(fact))
            for fact, value in mine.items()
        )

    @cached_property
    def examples(self) -> dict[str, list[Facts]]:
        """By id, the moments at which a patch is to fire. A graph may make them impossible, so then there are none."""
        return {
            patch.id: [facts_of(each.to_data()) for each in patch.examples if each.expect != "allow" and not self.base]
            for patch in self.patches.values()
        }

    def earlier_than(self, rule: Rule) -> Iterator[Rule]:
        """The rules to pair a candidate with, so that each pair comes up once."""
        return iter(self.after[: self._order[rule.id]])


def _required_values(condition: c.Expr) -> Iterator[tuple[c.Expr, c.Const]]:
    match condition:
        case c.Compare("==", fact, c.Const() as value):
            yield fact, value
        case c.And(operands):
            for operand in operands:
                yield from _required_values(operand)


def tools_of(rule: Rule) -> Sequence[str | None]:
    """None stands for any tool, or for none at a reply or the finish."""
    return rule.tools or (None,)


def shared_tools(one: Rule, other: Rule) -> Sequence[str | None]:
    if one.moment != other.moment or one.edits or other.edits:
        return ()
    if one.tools and other.tools:
        return [tool for tool in one.tools if tool in other.tools]
    return one.tools or tools_of(other)
