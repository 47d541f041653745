"""The simple tests from which conditions are built, each with a cost: how surprising it would be as a rule.

A clause says when to intervene. A cost of 1 takes the evidence of one corrected task.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from anneal.conditions import tree as c

SAID_NO = 0.4  # a check that did not pass: the commonest rule there is
NOT_CALLED = 0.45  # dearer, so that a check which always passed in good runs has to pass, and not just be made
PLAIN = 0.6  # a flag, a label, or a limit whose name fits
RELATION = 0.8  # two values compared; there are many such pairs
UNUSUAL = 1.3  # a shape, a sum, or a comparison that rules seldom make
ARBITRARY = 2.2  # a number chosen to fit the data, or a limit whose name does not fit
UNRELATED = 0.5  # on top, for an earlier call that shares none of its arguments with this one
NUDGE = 0.05  # settles a tie and nothing more

CONSENT = r"(?i)\b(yes|yeah|yep|confirm(ed)?|go ahead|proceed|approved?|ok(ay)?|sure|please do)\b"

_OPPOSITE = {"==": "!=", "<": ">=", ">": "<=", "in": "not in"}
_OPPOSITE |= {right: left for left, right in _OPPOSITE.items()}


class ClauseSpec(NamedTuple):
    expr: c.Expr
    cost: float
    natural: bool = False
    """It reads as a reason to refuse, even with no good call to compare with."""


@dataclass(frozen=True, slots=True)
class Clause:
    expr: c.Expr
    cost: float
    natural: bool
    true: int
    false: int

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
            return c.Compare(_OPPOSITE[op], left, right)
        case c.And(operands):
            return c.Or(tuple(map(opposite, operands)))
        case c.Over(c.Fold.ANY | c.Fold.ALL as fold, element):
            return replace(expr, fold=c.Fold.ALL if fold == c.Fold.ANY else c.Fold.ANY, element=opposite(element))
    return c.Not(expr)
