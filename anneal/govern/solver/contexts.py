"""The search for a context under which something is so *whatever* the agent sends and the tools return.

z3 proposes a context together with a guess at each `Possibly`. Each guess is then tested with that context held
fixed, and a wrong one becomes a constraint that rules out a whole family of contexts.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from anneal.conditions import tree as c
from anneal.conditions.values import UNKNOWN, is_gap, is_number, same
from anneal.govern.solver import claims
from anneal.govern.solver.claims import Claim, Is, Leaf, On, Possibly
from anneal.govern.solver.decoder import Model
from anneal.govern.solver.encoder import Encoder
from anneal.govern.solver.search import Solver, correct, granting, open_terms
from anneal.govern.solver.shapes import ANYTHING
from anneal.govern.solver.smt import OutOfBudgetError, conjoin
from anneal.govern.solver.substitution import given, literal, reads, substitute, with_terms
from anneal.govern.solver.symbols import Symbols

Found = TypeVar("Found")
CONTEXT = {"context"}
_MAX_LESSONS = 30  # about one claim; past this they are creeping along a boundary, not closing in on it
_MAX_STALLS = 12


def possibly(claim: Claim, tool: str | None = None) -> Claim:
    """`Possibly`, unless the context alone settles the claim."""
    return (
        claim if all(reads(condition) <= CONTEXT for condition in claims.conditions(claim)) else Possibly(claim, tool)
    )


class SatisfiabilityCache:
    """Remembers, for claims with the context worked out, whether they can be made true."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self._known: dict[tuple[Claim, str | None], bool] = {}

    def possible(self, claim: Claim, tool: str | None) -> bool:
        if (claim, tool) not in self._known:
            if (refuted := self.solver.refutes(claim, tool)) is None:
                raise OutOfBudgetError(open_terms(claims.conditions(claim)))
            self._known[claim, tool] = not refuted
        return self._known[claim, tool]

    def way(self, leaf: Possibly, world: "World") -> Model:
        """How to make a claim true in a world that allows it, keeping clear of other contexts' guards too."""
        with self.solver.posed(world.remainder(leaf), leaf.tool) as moment:
            clear: list[str] = []
            for term, harmless in dict.fromkeys(_terms(leaf.claim, True)):
                if reads(term) - CONTEXT:
                    clear.append(moment.claim(Is(world.reduced(term), harmless)))
            moment.symbols.describe_strings()
            return granting(moment, clear)


def _terms(claim: Claim | c.Expr, wanted: bool) -> Iterator[tuple[c.Expr, bool]]:
    """The terms under a claim's connectives, each with the value that helps the claim to be as `wanted`."""
    match claim:
        case claims.Untrue(inner) | c.Not(inner):
            yield from _terms(inner, not wanted)
        case claims.AllOf(parts) | c.And(parts) | c.Or(parts):
            for part in parts:
                yield from _terms(part, wanted)
        case Is(condition, value):
            yield from _terms(condition, wanted == value)
        case bool() | Possibly() | On():
            pass
        case _:
            yield claim, wanted


class World:
    """One context, and the patches that are off in it."""

    def __init__(self, oracle: SatisfiabilityCache, context: dict[str, Any], off: frozenset[str] = frozenset()) -> None:
        self.oracle, self.context, self.off = oracle, context, off
        self.facts = oracle.solver.facts({"context": context})
        self.answers: dict[Possibly, bool] = {}
        self._reduced: dict[c.Expr, c.Expr] = {}

    def allows(self, claim: Claim) -> bool:
        return claims.with_leaves(claim, self._settle) is True

    def _settle(self, leaf: Leaf) -> bool:
        if isinstance(leaf, On):
            return leaf.patch not in self.off
        if isinstance(leaf, Is):
            return claims.true_of(leaf, self.facts)
        if leaf not in self.answers:
            self.answers[leaf] = self.oracle.possible(self.remainder(leaf), leaf.tool)
        return self.answers[leaf]

    def remainder(self, leaf: Possibly) -> Claim:
        """What is left for the agent and the tools to make true."""
        return claims.with_leaves(leaf.claim, self._reduce)

    def _reduce(self, leaf: Leaf) -> Claim:
        return claims.with_conditions(leaf, self.reduced) if isinstance(leaf, Is) else self._settle(leaf)

    def reduced(self, expr: c.Expr) -> c.Expr:
        return with_terms(expr, self._reduced_term)

    def _reduced_term(self, term: c.Expr) -> c.Expr:
        if (known := self._reduced.get(term)) is None:
            known = self._reduced[term] = given(term, self.facts, CONTEXT)
        return known


class ContextSearch:
    """Constraints on the context, in terms of claims about it."""

    def __init__(self, oracle: SatisfiabilityCache, solver: Solver) -> None:
        """`solver` has an open scope, and is not the oracle's."""
        self.oracle, self.session = oracle, solver.session
        self.symbols = Symbols(self.session)
        self.moment = Encoder(self.symbols, solver.graph, None)
        self.moment.term(c.Fact("context"))
        # Lessons speak of the same context, but their many terms need not be read back from each model.
        self._notes = Encoder(self.symbols, solver.graph, None)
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

        for term in dict.fromkeys(term for term, _ in _terms(claim, True)):
            substitute(term, note)
        for leaf in claims.leaves(claim):
            if not isinstance(leaf, Is):
                self._guess(leaf)

    def find(
        self, test: Callable[[World], Found | None], assuming: Iterable[str] = (), *, presentable: bool = False
    ) -> Found | None:
        """What `test` finds in the first world that bears the constraints out; None if there can be no such world."""
        stalls, assumed = 0, list(assuming)
        likes = [like for like in self.symbols.likes if presentable]
        self.symbols.describe_strings()
        while self.session.satisfiable(assumed):
            model = granting(self.moment, [*self.symbols.needs, *likes], assumed)
            values = self.session.values(list(self._guesses.values()))
            guessed = {leaf: values[name] for leaf, name in self._guesses.items()}
            off = frozenset(leaf.patch for leaf, on in guessed.items() if isinstance(leaf, On) and not on)
            world = World(self.oracle, model.situation()["context"], off)
            if (found := test(world)) is not None:
                return found
            wrong = [leaf for leaf, answer in world.answers.items() if guessed.get(leaf, answer) != answer]
            if not sum(self._learn(leaf, world) for leaf in wrong):
                if (stalls := stalls + 1) > _MAX_STALLS:
                    raise OutOfBudgetError(open_terms(self._asked))
                correct(model, world.facts, self._asked)
            self.symbols.describe_strings()
        return None

    def _learn(self, leaf: Possibly, world: World) -> bool:
        guess = self._guesses[leaf]
        if not world.answers[leaf]:
            if leaf in self._instances:
                return False
            self._instances.add(leaf)
            own = Encoder(self.symbols, self.moment.graph, leaf.tool, name=leaf)
            self.session.require(f"(=> {guess} {own.claim(leaf.claim, self._guess)})")
            return True
        self._lessons[leaf] += 1
        if self._lessons[leaf] > _MAX_LESSONS:
            tied = [term for term, _ in _terms(leaf.claim, True) if reads(term) > CONTEXT]
            raise OutOfBudgetError(open_terms(tied) or tied)
        model = self.oracle.way(leaf, world)
        for shifts in [{}, *filter(None, [_shifts(leaf.claim, world, model)])]:
            lesson = self._notes.claim(_replayed(leaf.claim, world, model, shifts), self._guess)
            shapes = {new: model.moment.shapes.get(old, ANYTHING) for old, new in shifts.items()}
            allowed = [self.symbols.fits(self._notes.term(new), shape) for new, shape in shapes.items()]
            self.session.require(f"(=> {conjoin([lesson, *allowed])} {guess})")
        return True


def _replayed(claim: Claim, world: World, model: Model, shifts: dict[c.Expr, c.Expr]) -> Claim:
    """The claim with the agent's part as in `model`, so that only the context is left open."""

    def value(part: c.Expr) -> Any:
        reduced = world.reduced(part)
        return model.scalar(reduced) if reduced in model.terms else UNKNOWN

    def swap(part: c.Expr) -> c.Expr | None:
        if part in shifts or reads(part) <= CONTEXT:
            return shifts.get(part, part)
        tied = "context" in reads(part) or any(inner in shifts for inner in c.walk(part))
        if tied and isinstance(part, c.Compare | c.Arith):
            sides = [value(side) for side in c.parts(part) if reads(side) - CONTEXT]
            if not any(isinstance(side, list | dict) for side in sides):
                return None
        return literal(value(part))

    replay = cache(lambda term: substitute(term, swap))
    return claims.with_conditions(claim, lambda condition: with_terms(condition, replay))


def _can_move(expr: c.Expr) -> bool:
    """Whether the agent or a tool can give the term any value: a fact, a span of days, or a multiple of one."""
    match expr:
        case c.Arith("+" | "-" | "*" | "/", left, right):
            sides = [side for side in (left, right) if not (isinstance(side, c.Const) and side.value)]
            return all(map(_can_move, sides)) and (expr.op in "+-" or right not in sides or left not in sides)
    return isinstance(expr, c.Get | c.Past | c.Apply | c.Over)


def _shifts(claim: Claim, world: World, model: Model) -> dict[c.Expr, c.Expr]:
    """The agent's values in terms of the context: "1 under the limit" settles every limit, and "99" only some."""
    tests = [term for term in dict.fromkeys(term for term, _ in _terms(claim, True)) if isinstance(term, c.Compare)]
    sides = [pair for test in tests for pair in [(test.left, test.right), (test.right, test.left)]]
    shifts: dict[c.Expr, c.Expr] = {}
    for own, other in sides * 2:  # the second pass moves what is compared with a value that has moved
        free = _can_move(own) and "context" not in reads(own) and own in model.terms
        anchor = other if reads(other) == CONTEXT else shifts.get(other)
        if free and anchor and (fixed := world.reduced(other)) in model.terms:
            mine, theirs = model.scalar(own), model.scalar(fixed)
            if is_number(mine) and is_number(theirs) and max(abs(mine), abs(theirs)) < 2**53:
                shifts.setdefault(own, c.Arith("+", anchor, c.Const(mine - theirs)))
            elif same(mine, theirs) and not is_gap(mine):
                shifts.setdefault(own, anchor)
    return shifts
