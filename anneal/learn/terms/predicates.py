"""The simple tests from which conditions are built. Each says when to intervene."""

from dataclasses import dataclass, replace
from enum import StrEnum

from anneal.conditions import tree as c
from anneal.conditions.english import OPPOSITES
from anneal.learn.priors.note import Figure
from anneal.learn.terms.term import Loop, Term

CONSENT = r"(?i)\b(yes|yeah|yep|confirm(ed)?|go ahead|proceed|approved?|ok(ay)?|sure|please do)\b"


class Form(StrEnum):
    NOT_CALLED = "not called"
    CALLED = "called"
    FLAG = "flag"
    PRESENCE = "presence"
    LABEL = "label"
    CLASS = "class"
    AFFIX = "affix"
    PHRASE = "phrase"
    THRESHOLD = "threshold"
    ORDER = "order"
    """Of two dates."""
    LIMIT = "limit"
    """One number against another."""
    EQUALITY = "equality"
    MEMBERSHIP = "membership"
    CONSENT = "consent"


@dataclass(frozen=True, slots=True, eq=False)
class Predicate:
    body: c.Expr
    form: Form
    terms: tuple[Term, ...]
    op: str = ""
    """How the first term is tested: a comparison, or for the other forms `==` if it is to be so and `!=` if not."""
    values: tuple[str, ...] = ()
    """The texts that it holds as constants."""
    figure: Figure | None = None
    """The number from a note that it rests on."""
    is_declared: bool = False
    """Its constant comes from a written graph."""
    loop: Loop | None = None
    fold: c.Fold = c.Fold.ANY

    @property
    def expr(self) -> c.Expr:
        return self.loop.over(self.fold, self.body) if self.loop else self.body

    @property
    def leaves(self) -> list[Term]:
        return [leaf for term in self.terms for leaf in term.leaves]


@dataclass(frozen=True, slots=True)
class Clause:
    """A predicate with its cost, and the calls of one tool at which it is true and false."""

    expr: c.Expr
    cost: float
    natural: bool
    """It reads as a reason to refuse, even with no good call to compare with."""
    true: int
    false: int
    form: Form | None = None

    @property
    def procedural(self) -> bool:
        return is_procedural(self.expr)


def is_procedural(expr: c.Expr) -> bool:
    """Whether a clause only says that a call was left out, or answered no."""
    match expr:
        case c.Not(c.Past()) | c.Compare("!=", c.Past(), c.Const(True)):
            return True
    return False


def opposite(expr: c.Expr) -> c.Expr:
    """The negation, as a person would write it."""
    match expr:
        case c.Not(operand):
            return operand
        case c.Compare(op, left, right):
            return c.Compare(OPPOSITES[op], left, right)
        case c.And(operands):
            return c.Or(tuple(map(opposite, operands)))
        case c.Over(c.Fold.ANY | c.Fold.ALL as fold, element):
            return replace(expr, fold=c.Fold.ALL if fold == c.Fold.ANY else c.Fold.ANY, element=opposite(element))
    return c.Not(expr)
