"""The search for a context under which something is so *whatever* the agent sends and the tools return.

z3 proposes a context together with a guess at each `Possibly`. Each guess is then tested with that context held
fixed, and a wrong one becomes a constraint that rules out a whole family of contexts.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from anneal.govern.solver import claims
from anneal.govern.solver.claims import Claim, Is, Leaf, On, Possibly
from anneal.govern.solver.decode import Model
from anneal.govern.solver.encode import Moment
from anneal.govern.solver.search import Solver, correct, presentable_model
from anneal.govern.solver.shapes import ANYTHING
from anneal.govern.solver.smt import OutOfBudgetError, conjoin
from anneal.govern.solver.substitute import given, literal, reads, substitute
from anneal.govern.solver.symbols import Symbols
from anneal.model import condition as c
from anneal.model.values import is_gap, is_number, same

Found = TypeVar("Found")
CONTEXT = {"context"}
_MAX_LESSONS = 30  # about one claim; past this they are creeping along a boundary, not closing in on it
_MAX_STALLS = 12


def possibly(claim: Claim, tool: str | None = None) -> Claim:
    """`Possibly`, unless the context alone settles the claim."""
    return (
        claim if all(reads(condition) <= CONTEXT for condition in claims.conditions(claim)) else Possibly(claim, tool)
    )


class Oracle:
    """Remembers, for claims with the context worked out, how they can be made true."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._known: dict[tuple[Claim, str | None], Model | None] = {}

    def way(self, claim: Claim, tool: str | None) -> Model | None:
        if (claim, tool) not in self._known:
            with self.solver.posed(claim, tool) as moment:
                self._known[claim, tool] = Model(moment) if self.solver.session.satisfiable() else None
        return self._known[claim, tool]


class World:
    """One context, and the patches that are off in it."""

    def __init__(self, oracle: Oracle, context: dict[str, Any], off: frozenset[str] = frozenset()) -> None:
        self.oracle, self.context, self.off = oracle, context, off
        self.facts = oracle.solver.facts({"context": context})
        self.ways: dict[Possibly, Model | bool] = {}

    def allows(self, claim: Claim) -> bool:
        return claims.with_leaves(claim, self._settle) is True

    def _settle(self, leaf: Leaf) -> bool:
        if isinstance(leaf, On):
            return leaf.patch not in self.off
        if isinstance(leaf, Is):
            return claims.true_of(leaf, self.facts)
        if leaf not in self.ways:
            rest = claims.with_leaves(leaf.claim, self._reduce)
            self.ways[leaf] = rest if isinstance(rest, bool) else self.oracle.way(rest, leaf.tool) or False
        return bool(self.ways[leaf])

    def _reduce(self, leaf: Leaf) -> Claim:
        return claims.with_conditions(leaf, self.reduced) if isinstance(leaf, Is) else self._settle(leaf)

    def reduced(self, expr: c.Expr) -> c.Expr:
        return given(expr, self.facts, CONTEXT)


class ContextSearch:
    """Constraints on the context, in terms of claims about it."""

    def __init__(self, oracle: Oracle, solver: Solver) -> None:
        """`solver` has an open scope, and is not the oracle's."""
        self.oracle, self.session = oracle, solver.session
        self.symbols = Symbols(self.session)
        self.moment = Moment(self.symbols, solver.graph, None)
        self.moment.term(c.Fact("context"))
        self._guesses: dict[Possibly | On, str] = {}
        self._lessons: Counter[Possibly] = Counter()
        self._instances: set[Possibly] = set()
        self._asked: list[c.Expr] = []

    def term(self, claim: Claim) -> str:
        self._asked += claims.conditions(claim)
        return self.moment.claim(claim, self._guess)

    def _guess(self, leaf: Leaf) -> str:
        assert not isinstance(leaf, Is)
        if leaf not in self._guesses:
            self._guesses[leaf] = self.symbols.free(leaf, "Bool")
            if isinstance(leaf, Possibly):
                self._watch(leaf.claim)
        return self._guesses[leaf]

    def _watch(self, claim: Claim) -> None:
        """Make sure that a proposal gives a value to all that the claim reads of the context and of other claims."""

        def note(part: c.Expr) -> c.Expr | None:
            if reads(part) != CONTEXT:
                return None
            self.moment.term(part)
            return part

        for leaf in claims.leaves(claim):
            if isinstance(leaf, Is):
                substitute(leaf.condition, note)
            else:
                self._guess(leaf)

    def find(self, test: Callable[[World], Found | None], assuming: Iterable[str] = ()) -> Found | None:
        """What `test` finds in the first world that bears the constraints out; None if there can be no such world."""
        stalls, assumed = 0, list(assuming)
        self.symbols.describe_strings()
        while self.session.satisfiable(assumed):
            model = presentable_model(self.moment, assumed)
            values = self.session.values(list(self._guesses.values()))
            guessed = {leaf: values[name] for leaf, name in self._guesses.items()}
            off = frozenset(leaf.patch for leaf, on in guessed.items() if isinstance(leaf, On) and not on)
            world = World(self.oracle, model.situation()["context"], off)
            if (found := test(world)) is not None:
                return found
            wrong = [leaf for leaf, way in world.ways.items() if guessed.get(leaf, bool(way)) != bool(way)]
            if not sum(self._learn(leaf, world) for leaf in wrong):
                if (stalls := stalls + 1) > _MAX_STALLS:
                    raise OutOfBudgetError
                correct(model, world.facts, self._asked)
            self.symbols.describe_strings()
        return None

    def _learn(self, leaf: Possibly, world: World) -> bool:
        guess, way = self._guesses[leaf], world.ways[leaf]
        if not way:
            if leaf in self._instances:
                return False
            self._instances.add(leaf)
            own = Moment(self.symbols, self.moment.graph, leaf.tool, name=leaf)
            self.session.require(f"(=> {guess} {own.claim(leaf.claim, self._guess)})")
            return True
        self._lessons[leaf] += 1
        if self._lessons[leaf] > _MAX_LESSONS:
            raise OutOfBudgetError
        model = way if isinstance(way, Model) else None
        for shifts in [{}, *filter(None, [_shifts(leaf.claim, world, model) if model else {}])]:
            lesson = self.term(_replayed(leaf.claim, world, model, shifts))
            shapes = model.moment.shapes if model else {}
            allowed = [
                self.symbols.fits(self.moment.term(new), shapes.get(old, ANYTHING)) for old, new in shifts.items()
            ]
            self.session.require(f"(=> {conjoin([lesson, *allowed])} {guess})")
        return True


def _replayed(claim: Claim, world: World, model: Model | None, shifts: dict[c.Expr, c.Expr]) -> Claim:
    """The claim with the agent's part as in `model`, so that only the context is left open."""

    def value(part: c.Expr) -> Any:
        reduced = world.reduced(part)
        return model.scalar(reduced) if model and reduced in model.terms else []

    def swap(part: c.Expr) -> c.Expr | None:
        if part in shifts or (facts := reads(part)) <= CONTEXT:
            return shifts.get(part, part)
        if isinstance(part, c.And | c.Or | c.Not):
            return None
        mixed = isinstance(part, c.Compare | c.Arith) and (shifts or "context" in facts)
        if mixed and not any(isinstance(value(side), list | dict) for side in c.parts(part) if reads(side) - CONTEXT):
            return None
        return literal(value(part))

    def replay(leaf: Leaf) -> Claim:
        return claims.with_conditions(leaf, lambda condition: substitute(condition, swap))

    if model is None:  # the context made the claim true by itself, whatever the leaves that read more may be
        return _at_worst(claim, True)
    return claims.with_leaves(claim, replay)


def _at_worst(claim: Claim, wanted: bool) -> Claim:
    """The claim with each leaf that reads more than the context going against it."""
    if isinstance(claim, claims.Untrue):
        return claims.untrue(_at_worst(claim.claim, not wanted))
    if isinstance(claim, claims.AllOf):
        return claims.all_of(*(_at_worst(part, wanted) for part in claim.claims))
    return not wanted if isinstance(claim, Is) and reads(claim.condition) - CONTEXT else claim


def _shifts(claim: Claim, world: World, model: Model) -> dict[c.Expr, c.Expr]:
    """The agent's values in terms of the context: "1 under the limit" settles every limit, and "99" only some."""
    shifts: dict[c.Expr, c.Expr] = {}
    for part in (part for condition in claims.conditions(claim) for part in c.walk(condition)):
        for own, other in [(part.left, part.right), (part.right, part.left)] if isinstance(part, c.Compare) else ():
            free = isinstance(own, c.Get | c.Past | c.Apply) and "context" not in reads(own) and own in model.terms
            if free and reads(other) == CONTEXT and (fixed := world.reduced(other)) in model.terms:
                mine, theirs = model.scalar(own), model.scalar(fixed)
                if is_number(mine) and is_number(theirs) and max(abs(mine), abs(theirs)) < 2**53:
                    shifts.setdefault(own, c.Arith("+", other, c.Const(mine - theirs)))
                elif same(mine, theirs) and not is_gap(mine):
                    shifts.setdefault(own, other)
    return shifts
