"""`dead_end`, `unreachable` and `unsafe_mix`: how patches change the paths through a graph."""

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

_MAX_CHANGED = 20  # more changed rules than this affect so many contexts that narrowing the search saves nothing
_OPENERS = (EffectKind.ESCALATE, EffectKind.SKIP)  # these can only add a step or an exit
_CLOSERS = (EffectKind.BLOCK, EffectKind.REQUIRE)


class RouteComparison:
    """The routes of a graph with the rules `after` a change, set against those with the rules `before` it."""

    def __init__(self, base: Graph, change: BundleChange, before: Sequence[Rule], after: Sequence[Rule]) -> None:
        self.change, self.builder, self.explorer = change, RouteBuilder(base), Explorer(change.solver)
        self.before, self.after = (list(filter(bears_on_routes, rules)) for rules in (before, after))
        self.closed = not base.open

    @cached_property
    def changed(self) -> tuple[list[Rule], list[Rule]]:
        """The rules that the change removes, and those that it adds."""
        old, new = ({rule.id: rule for rule in rules} for rules in (self.before, self.after))
        return [r for r in self.before if new.get(r.id) != r], [r for r in self.after if old.get(r.id) != r]

    @cached_property
    def touched(self) -> Claim:
        """The contexts in which a removed or added rule can fire. The change has no effect in any other."""
        rules = [*self.changed[0], *self.changed[1]]
        if len(rules) > _MAX_CHANGED or any(rule.edits for rule in rules):
            return True
        return any_of(*(self.builder.possibly(fires(rule), tool) for rule in rules for tool in tools_of(rule)))

    def findings(self) -> Iterator[Finding]:
        """The faults that the change brings."""
        suspects = self.change.in_order([*self._new(self.after), *self._successors()])
        errors: list[Finding] = []
        if not any(self.changed):
            return
        try:
            if self._may_add_dead_end(self.before, self.after):
                errors += self._dead_ends()
                errors += self._hidden_dead_ends({id for finding in errors for id in finding.patches})
            if self._may_close_step:
                errors += self._unreachable()
        except OutOfBudgetError as error:
            question = f"every run can still take its course with {abridged(suspects)}"
            errors.append(undecided(suspects, question, error.terms))
        yield from errors
        try:
            if self.closed and self._new(self.after) and not errors:
                yield from self._mixes()
        except OutOfBudgetError:
            text = f"The solver could not settle whether {abridged(suspects)} can strand a run while others are off."
            yield Finding("unsafe_mix", "warning", suspects, text)

    @cached_property
    def _may_close_step(self) -> bool:
        """False only if every step that was open still is, whichever of the other guards are on."""
        removed, added = self.changed
        if len(added) > _MAX_CHANGED or any(rule.edits or rule.moment == "finish" for rule in [*removed, *added]):
            return True
        if not removed and all(rule.effect == EffectKind.SKIP for rule in added):
            return False
        switched = {rule.id for rule in self.after if self.closed}
        edits = [rule.id for rule in self.after if rule.edits and self.closed]
        for off in [None, *edits]:
            old, new = ([rule for rule in rules if rule.id != off] for rules in (self.before, self.after))
            before, after = self.builder.routes(old, switched), self.builder.routes(new, switched)
            try:
                if self.explorer.loses_step(before, after, self.touched):
                    return True
            except OutOfBudgetError:  # this is only a shortcut, and the full check asks an easier question
                return True
        return False

    def _may_add_dead_end(self, old: Sequence[Rule], new: Sequence[Rule], switched: Collection[str] = ()) -> bool:
        """False only if the change cannot bring a dead end. It spares most patches a search of the whole graph."""
        removed, added = self.changed
        effects = {rule.effect for rule in added}
        if not self.closed or (not removed and effects <= {EffectKind.ESCALATE}):
            return False
        if removed or self._may_close_step:
            return True
        before, after = self.builder.routes(old, switched), self.builder.routes(new, switched)
        # A skip may open a step that leads into a dead end.
        if EffectKind.SKIP in effects and self.explorer.loses_step(after, before, self.touched):
            return True
        # Where rules may be switched off, losing an escalation is no worse than its being off.
        return not switched and self.explorer.loses_exit(before, after, self.touched)

    def of_graph(self) -> Iterator[Finding]:
        """The faults that the graph has with no patch at all."""
        routes = self.builder.routes([])
        try:
            if self.closed and (dead_end := self.explorer.dead_end(routes, None)):
                yield _dead_end(dead_end, ())
            if lost := self.explorer.untakeable(routes, routes.attempts):
                yield _unreachable(lost, ())
        except OutOfBudgetError as error:
            yield undecided((), "every run of the graph can take its course", error.terms)

    def _new(self, rules: Sequence[Rule]) -> list[str]:
        return [rule.id for rule in rules if rule.id in self.change.new]

    def _successors(self) -> list[str]:
        return [self.change.displaced[rule.id] for rule in self.before if rule.id in self.change.displaced]

    def _blame(self, rules: Sequence[Rule], shows: Callable[[Routes], bool]) -> tuple[str, ...]:
        """A set of patches that is enough for the fault, and from which none can be left out."""
        openers = {rule.id for rule in rules if rule.effect in _OPENERS}

        def enough(ids: Sequence[str]) -> bool:
            kept = openers.union(ids)
            return shows(self.builder.routes([rule for rule in rules if rule.id in kept]))

        suspects = sorted((rule.id for rule in rules if rule.id not in openers), key=lambda x: x not in self.change.new)
        culprits = _minimal_subset(suspects, enough)
        if not self.change.new.keys() & culprits:  # then what a candidate took away, or opened up, is the cause
            culprits += self._successors() or self._new(rules)
        return self.change.in_order(culprits)

    def _dead_ends(self) -> Iterator[Finding]:
        routes, accounted = self.builder.routes(self.after), set[str]()
        while True:
            # What the candidates reported so far would cause counts as old, so the next dead end is another's.
            known = [rule for rule in self.before if self.change.displaced.get(rule.id) not in accounted]
            known += [rule for rule in self.after if rule.id in accounted]
            if not (dead_end := self.explorer.dead_end(routes, self.builder.routes(known), self.touched)):
                return
            culprits = self._blame(self.after, _reproduces(dead_end))
            blamed = (self.change.new.keys() & culprits) - accounted
            if blamed or not accounted:
                yield _dead_end(dead_end, culprits)
            accounted |= blamed
            if not blamed or accounted.issuperset(self._new(self.after)):
                return

    def _apart(self, left_out: Collection[str] = ()) -> tuple[list[Rule], list[Rule]]:
        """The rules without the older guards that can close a step: with the new such guards, and without."""
        own = [r for r in self.after if r.effect not in _CLOSERS or (r.id in self.change.new and r.id not in left_out)]
        return own, [rule for rule in own if rule.effect not in _CLOSERS]

    def _hidden_dead_ends(self, blamed: set[str]) -> Iterator[Finding]:
        """Those that a candidate is enough for, where another guard strands the run already. That one may go."""
        while blamed or any(rule.effect in _CLOSERS for rule in self.before):
            own, bare = self._apart(blamed)
            if len(own) == len(bare):
                return
            routes, without = self.builder.routes(own), self.builder.routes(bare)
            if not (dead_end := self.explorer.dead_end(routes, without, self.touched)):
                return
            world, whole = dead_end.world, self.builder.routes(self.after)
            caused = set(stuck(routes, world)).difference(stuck(without, world))
            if not (locations := [location for location in stuck(whole, world) if location in caused]):
                return  # the other guards keep the run from it, which makes it an unsafe mix
            location = dead_end.location if dead_end.location in locations else locations[-1]
            dead_end = DeadEnd(world, location, path_to(location, whole, world))
            culprits = self._blame(own, _reproduces(dead_end))
            yield _dead_end(dead_end, culprits)
            if blamed.issuperset(culprits):
                return
            blamed = blamed.union(culprits)

    def _unreachable(self) -> Iterator[Finding]:
        routes, old = self.builder.routes(self.after), self.builder.routes(self.before)
        lost = self.explorer.untakeable(routes, routes.attempts)
        already = self.explorer.untakeable(old, [action for action in lost if action in old.attempts])
        if already:  # but not if a candidate would be enough, since the older cause may go
            own, bare = map(self.builder.routes, self._apart())
            theirs_too = self.explorer.untakeable(own, already)
            already = [*set(already).difference(theirs_too), *self.explorer.untakeable(bare, theirs_too)]
        lost = [action for action in lost if action not in already]
        order = {step.target.node: None for step in routes.steps}
        lost = [action for action in {**order, **dict.fromkeys(lost)} if action in lost]
        while lost:
            culprits = self._blame(self.after, self._loses(lost[0]))
            theirs = self.builder.routes([r for r in self.after if r.id in culprits or r.effect in _OPENERS])
            group = {lost[0], *self.explorer.untakeable(theirs, [a for a in lost if a in theirs.attempts])}
            yield _unreachable([action for action in lost if action in group], culprits)
            lost = [action for action in lost if action not in group]

    def _loses(self, action: str) -> Callable[[Routes], bool]:
        return lambda routes: action in routes.attempts and bool(self.explorer.untakeable(routes, [action]))

    def _mixes(self) -> Iterator[Finding]:
        """Dead ends while some patches are off: guards in any combination, graph edits one at a time."""
        if len(self.after) <= 1:
            return
        needs: Mapping[str, list[str]] = {rule.id: self.change.patches[rule.id].requires for rule in self.after}
        switched = {rule.id for rule in self.after if not rule.edits}
        pairs = [(name, needed) for name in needs if name in switched for needed in needs[name] if needed in switched]
        honoured = all_of(*(any_of(untrue(On(name)), On(needed)) for name, needed in pairs))
        for edit in [None, *(rule.id for rule in self.after if rule.edits)]:
            off = _with_dependants(edit, needs)
            rules = [rule for rule in self.after if rule.id not in off]
            if misfits := self._misfits(rules):
                text = f"{abridged(misfits)} cannot be applied while {edit} is off."
                ids = self.change.in_order([*misfits, *off])
                yield Finding("unsafe_mix", "warning", ids, text, {"on": misfits}, f"add `requires: [{edit}]`")
                continue
            others = [rule for rule in rules if rule.id not in self.change.new]
            if others == rules or not self._may_add_dead_end(others, rules, switched):
                continue
            routes, without = self.builder.routes(rules, switched), self.builder.routes(others, switched)
            if dead_end := self.explorer.dead_end(routes, without, all_of(honoured, self.touched)):
                yield self._mix(dead_end, [rule for rule in rules if rule.id not in dead_end.world.off])
                return

    def _misfits(self, rules: Sequence[Rule]) -> list[str]:
        if not any(rule.edits for rule in rules):
            return []
        now, anyway = (with_edits(self.builder.base, some).misfits for some in (rules, self.after))
        return [name for name in now if name in self.change.new and name not in anyway]

    def _mix(self, dead_end: DeadEnd, rules: Sequence[Rule]) -> Finding:
        reproduces, named = _reproduces(dead_end), {rule.id: rule for rule in self.after}

        def shows(ids: Sequence[str]) -> bool:
            return reproduces(self.builder.routes([named[name] for name in self.change.in_order(ids)]))

        on = self.change.in_order(
            _minimal_subset([*self._new(rules), *(r.id for r in rules if r.id not in self.change.new)], shows)
        )
        needed = _minimal_subset([name for name in named if name not in on], lambda ids: not shows([*on, *ids]))
        path = path_to(dead_end.location, self.builder.routes([named[name] for name in on]), dead_end.world)
        witness = {"context": dead_end.world.context, "path": path, "on": list(on)}
        text = f"With {abridged(on)} on and {abridged(needed)} off, {_dead_end_text(dead_end._replace(path=path))}."
        hint = f"release {abridged(needed)} to every run first, and say so with `requires`"
        ids = self.change.in_order([*on, *needed])
        if self.change.new.keys().isdisjoint(ids):
            ids = (*ids, *self._new(rules))
        return Finding("unsafe_mix", "warning", ids, text, witness, hint)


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


def _reproduces(dead_end: DeadEnd) -> Callable[[Routes], bool]:
    return lambda routes: dead_end.location in stuck(routes, dead_end.world)


def _with_dependants(name: str | None, needs: Mapping[str, list[str]]) -> set[str]:
    found = {name} if name else set()
    while more := {user for user, needed in needs.items() if found.intersection(needed)} - found:
        found |= more
    return found


def _minimal_subset(items: list[str], enough: Callable[[Sequence[str]], bool], kept: Sequence[str] = ()) -> list[str]:
    """A minimal part of `items` that is `enough`, favouring the first, in few tests (Junker's QuickXplain)."""
    if not items or enough(kept):
        return []
    if len(items) == 1:
        return items
    first, second = items[: len(items) // 2], items[len(items) // 2 :]
    late = _minimal_subset(second, enough, [*kept, *first])
    return _minimal_subset(first, enough, [*kept, *late]) + late


def _dead_end_text(dead_end: DeadEnd) -> str:
    route = f" by {' -> '.join(dead_end.path)}" if len(dead_end.path) > 1 else ""
    when = circumstances({"context": dead_end.world.context})
    return f"a run that comes to {dead_end.location.node}{route} can no longer finish {when}"


def _dead_end(dead_end: DeadEnd, culprits: tuple[str, ...]) -> Finding:
    text = (
        f"With {abridged(culprits)}, {_dead_end_text(dead_end)}."
        if culprits
        else f"In the graph, {_dead_end_text(dead_end)}."
    )
    hint = "narrow the condition, escalate instead of blocking, or add another route"
    witness = {"context": dead_end.world.context, "path": dead_end.path}
    return Finding("dead_end", "error", culprits, text, witness, hint if culprits else "add a route to a final state")


def _unreachable(actions: list[str], culprits: tuple[str, ...]) -> Finding:
    noun = "actions" if len(actions) > 1 else "action"
    lost = f"run can take the {noun} {abridged(actions)}"
    text = f"With {abridged(culprits)}, no {lost} any more." if culprits else f"No {lost}."
    return Finding("unreachable", "error", culprits, text, hint="leave it a way, or remove it from the graph")
