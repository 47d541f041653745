"""The search for one moment at which a claim is true."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.functions import function_named
from anneal.govern.solver.claims import Claim, Is, conditions, scoped, true_of
from anneal.govern.solver.decoder import Model
from anneal.govern.solver.encoder import Encoder
from anneal.govern.solver.smt import OutOfBudgetError, Z3Session, conjoin
from anneal.govern.solver.substitution import literal, reads, substitute
from anneal.govern.solver.symbols import PREAMBLE, Symbols
from anneal.model.graph import Graph
from anneal.model.rule import Rule
from anneal.model.situation import facts_of

Witness = dict[str, Any]
_WORTH_A_SAMPLE = 3  # finding a witness costs about as much as this many plain queries
_ATTEMPTS = 12  # each rules out one wrong guess about a term that is not modelled


class SolverAnswer(NamedTuple):
    possible: bool | None
    """False is a proof, True comes with a confirmed witness, and None is neither."""
    witness: Witness | None = None


class Solver:
    """Answers questions about the calls of one process. Not to be shared between threads."""

    def __init__(self, graph: Graph | None) -> None:
        self.graph = graph
        self.machine = graph.machine if graph else None
        self._asked: Counter[str] = Counter()
        self._samples: dict[str, Facts | None] = {}

    @cached_property
    def session(self) -> Z3Session:
        return Z3Session(PREAMBLE)

    def facts(self, witness: Witness) -> Facts:
        return facts_of(witness, self.machine)

    def sample(self, rule: Rule) -> Facts | None:
        """Facts that make the rule's condition true, once it has been asked about often enough to repay the search."""
        self._asked[rule.id] += 1
        if self._asked[rule.id] == _WORTH_A_SAMPLE:
            witness = self.find(Is(scoped(rule)), next(iter(rule.tools), None)).witness
            self._samples[rule.id] = None if witness is None else self.facts(witness)
        return self._samples.get(rule.id)

    @contextmanager
    def posed(self, claim: Claim, tool: str | None) -> Iterator[Encoder]:
        with self.session.scope():
            moment = Encoder(Symbols(self.session), self.graph, tool)
            self.session.require(moment.claim(claim))
            moment.symbols.describe_strings()
            yield moment

    def refutes(self, claim: Claim, tool: str | None) -> bool | None:
        """Whether the claim is false whatever the terms that are not modelled do; None if the budget ran out."""
        if isinstance(claim, bool):
            return not claim
        try:
            with self.posed(claim, tool):
                return not self.session.satisfiable()
        except OutOfBudgetError:
            return None

    def find(self, claim: Claim, tool: str | None, also: Callable[[Facts], bool] = lambda _: True) -> SolverAnswer:
        """Look for a call of `tool` at which the claim is true, and which passes `also`."""
        try:
            with self.posed(claim, tool) as moment:
                for _ in range(_ATTEMPTS):
                    if not self.session.satisfiable():
                        return SolverAnswer(False)
                    for name in ("args", "context") if tool else ("context",):
                        moment.term(c.Fact(name))  # so that the witness has what their schemas require
                    model = presentable_model(moment)
                    facts = self.facts(witness := model.situation())
                    if true_of(claim, facts) and also(facts):
                        return SolverAnswer(True, witness)
                    correct(model, facts, conditions(claim))
        except OutOfBudgetError:
            pass
        return SolverAnswer(None)


def open_terms(asked: Iterable[c.Expr]) -> list[c.Expr]:
    """The parts of these conditions that the solver does not model exactly, outermost first."""

    def is_open(part: c.Expr) -> bool:
        match part:
            case c.Apply(name):
                return function_named(name).theory.value is None
            case c.Arith("*", left, right):
                return not (isinstance(left, c.Const) or isinstance(right, c.Const))
            case c.Arith(op, _, right):
                return op not in "+-" and not isinstance(right, c.Const)
            case c.Compare("in" | "not in", _, source) | c.Over(source=source):
                return not isinstance(source, c.Items)
        return False

    parts = [part for condition in asked for part in c.walk(condition)]
    return [part for part in parts if is_open(part) and not any(name[0] == "$" for name in reads(part))]


def presentable_model(moment: Encoder, assuming: Sequence[str] = ()) -> Model:
    """A model of a satisfiable problem that is likely to make a witness, and a readable one."""
    moment.symbols.describe_strings()
    return granting(moment, [*moment.symbols.needs, *moment.symbols.likes], assuming)


def granting(moment: Encoder, terms: Sequence[str], assuming: Sequence[str] = ()) -> Model:
    """A model of a satisfiable problem; it grants the wishes in `terms`, and where they clash, the earlier."""
    session, wishes = moment.symbols.session, [moment.symbols.assumption(term) for term in dict.fromkeys(terms)]
    while not session.satisfiable([*assuming, *wishes]):
        culprits = set(session.culprits()).difference(assuming)
        if not culprits:
            raise OutOfBudgetError
        wishes.remove(next(wish for wish in reversed(wishes) if wish in culprits))
    return Model(moment)


def correct(model: Model, facts: Facts, asked: list[c.Expr]) -> None:
    """Learn from a model that the evaluator did not confirm, so that the next one is different."""
    moment, symbols = model.moment, model.moment.symbols
    for expr in moment.unmodelled:
        operands = {part: model.scalar(part) for part in c.parts(expr)}
        if any(isinstance(value, list | dict) for value in operands.values()):
            continue
        actual = evaluate(substitute(expr, {part: literal(value) for part, value in operands.items()}.get), facts)
        outcome = moment.term(expr).equals(symbols.constant(actual))
        if not (isinstance(expr, c.Apply) and function_named(expr.function).live_only):
            inputs = conjoin(moment.term(part).equals(symbols.constant(value)) for part, value in operands.items())
            symbols.session.require(f"(=> {inputs} {outcome})")
        # Perhaps the claim can be made true some other way, with this term as it turned out.
        symbols.needs.append(outcome)
    atoms = dict.fromkeys(part for expr in asked for part in c.walk(expr) if isinstance(part, c.Compare))
    as_before = [moment.term(a).equals(symbols.constant(model.scalar(a))) for a in atoms if a in model.terms]
    symbols.needs.append(f"(not {conjoin(as_before)})")
    symbols.describe_strings()
