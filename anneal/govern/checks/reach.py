"""Where a run can get to, and get out of, in some context or other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from typing import NamedTuple

import networkx as nx

from anneal.govern.checks.routes import Flow, Location, Routes, Transition
from anneal.govern.solver.claims import Claim, all_of, any_of, untrue
from anneal.govern.solver.contexts import ContextSearch, SatisfiabilityCache, World
from anneal.govern.solver.search import Solver
from anneal.govern.solver.smt import OutOfBudgetError, conjoin, disjoin


class DeadEnd(NamedTuple):
    world: World
    spot: Location
    path: list[str]


def spread(flow: Flow, world: World) -> dict[Location, Location | None]:
    """The spots of a flow in one world, nearest first, each with the one that it was reached from."""
    onward = defaultdict(list)
    for step in flow.steps:
        onward[step.source].append(step)
    found: dict[Location, Location | None] = {spot: None for spot, when in flow.seeds if world.allows(when)}
    todo = list(found)
    for here in todo:
        for _, there, when in onward[here]:
            if there not in found and world.allows(when):
                found[there] = here
                todo.append(there)
    return found


def stuck(routes: Routes, world: World) -> list[Location]:
    finishing = spread(routes.finishing, world)
    return [spot for spot in spread(routes.reached, world) if spot not in finishing]


def path_to(spot: Location, routes: Routes, world: World) -> list[str]:
    came_from, path = spread(routes.reached, world), [spot]
    while previous := came_from[path[-1]]:
        path.append(previous)
    return [step.node for step in reversed(path)]


class Explorer:
    """Asks the solver about routes. Each method raises `OutOfBudgetError` rather than guess."""

    def __init__(self, solver: Solver) -> None:
        self.oracle = SatisfiabilityCache(solver)
        self._outer = Solver(solver.graph)

    @contextmanager
    def _search(self) -> Iterator[ContextSearch]:
        with self._outer.session.scope():
            yield ContextSearch(self.oracle, self._outer)

    def loses_step(self, old: Routes, new: Routes, given: Claim) -> bool:
        """Whether a step of one graph can be open under the `old` rules and shut under the `new`.

        Most guards leave some call open in every context, and that is quick to prove.
        """
        return self._loses([(a.when, b.when) for a, b in zip(old.steps, new.steps, strict=True)], given)

    def loses_exit(self, old: Routes, new: Routes, given: Claim) -> bool:
        """Likewise for the escalations beside a cycle. Elsewhere, a run that needed one could get stuck already."""
        cycle = _cycles(old.steps)
        spots = {step.source for step in old.steps if cycle[step.source] == cycle[step.target]}
        return self._loses(
            [(a, b) for (spot, a), (_, b) in zip(old.exits, new.exits, strict=True) if spot in spots], given
        )

    def _loses(self, pairs: list[tuple[Claim, Claim]], given: Claim) -> bool:
        losses = [all_of(old, untrue(new)) for old, new in dict.fromkeys(pairs) if old != new]
        if (claim := all_of(given, any_of(*losses))) is False:
            return False
        with self._search() as search:
            search.session.require(search.term(claim))
            return bool(search.find(lambda world: world.allows(claim) or None))

    def _world_where(self, claim: Claim) -> World | None:
        """None proves nothing: the solver may only have given up."""
        with suppress(OutOfBudgetError), self._search() as search:
            search.session.require(search.term(claim))
            return search.find(lambda world: world if world.allows(claim) else None)
        return None

    def trap(self, routes: Routes, baseline: Routes | None, given: Claim = True) -> DeadEnd | None:
        """A spot where a run is stuck, in a world where it would not be stuck there under `baseline`."""

        def test(world: World) -> DeadEnd | None:
            spots = stuck(routes, world)
            known = set(stuck(baseline, world)) if baseline and spots else set()
            if not (spots := [spot for spot in spots if spot not in known]):
                return None
            # The run is lost from the first of them on, but the cause is easier to see where a step is shut.
            open_at = {step.source for step in routes.steps if world.allows(step.when)}
            spot = next((spot for spot in spots if spot not in open_at), spots[0])
            return DeadEnd(world, spot, path_to(spot, routes, world))

        with self._search() as search:
            reached, finishing = _at_least(search, routes.reached, "reached"), _at_most(search, routes.finishing, "out")
            cases = {spot: [term, f"(not {finishing.get(spot, 'false')})"] for spot, term in reached.items()}
            if baseline:
                was_reached = _at_most(search, baseline.reached, "was reached")
                was_out = _at_least(search, baseline.finishing, "was out")
                for spot in cases.keys() & was_reached.keys():
                    cases[spot].append(f"(or (not {was_reached[spot]}) {was_out.get(spot, 'false')})")
            search.session.require(conjoin([search.term(given), disjoin(map(conjoin, cases.values()))]))
            return search.find(test, presentable=True)

    def untakeable(self, routes: Routes, actions: Collection[str]) -> list[str]:
        """Those of `actions` that no run can take, in any context."""
        if not (left := list(actions)):
            return left

        def test(world: World) -> set[str] | None:
            reached = spread(routes.reached, world)
            return {
                a for a in left if any(s in reached and world.allows(when) for s, when in routes.attempts[a])
            } or None

        # Ranks are hard on the solver where nearly every step lies on a cycle, as in a mined graph. Any context in
        # which a run takes an action clears it, so likely ones come first: one with every step open, then any in
        # which one of the rest may be tried.
        goal = all_of(*dict.fromkeys(step.when for step in routes.steps))
        for first in chain([True], repeat(False)):
            taken = test(world) if (world := self._world_where(goal)) else None
            if not (left := [action for action in left if action not in (taken or ())]):
                return left
            if not (taken or first):
                break
            goal = any_of(*dict.fromkeys(when for action in left for _, when in routes.attempts[action]))

        with self._search() as search:
            reached = _at_least(search, routes.reached, "reached")
            while left:
                tries = [
                    f"(and {reached[spot]} {search.term(when)})" for a in left for spot, when in routes.attempts[a]
                ]
                if not (taken := search.find(test, [search.symbols.define("Bool", disjoin(tries))])):
                    break
                left = [action for action in left if action not in taken]
        return left


def _members(search: ContextSearch, flow: Flow, name: str) -> dict[Location, str]:
    spots = [*(spot for spot, _ in flow.seeds), *(spot for step in flow.steps for spot in step[:2])]
    return {spot: search.symbols.free((name, spot), "Bool") for spot in spots}


def _at_most(search: ContextSearch, flow: Flow, name: str) -> dict[Location, str]:
    """Terms that are false only for spots outside the flow."""
    inside = _members(search, flow, name)
    for spot, when in flow.seeds:
        search.session.require(f"(=> {search.term(when)} {inside[spot]})")
    for source, target, when in flow.steps:
        search.session.require(f"(=> (and {inside[source]} {search.term(when)}) {inside[target]})")
    return inside


def _at_least(search: ContextSearch, flow: Flow, name: str) -> dict[Location, str]:
    """Terms that are true only for spots inside the flow. Ranks keep a cycle from vouching for itself."""
    inside, reasons, cycle = _members(search, flow, name), defaultdict(list), _cycles(flow.steps)
    for spot, when in flow.seeds:
        reasons[spot].append(search.term(when))
    for source, target, when in flow.steps:
        reason = [inside[source], search.term(when)]
        if cycle[source] == cycle[target]:
            earlier, later = (search.symbols.free((name, spot), "Real") for spot in (source, target))
            reason.append(f"(< {earlier} {later})")
        reasons[target].append(conjoin(reason))
    for spot, term in inside.items():
        search.session.require(f"(=> {term} {disjoin(reasons[spot])})")
    return inside


def _cycles(steps: Iterable[Transition]) -> dict[Location, int]:
    components = nx.strongly_connected_components(nx.DiGraph([step[:2] for step in steps]))
    return {spot: index for index, component in enumerate(components) for spot in component}
