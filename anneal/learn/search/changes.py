"""The ways to get from a wrong call to the right one, without writing down anything personal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.printer import spell
from anneal.conditions.values import MISSING, is_gap, is_number, same
from anneal.learn.evidence.moments import Case, Moment
from anneal.learn.priors import names
from anneal.learn.terms.grammar import Grammar
from anneal.learn.terms.term import ARGS, Term, with_plain_names
from anneal.learn.terms.values import sources
from anneal.model.rule import value_tree
from anneal.model.trajectory import Attempt

MOST_SOURCES = 8  # places that a value may have come from, tried for each argument


@dataclass(slots=True)
class Rewrite:
    """A change to a call, and the sign in the call's own arguments that it is needed."""

    do: dict[str, Any]
    trigger: tuple[c.Expr, ...]
    sources: Sequence[Term]
    cases: list[Case] = field(default_factory=list)
    is_sweeping: bool = False
    """It sets a label in place of any other, and not only the one that was corrected."""

    @property
    def derived(self) -> bool:
        """Whether the new values come from the run, so that the change may be right wherever the trigger holds."""
        return bool(self.trigger or "set_args" in self.do) and not any(
            isinstance(each.expr, c.Const) for each in self.sources
        )

    def widened(self) -> "Rewrite | None":
        """The same change from any other value, if it is a change from one label to another."""
        match self.trigger:
            case [c.Compare("==", c.Get(_, c.Const(name)) as own, _)]:
                trigger = c.Compare("!=", own, c.Const(self.do["set_args"][name]))
                return replace(self, trigger=(trigger,), cases=[], is_sweeping=True)
        return None


def achieves(do: Mapping[str, Any], moment: Moment, instead: Attempt) -> bool:
    tool, given = (
        (do["replace"]["tool"], do["replace"].get("args", {})) if "replace" in do else (moment.tool, do["set_args"])
    )
    values = {name: evaluate(value_tree(value), moment.facts) for name, value in given.items()}
    shown = instead.args if isinstance(instead.args, dict) else {}
    return tool == instead.tool and all(
        not is_gap(value) and same(value, shown.get(name, MISSING)) for name, value in values.items()
    )


def fixes(case: Case, moment: Moment, grammar: Grammar, *, every_trigger: bool = False) -> Iterator[Rewrite]:
    """With `every_trigger`, a change is also tried from any value, and as a cap or a floor."""
    right, wrong = case.instead, moment.args
    if right is None or not isinstance(right.args, dict):
        return
    if right.tool != moment.tool or wrong.keys() - right.args.keys():
        yield from _replacements(moment, right.tool, right.args, grammar)
        return
    changed = [name for name in sorted(right.args) if not same(wrong.get(name, MISSING), right.args[name])]
    options = {name: sources(name, right.args[name], moment, grammar) for name in changed}
    if not case.trusted:
        # A number from another run's call says what that customer wanted, not what the rule is.
        options = {
            name: [each for each in found if not (_is_figure(each.expr) or each.parts)]
            for name, found in options.items()
        }
    options = {name: [*found[:-1][:MOST_SOURCES], found[-1]] for name, found in options.items() if found}
    if case.source == "tool_error" and len(options) < len(changed):
        return
    for choice in range(max(map(len, options.values()), default=0)):
        values = {name: found[min(choice, len(found) - 1)] for name, found in options.items()}
        name, source = next(iter(values.items()))
        do = {"set_args": {name: _written(each.expr) for name, each in values.items()}}
        triggers = _triggers(name, wrong.get(name, MISSING), right.args[name], source)
        for trigger in triggers if every_trigger else triggers[:1]:
            yield (fix := Rewrite(do, trigger, list(values.values())))
            if every_trigger and (wider := fix.widened()):
                yield wider


def _is_figure(value: c.Expr) -> bool:
    return isinstance(value, c.Const) and is_number(value.value)


def _replacements(moment: Moment, tool: str, args: dict[str, Any], grammar: Grammar) -> Iterator[Rewrite]:
    found = {name: sources(name, value, moment, grammar) for name, value in sorted(args.items())}
    if all(found.values()):
        removed = [c.Apply("has", (c.at(ARGS, name),)) for name in sorted(moment.args.keys() - args.keys())]
        trigger = (*removed, *_exactly(sorted(moment.args))) if tool == moment.tool else ()
        values = {name: _written(options[0].expr) for name, options in found.items()}
        yield Rewrite({"replace": {"tool": tool, "args": values}}, trigger, [options[0] for options in found.values()])


def _exactly(arguments: Sequence[str]) -> tuple[c.Expr, ...]:
    """That a call has these arguments and no others. A `replace` lists what it sends, and would lose the rest."""
    listed = c.Compare("in", c.Var("name"), c.Items(tuple(map(c.Const, arguments))))
    return c.Compare("==", c.Apply("len", (ARGS,)), c.Const(len(arguments))), c.Over(c.Fold.ALL, listed, "name", ARGS)


def _triggers(name: str, old: Any, value: Any, source: Term) -> list[tuple[c.Expr, ...]]:
    """The likeliest first."""
    own, new = c.at(ARGS, name), source.expr
    if old is MISSING:
        return [(c.Not(c.Apply("has", (own,))),)]
    match new:
        case c.Arith("+", c.Const(str(before)), _) | c.Arith("+", c.Arith("+", c.Const(str(before)), _), _):
            return [(c.Not(c.Apply("startswith", (own, c.Const(before)))),)]
        case c.Arith("+", _, c.Const(str(after))):
            return [(c.Not(c.Apply("endswith", (own, c.Const(after)))),)]
        case c.Items():
            return [(c.Apply("startswith", (own, c.Const(""))),)]  # true of any text, and of no list
        case c.Arith() if own in c.walk(new):
            return [()]
        case c.Const() if isinstance(old, bool) or names.is_label(old):
            return [(c.Compare("==", own, c.Const(old)),)]
    if not (is_number(old) and is_number(value)):
        return [(c.Compare("!=", own, new),)]
    is_bound = isinstance(new, c.Const) or not source.says.isdisjoint(("most", "least"))
    ops = ["!=", ">" if old > value else "<"]
    return [(c.Compare(op, own, new),) for op in (ops[::-1] if is_bound else ops)]


def _written(value: c.Expr) -> Any:
    return value.value if isinstance(value, c.Const) else {"expr": spell(with_plain_names(value))}
