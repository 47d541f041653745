"""The call that a rule substitutes or requires, written as expressions over the original call."""

from collections.abc import Mapping
from typing import NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.govern.solver.claims import Claim, Is, all_of, any_of, fires, scoped, untrue, with_conditions
from anneal.govern.solver.substitution import ABSENT, ARGS, UNKNOWABLE, given, literal, reads, with_args
from anneal.model.effects import EffectKind
from anneal.model.machine import Machine
from anneal.model.rule import Rule


class SymbolicCall(NamedTuple):
    tool: str | None
    args: Mapping[str, c.Expr] = {}
    others: c.Expr | None = None
    """The value of every argument not in `args`; None keeps those of the original call."""

    def read(self, expr: c.Expr) -> c.Expr:
        return with_args(expr, self.args, self.others) if self.args or self.others else expr

    def triggers(self, rule: Rule) -> Claim:
        """That the rule fires on this call. If the model fills in arguments, it must fire whatever they are."""
        claim = Is(scoped(rule)) if self.others == UNKNOWABLE else fires(rule)
        return with_conditions(claim, self.read)

    def then(self, rule: Rule, machine: Machine | None) -> "SymbolicCall":
        """The call that a `set_args`, a `replace` or a `require` makes of this one."""
        tool = rule.target or self.tool
        args = {name: _typed(machine, tool, name, self.read(value)) for name, value in rule.args}
        if rule.effect == EffectKind.SET_ARGS:
            return SymbolicCall(tool, {**self.args, **args}, self.others)
        return SymbolicCall(tool, args, ABSENT if rule.effect == EffectKind.REPLACE else UNKNOWABLE)


def _typed(machine: Machine | None, tool: str | None, name: str, value: c.Expr) -> c.Expr:
    if reads(value) or not (machine and tool):
        return value
    return literal(machine.typed(tool, {name: evaluate(value, Facts(classes=machine.classes))})[name])


def folded(claim: Claim, machine: Machine | None) -> Claim:
    """Constant-fold a claim, which decides a pattern match on a literal. `similar` is left unevaluated."""
    facts = Facts(classes=machine.classes if machine else {})
    return with_conditions(claim, lambda expr: expr if uses(expr, "similar") else given(expr, facts, set()))


def uses(expr: c.Expr, *functions: str) -> bool:
    return any(isinstance(part, c.Apply) and part.function in functions for part in c.walk(expr))


def computable(rule: Rule) -> Claim:
    """That every value of a rewrite is known. A rewrite with an unknown value blocks the call."""
    return all_of(*(Is(c.Compare("==", value, value)) for _, value in rule.args if reads(value)))


def alters(rule: Rule, tool: str | None) -> Claim:
    """That the rewrite changes the call. One that changes nothing does not count as a rewrite."""
    if rule.effect == EffectKind.REPLACE:
        return rule.target != tool or untrue(Is(c.Compare("==", ARGS, c.Object(rule.args))))
    return any_of(*(untrue(Is(c.Compare("==", c.at(ARGS, name), value))) for name, value in rule.args))


def unmet(call: SymbolicCall) -> Claim:
    """That no such call has succeeded yet."""
    assert call.tool is not None
    return untrue(Is(c.Past(c.Query.CALLED, call.tool, tuple(sorted(call.args.items(), key=lambda pair: pair[0])))))
