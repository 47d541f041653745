"""Reachability: which locations a run can reach, and finish from, in some context."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

import networkx as nx

from anneal.govern.checks.routes import Flow, Location, Routes, Transition
from anneal.govern.solver.claims import Claim, all_of, any_of, untrue
from anneal.govern.solver.contexts import ContextSearch, SatisfiabilityCache, World
from anneal.govern.solver.search import Solver
from anneal.govern.solver.smt import OutOfBudgetError, conjoin, disjoin


class DeadEnd(NamedTuple):
    world: World
    location: Location
    path: list[str]


def reachable(flow: Flow, world: World) -> dict[Location, Location | None]:
    """A breadth-first search of a flow in one world: each location, with the one it was reached from."""
    onward = defaultdict(list)
    for step in flow.steps:
        onward[step.source].append(step)
    found: dict[Location, Location | None] = {location: None for location, when in flow.seeds if world.allows(when)}
    todo = list(found)
    for here in todo:
        for _, there, when in onward[here]:
            if there not in found and world.allows(when):
                found[there] = here
                todo.append(there)
    return found


def stuck(routes: Routes, world: World) -> list[Location]:
    finishing = reachable(routes.finishing, world)
    return [location for location in reachable(routes.reached, world) if location not in finishing]


def path_to(location: Location, routes: Routes, world: World) -> list[str]:
    came_from, path = reachable(routes.reached, world), [location]
    while previous := came_from[path[-1]]:
        path.append(previous)
    return [step.node for step in reversed(path)]


class Explorer:
    """Asks the solver about routes. Each method raises `OutOfBudgetError` rather than guess."""

    def __init__(self, solver: Solver) -> None:
        self.cache = SatisfiabilityCache(solver)
        self._outer = Solver(solver.graph)

    @contextmanager
    def _search(self) -> Iterator[ContextSearch]:
        with self._outer.session.scope():
            yield ContextSearch(self.cache, self._outer)

    def loses_step(self, old: Routes, new: Routes, given: Claim) -> bool:
        """Whether a step of one graph can be open under the `old` rules and closed under the `new`.

        Most guards leave some call open in every context, and that is quick to prove.
        """
        return self._loses([(a.when, b.when) for a, b in zip(old.steps, new.steps, strict=True)], given)

    def loses_exit(self, old: Routes, new: Routes, given: Claim) -> bool:
        """The same for escalations from a cycle. Elsewhere, a run that needed one could already get stuck."""
        cycle = _cycles(old.steps)
        locations = {step.source for step in old.steps if cycle[step.source] == cycle[step.target]}
        return self._loses(
            [(a, b) for (location, a), (_, b) in zip(old.exits, new.exits, strict=True) if location in locations], given
        )

    def _loses(self, pairs: list[tuple[Claim, Claim]], given: Claim) -> bool:
        losses = [all_of(old, untrue(new)) for old, new in dict.fromkeys(pairs) if old != new]
        if (claim := all_of(given, any_of(*losses))) is False:
            return False
        with self._search() as search:
            search.session.require(search.term(claim))
            return bool(search.find(lambda world: world.allows(claim) or None))

    def _world_where(self, claim: Claim) -> World | None:
        """A world in which the claim holds. None proves nothing, since the solver may have given up."""
        with suppress(OutOfBudgetError), self._search() as search:
            search.session.require(search.term(claim))
            return search.find(lambda world: world if world.allows(claim) else None)
        return None

    def dead_end(self, routes: Routes, baseline: Routes | None, given: Claim = True) -> DeadEnd | None:
        """A location where a run is stuck, in a world where it would not be stuck there under `baseline`."""

        def test(world: World) -> DeadEnd | None:
            locations = stuck(routes, world)
            known = set(stuck(baseline, world)) if baseline and locations else set()
            if not (locations := [location for location in locations if location not in known]):
                return None
            # The run cannot finish from any of them, but the cause is easiest to see where every step is closed.
            open_at = {step.source for step in routes.steps if world.allows(step.when)}
            location = next((location for location in locations if location not in open_at), locations[0])
            return DeadEnd(world, location, path_to(location, routes, world))

        with self._search() as search:
            reached, finishing = _at_least(search, routes.reached, "reached"), _at_most(search, routes.finishing, "out")
            cases = {
                location: [term, f"(not {finishing.get(location, 'false')})"] for location, term in reached.items()
            }
            if baseline:
                was_reached = _at_most(search, baseline.reached, "was reached")
                was_out = _at_least(search, baseline.finishing, "was out")
                for location in cases.keys() & was_reached.keys():
                    cases[location].append(f"(or (not {was_reached[location]}) {was_out.get(location, 'false')})")
            search.session.require(conjoin([search.term(given), disjoin(map(conjoin, cases.values()))]))
            return search.find(test, presentable=True)

    def untakeable(self, routes: Routes, actions: Collection[str]) -> list[str]:
        """Those of `actions` that no run can take, in any context."""
        if not (left := list(actions)):
            return left

        def test(world: World) -> set[str] | None:
            reached = reachable(routes.reached, world)
            taken = {a for a in left if any(at in reached and world.allows(when) for at, when in routes.attempts[a])}
            return taken or None

        # Ranks are hard on the solver where nearly every step lies on a cycle, as in a mined graph. Any context in
        # which a run takes an action clears it, so likely ones come first: one with every step open, then any in
        # which one of the rest may be tried.
        goal = all_of(*dict.fromkeys(step.when for step in routes.steps))
        for attempt in count():
            taken = test(world) if (world := self._world_where(goal)) else None
            if not (left := [action for action in left if action not in (taken or ())]):
                return left
            if not taken and attempt > 0:
                break
            goal = any_of(*dict.fromkeys(when for action in left for _, when in routes.attempts[action]))

        with self._search() as search:
            reached = _at_least(search, routes.reached, "reached")
            while left:
                tries = [
                    f"(and {reached[location]} {search.term(when)})"
                    for a in left
                    for location, when in routes.attempts[a]
                ]
                if not (taken := search.find(test, [search.symbols.define("Bool", disjoin(tries))])):
                    break
                left = [action for action in left if action not in taken]
        return left


def _members(search: ContextSearch, flow: Flow, name: str) -> dict[Location, str]:
    locations = [*(location for location, _ in flow.seeds), *(location for step in flow.steps for location in step[:2])]
    return {location: search.symbols.free((name, location), "Bool") for location in locations}


def _at_most(search: ContextSearch, flow: Flow, name: str) -> dict[Location, str]:
    """Terms that are false only for locations outside the flow."""
    inside = _members(search, flow, name)
    for location, when in flow.seeds:
        search.session.require(f"(=> {search.term(when)} {inside[location]})")
    for source, target, when in flow.steps:
        search.session.require(f"(=> (and {inside[source]} {search.term(when)}) {inside[target]})")
    return inside


def _at_least(search: ContextSearch, flow: Flow, name: str) -> dict[Location, str]:
    """Terms that are true only for locations inside the flow. Ranks rule out circular justification."""
    inside, reasons, cycle = _members(search, flow, name), defaultdict(list), _cycles(flow.steps)
    for location, when in flow.seeds:
        reasons[location].append(search.term(when))
    for source, target, when in flow.steps:
        reason = [inside[source], search.term(when)]
        if cycle[source] == cycle[target]:
            earlier, later = (search.symbols.free((name, location), "Real") for location in (source, target))
            reason.append(f"(< {earlier} {later})")
        reasons[target].append(conjoin(reason))
    for location, term in inside.items():
        search.session.require(f"(=> {term} {disjoin(reasons[location])})")
    return inside


def _cycles(steps: Iterable[Transition]) -> dict[Location, int]:
    components = nx.strongly_connected_components(nx.DiGraph([step[:2] for step in steps]))
    return {location: index for index, component in enumerate(components) for location in component}
