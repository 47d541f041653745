"""`dead_end`, `unreachable` and `unsafe_mix`: what patches do to the ways through a graph."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from anneal.govern.checks.change import BundleChange, tools_of, with_edits
from anneal.govern.checks.messages import abridged, circumstances, undecided
from anneal.govern.checks.reach import DeadEnd, Explorer, path_to, stuck
from anneal.govern.checks.routes import RouteBuilder, Routes, bears_on_routes
from anneal.govern.solver.claims import Claim, On, all_of, any_of, fires, untrue
from anneal.govern.solver.smt import OutOfBudgetError
from anneal.model.effects import EffectKind
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.rule import Rule

_FEW = 20  # more rules than this touch so many contexts that it saves nothing to say which
_OPENERS = (EffectKind.ESCALATE, EffectKind.SKIP)  # these only ever add a way on, or a way out


class RouteComparison:
    """The routes of a graph with the rules `after` a change, set against those with the rules `before` it."""

    def __init__(self, base: Graph, change: BundleChange, before: Sequence[Rule], after: Sequence[Rule]) -> None:
        self.change, self.atlas, self.explorer = change, RouteBuilder(base), Explorer(change.solver)
        self.before, self.after = (list(filter(bears_on_routes, rules)) for rules in (before, after))
        self.closed = not base.open

    @cached_property
    def changed(self) -> tuple[list[Rule], list[Rule]]:
        """The rules that go, and those that come."""
        old, new = ({rule.id: rule for rule in rules} for rules in (self.before, self.after))
        return [r for r in self.before if new.get(r.id) != r], [r for r in self.after if old.get(r.id) != r]

    @cached_property
    def touched(self) -> Claim:
        """The contexts in which a rule that comes or goes can fire. In any other, all is as it was."""
        rules = [*self.changed[0], *self.changed[1]]
        if len(rules) > _FEW or any(rule.edits for rule in rules):
            return True
        return any_of(*(self.atlas.possibly(fires(rule), tool) for rule in rules for tool in tools_of(rule)))

    def findings(self) -> Iterator[Finding]:
        """The faults that the change brings."""
        suspects = self.change.in_order([*self._new(self.after), *self._displacers()])
        errors: list[Finding] = []
        if not any(self.changed):
            return
        try:
            if self._may_strand(self.before, self.after):
                errors += self._dead_ends()
            if self._may_close:
                errors += self._unreachable()
        except OutOfBudgetError:
            errors.append(undecided(suspects, f"every run can still take its course with {abridged(suspects)}"))
        yield from errors
        try:
            if self.closed and self._new(self.after) and not errors:
                yield from self._mixes()
        except OutOfBudgetError:
            text = f"The solver could not settle whether {abridged(suspects)} can strand a run while others are off."
            yield Finding("unsafe_mix", "warning", suspects, text)

    @cached_property
    def _may_close(self) -> bool:
        """False only if every step that was open still is, whichever of the other guards are on."""
        going, coming = self.changed
        if len(coming) > _FEW or any(rule.edits or rule.moment == "finish" for rule in [*going, *coming]):
            return True
        if not going and all(rule.effect == EffectKind.SKIP for rule in coming):
            return False
        switched = {rule.id for rule in self.after if self.closed}
        edits = [rule.id for rule in self.after if rule.edits and self.closed]
        for off in [None, *edits]:
            old, new = ([rule for rule in rules if rule.id != off] for rules in (self.before, self.after))
            if self.explorer.loses_step(
                self.atlas.routes(old, switched), self.atlas.routes(new, switched), self.touched
            ):
                return True
        return False

    def _may_strand(self, old: Sequence[Rule], new: Sequence[Rule], switched: Collection[str] = ()) -> bool:
        """False only if the change cannot bring a dead end. It spares most patches a search of the whole graph."""
        going, coming = self.changed
        effects = {rule.effect for rule in coming}
        if not self.closed or (not going and effects <= {"escalate"}):
            return False
        if going or self._may_close:
            return True
        before, after = self.atlas.routes(old, switched), self.atlas.routes(new, switched)
        if "skip" in effects and self.explorer.loses_step(after, before, self.touched):  # it may open a way into a trap
            return True
        # In a mix, losing an escalation is no worse than its being off.
        return not switched and self.explorer.loses_exit(before, after, self.touched)

    def of_graph(self) -> Iterator[Finding]:
        """The faults that the graph has with no patch at all."""
        routes = self.atlas.routes([])
        try:
            if self.closed and (trap := self.explorer.trap(routes, None)):
                yield _dead_end(trap, ())
            if lost := self.explorer.untakeable(routes, routes.attempts):
                yield _unreachable(lost, ())
        except OutOfBudgetError:
            yield undecided((), "every run of the graph can take its course")

    def _new(self, rules: Sequence[Rule]) -> list[str]:
        return [rule.id for rule in rules if rule.id in self.change.new]

    def _displacers(self) -> list[str]:
        return [self.change.displaced[rule.id] for rule in self.before if rule.id in self.change.displaced]

    def _blame(self, rules: Sequence[Rule], shows: Callable[[Routes], bool]) -> tuple[str, ...]:
        """A set of patches that is enough for the fault, and from which none can be left out."""
        openers = {rule.id for rule in rules if rule.effect in _OPENERS}

        def enough(ids: Sequence[str]) -> bool:
            kept = openers.union(ids)
            return shows(self.atlas.routes([rule for rule in rules if rule.id in kept]))

        suspects = sorted((rule.id for rule in rules if rule.id not in openers), key=lambda x: x not in self.change.new)
        culprits = _fewest(suspects, enough)
        if not self.change.new.keys() & culprits:  # then what a candidate took away, or opened up, is the cause
            culprits += self._displacers() or self._new(rules)
        return self.change.in_order(culprits)

    def _dead_ends(self) -> Iterator[Finding]:
        routes, accounted = self.atlas.routes(self.after), set[str]()
        while True:
            # What the candidates reported so far would cause counts as old, so the next dead end is another's.
            known = [rule for rule in self.before if self.change.displaced.get(rule.id) not in accounted]
            known += [rule for rule in self.after if rule.id in accounted]
            if not (trap := self.explorer.trap(routes, self.atlas.routes(known), self.touched)):
                return
            culprits = self._blame(self.after, _sticks(trap))
            guilty = (self.change.new.keys() & culprits) - accounted
            if guilty or not accounted:
                yield _dead_end(trap, culprits)
            accounted |= guilty
            if not guilty or accounted.issuperset(self._new(self.after)):
                return

    def _unreachable(self) -> Iterator[Finding]:
        routes, old = self.atlas.routes(self.after), self.atlas.routes(self.before)
        lost = self.explorer.untakeable(routes, routes.attempts)
        already = self.explorer.untakeable(old, [action for action in lost if action in old.attempts])
        lost = [action for action in lost if action not in already]
        order = {step.target.node: None for step in routes.steps}
        lost = [action for action in {**order, **dict.fromkeys(lost)} if action in lost]
        while lost:
            culprits = self._blame(self.after, self._loses(lost[0]))
            theirs = self.atlas.routes([r for r in self.after if r.id in culprits or r.effect in _OPENERS])
            group = {lost[0], *self.explorer.untakeable(theirs, [a for a in lost if a in theirs.attempts])}
            yield _unreachable([action for action in lost if action in group], culprits)
            lost = [action for action in lost if action not in group]

    def _loses(self, action: str) -> Callable[[Routes], bool]:
        return lambda routes: action in routes.attempts and bool(self.explorer.untakeable(routes, [action]))

    def _mixes(self) -> Iterator[Finding]:
        """Guards may be off in any combination; edits, which change the graph itself, one at a time."""
        needs: Mapping[str, list[str]] = {rule.id: self.change.patches[rule.id].requires for rule in self.after}
        switched = {rule.id for rule in self.after if not rule.edits}
        pairs = [(name, needed) for name in needs if name in switched for needed in needs[name] if needed in switched]
        honoured = all_of(*(any_of(untrue(On(name)), On(needed)) for name, needed in pairs))
        for edit in [None, *(rule.id for rule in self.after if rule.edits)] if len(self.after) > 1 else ():
            off = _with_dependants(edit, needs)
            rules = [rule for rule in self.after if rule.id not in off]
            if misfits := self._misfits(rules):
                text = f"{abridged(misfits)} cannot be applied while {edit} is off."
                ids = self.change.in_order([*misfits, *off])
                yield Finding("unsafe_mix", "warning", ids, text, {"on": misfits}, f"add `requires: [{edit}]`")
                continue
            others = [rule for rule in rules if rule.id not in self.change.new]
            if others == rules or not self._may_strand(others, rules, switched):
                continue
            routes, without = self.atlas.routes(rules, switched), self.atlas.routes(others, switched)
            if trap := self.explorer.trap(routes, without, all_of(honoured, self.touched)):
                yield self._mix(trap, [rule for rule in rules if rule.id not in trap.world.off])
                return

    def _misfits(self, rules: Sequence[Rule]) -> list[str]:
        if not any(rule.edits for rule in rules):
            return []
        now, anyway = (with_edits(self.atlas.base, some).misfits for some in (rules, self.after))
        return [name for name in now if name in self.change.new and name not in anyway]

    def _mix(self, trap: DeadEnd, rules: Sequence[Rule]) -> Finding:
        sticks, named = _sticks(trap), {rule.id: rule for rule in self.after}

        def shows(ids: Sequence[str]) -> bool:
            return sticks(self.atlas.routes([named[name] for name in self.change.in_order(ids)]))

        on = self.change.in_order(
            _fewest([*self._new(rules), *(r.id for r in rules if r.id not in self.change.new)], shows)
        )
        cure = _fewest([name for name in named if name not in on], lambda ids: not shows([*on, *ids]))
        path = path_to(trap.spot, self.atlas.routes([named[name] for name in on]), trap.world)
        witness = {"context": trap.world.context, "path": path, "on": list(on)}
        text = f"With {abridged(on)} on and {abridged(cure)} off, {_stranding(trap._replace(path=path))}."
        hint = f"release {abridged(cure)} to every run first, and say so with `requires`"
        ids = self.change.in_order([*on, *cure])
        return Finding(
            "unsafe_mix",
            "warning",
            ids if self.change.new.keys() & ids else (*ids, *self._new(rules)),
            text,
            witness,
            hint,
        )


def after_removal(base: Graph, change: BundleChange, removed: Sequence[str]) -> Iterator[Finding]:
    """The faults that show once some of the approved patches are off."""
    left = [rule for rule in change.before if rule.id not in removed]
    gone = [rule.id for rule in change.before if rule.id in removed and bears_on_routes(rule)]
    for finding in RouteComparison(base, change, change.before, left).findings():
        witness = finding.witness and {**finding.witness, "on": [rule.id for rule in left]}
        text = f"Without {abridged(gone)}: {finding.message}"
        hint = f"take {abridged(finding.patches)} out as well" if finding.patches else None
        ids = (*gone, *finding.patches)
        yield replace(
            finding, check="unsafe_mix", severity="warning", patches=ids, message=text, witness=witness, hint=hint
        )


def _sticks(trap: DeadEnd) -> Callable[[Routes], bool]:
    return lambda routes: trap.spot in stuck(routes, trap.world)


def _with_dependants(name: str | None, needs: Mapping[str, list[str]]) -> set[str]:
    found = {name} if name else set()
    while more := {user for user, needed in needs.items() if found.intersection(needed)} - found:
        found |= more
    return found


def _fewest(items: list[str], enough: Callable[[Sequence[str]], bool], kept: Sequence[str] = ()) -> list[str]:
    """A minimal part of `items` that is `enough`, favouring the first, in few tests (Junker's QuickXplain)."""
    if not items or enough(kept):
        return []
    if len(items) == 1:
        return items
    first, second = items[: len(items) // 2], items[len(items) // 2 :]
    late = _fewest(second, enough, [*kept, *first])
    return _fewest(first, enough, [*kept, *late]) + late


def _stranding(trap: DeadEnd) -> str:
    route = f" by {' -> '.join(trap.path)}" if len(trap.path) > 1 else ""
    when = circumstances({"context": trap.world.context})
    return f"a run that comes to {trap.spot.node}{route} can no longer finish {when}"


def _dead_end(trap: DeadEnd, culprits: tuple[str, ...]) -> Finding:
    text = f"With {abridged(culprits)}, {_stranding(trap)}." if culprits else f"In the graph, {_stranding(trap)}."
    hint = "narrow the condition, escalate instead of blocking, or add another route"
    witness = {"context": trap.world.context, "path": trap.path}
    return Finding("dead_end", "error", culprits, text, witness, hint if culprits else "add a route to a final state")


def _unreachable(actions: list[str], culprits: tuple[str, ...]) -> Finding:
    lost = f"run can take the action{'s' * (len(actions) > 1)} {abridged(actions)}"
    text = f"With {abridged(culprits)}, no {lost} any more." if culprits else f"No {lost}."
    return Finding("unreachable", "error", culprits, text, hint="leave it a way, or remove it from the graph")
