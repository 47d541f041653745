"""The sets of patches that one replay compares."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from anneal.conditions import tree as c
from anneal.model.bundle import Bundle, Release
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import Rule
from anneal.runtime.bundles.sources import bundle_of
from anneal.runtime.rulebook import Rulebook

GraphData = Mapping[str, Any] | None


@dataclass(frozen=True, eq=False)
class PatchSet:
    """Some of a replay's rules, in force together."""

    members: Mapping[int, Rule]
    """By their position in the pool, in bundle order."""
    graph: GraphData
    has_own_graph: bool
    """Its graph differs from the pool's, so it cannot use the facts that the other sets share."""

    @cached_property
    def book(self) -> Rulebook:
        return Rulebook(_bundle(self.members.values(), self.graph))

    @cached_property
    def counts_calls(self) -> bool:
        """Whether it uses `count`, the one fact that depends on what was let through."""
        rules, machine = self.book.rules, self.book.machine
        trees = [tree for rule in rules for tree in rule.trees]
        if machine:
            trees += [arc.when for arcs in machine.arcs.values() for arc in arcs]
        return any(map(_counts, trees))


@dataclass(frozen=True, slots=True)
class PatchSets:
    pool: Bundle
    """Every rule of every patch set, on the graph as the edits that stay in force leave it."""
    before: PatchSet
    after: PatchSet
    alone: Mapping[int, PatchSet]
    """Each candidate, by its position in the pool."""


def patch_sets_of(
    candidates: Sequence[Patch], baseline: Sequence[Patch], graph: Graph | None, removed: Collection[str] = ()
) -> PatchSets:
    data = graph.machine.graph if graph else None
    pool = dict(enumerate([*baseline, *candidates]))
    old = {position: patch for position, patch in pool.items() if position < len(baseline)}
    new = {position: patch for position, patch in pool.items() if position not in old}
    replaced = {*removed, *(patch.id for patch in candidates)}
    before = _in_force(old)
    after = _in_force({position: patch for position, patch in old.items() if patch.id not in replaced} | new)
    base = _edited(data, [rule for position, rule in after.items() if position in old])
    _edited(data, [*before.values(), *(patch.rule for patch in candidates)])  # an edit with no graph is refused here

    def together(members: dict[int, Rule]) -> PatchSet:
        return PatchSet(members, data, has_own_graph=base is not data or any(rule.edits for rule in members.values()))

    def alone(position: int, patch: Patch) -> PatchSet:
        own = _edited(base, _required(patch, candidates))
        return PatchSet({position: patch.rule}, own, has_own_graph=own is not base or bool(patch.rule.edits))

    return PatchSets(
        _bundle((patch.rule for patch in pool.values()), base),
        together(before),
        together(after),
        {position: alone(position, patch) for position, patch in new.items()},
    )


def _in_force(patches: Mapping[int, Patch]) -> dict[int, Rule]:
    kept = {release.rule.id for release in bundle_of(patches.values(), None).releases}
    return {position: patch.rule for position, patch in patches.items() if patch.id in kept}


def _required(patch: Patch, candidates: Sequence[Patch]) -> list[Rule]:
    """The other candidates that `patch` requires, directly or not."""
    needed = set(patch.requires)
    while more := {id for other in candidates if other.id in needed for id in other.requires} - needed:
        needed |= more
    return [other.rule for other in candidates if other.id in needed and other is not patch]


def _edited(graph: GraphData, rules: Iterable[Rule]) -> GraphData:
    """The graph that a run walks under these rules: `graph` itself if they leave it alone."""
    edits = [rule for rule in rules if rule.edits]
    changed = Rulebook(_bundle(edits, graph)).edited_graph("") if edits else None
    return changed.after.graph if changed else graph


def _bundle(rules: Iterable[Rule], graph: GraphData) -> Bundle:
    return Bundle([Release(rule) for rule in rules], graph)


def _counts(expr: c.Expr) -> bool:
    return (isinstance(expr, c.Past) and expr.question == c.Query.COUNT) or any(map(_counts, c.parts(expr)))
