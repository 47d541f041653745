"""A patch as one plain English sentence, for reviewers who do not read expressions."""

from collections.abc import Iterable, Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.model.rule import GUARDS, Rule

_FACTS = {
    "args": "the arguments",
    "context": "the context",
    "state": "the state",
    "user_text": "the user's message",
    "reply": "the reply",
    "now": "now",
}
_RELATIONS = {
    "==": ("is", "is not"),
    "!=": ("is not", "is"),
    "<": ("is less than", "is at least"),
    "<=": ("is at most", "is more than"),
    ">": ("is more than", "is at most"),
    ">=": ("is at least", "is less than"),
    "in": ("is among", "is not among"),
    "not in": ("is not among", "is among"),
}
_TESTS = {
    "has": ("{} is present", "{} is missing"),
    "matches": ("{} matches the pattern {}", "{} does not match the pattern {}"),
    "is_a": ("{} is a kind of {}", "{} is not a kind of {}"),
    "similar": ("{} is similar to {}", "{} is not similar to {}"),
    "runs": ("{} runs {}", "{} does not run {}"),
    "writes": ("{} writes to {}", "{} does not write to {}"),
    "glob": ("{} has a path like {}", "{} has no path like {}"),
}
_MEASURES = {
    "len": "the length of {}",
    "abs": "the size of {}",
    "values": "the values of {}",
    "days_between": "the number of days from {} to {}",
}
_ARITHMETIC = {"+": "plus", "-": "minus", "*": "times", "/": "divided by", "//": "whole-divided by", "%": "modulo"}


def sentence(rule: Rule) -> str:
    if rule.effect == "edit_graph":
        return f"Change the process: {'; '.join(map(_edit, rule.edits))}."
    text = _occasion(rule)
    if rule.when != c.TRUE:
        text += f", if {claim(rule.when)}"
        if rule.fires_if_unknown:
            text += " (or that cannot be told)"
        elif rule.effect in GUARDS:
            text += " (and that is known for sure)"
    return f"{text}, {_action(rule)}."


def _occasion(rule: Rule) -> str:
    state = f" in the state {rule.state}" if rule.state else ""
    if rule.moment != "tool":
        return f"When the agent {'replies' if rule.moment == 'reply' else 'wants to finish'}{state}"
    return f"When the agent calls {listed(rule.tools, 'or')}{state}" if rule.tools else f"When the agent is{state}"


def _action(rule: Rule) -> str:
    said = f'"{" ".join(rule.text.split()).rstrip(".")}"'
    match rule.effect:
        case "set_args":
            return "set " + listed(f"{name} to {_thing(value)}" for name, value in rule.args)
        case "replace":
            return f"call {_call(rule.target, rule.args)} instead"
        case "require":
            proviso = f", and refuse unless {claim(rule.expect)}" if rule.expect else ""
            return f"have it call {_call(rule.target, rule.args)} first{proviso}"
        case "skip":
            return f"leave the call out and go on, saying {said}"
        case "escalate":
            return f"hand over to a person, saying {said}"
        case "hint":
            return f"remind it {said}"
    refusal = {"tool": "refuse the call", "reply": "have the reply rewritten", "finish": "send it back to work"}
    return f"{refusal[rule.moment]}, saying {said}"


def claim(expr: c.Expr, denied: bool = False) -> str:
    """A condition as a clause. Negations are pushed inwards, which three-valued logic allows."""
    match expr:
        case c.Not(operand):
            return claim(operand, not denied)
        case c.And(operands) | c.Or(operands):
            clauses = [f"({claim(p, denied)})" if _is_compound(p) else claim(p, denied) for p in operands]
            return (" and " if isinstance(expr, c.And) != denied else " or ").join(clauses)
        case c.Compare(op, left, right):
            return f"{_thing(left)} {_RELATIONS[op][denied]} {_thing(right)}"
        case c.Past("called", tool, where):
            return f"{_call(tool, where)} has {'not ' * denied}been called"
        case c.Apply(function, operands) if function in _TESTS:
            return _TESTS[function][denied].format(*map(_thing, operands))
        case c.Over("any" | "all", element):
            return (
                f"for {'some' if (expr.fold == 'any') != denied else 'every'} {_range(expr)}, {claim(element, denied)}"
            )
    return f"{_thing(expr)} is {'false' if denied else 'true'}"


def _is_compound(expr: c.Expr) -> bool:
    return _is_compound(expr.operand) if isinstance(expr, c.Not) else isinstance(expr, c.And | c.Or | c.Over)


def _thing(expr: c.Expr) -> str:
    match expr:
        case c.Const(None | bool() as value):
            return "empty" if value is None else str(value).lower()
        case c.Const() | c.Var() | c.Object():
            return c.spell(expr)
        case c.Fact(name):
            return _FACTS[name]
        case c.Items(items):
            return f"[{', '.join(map(_thing, items))}]"
        case c.Get():
            return _field(expr)
        case c.Arith(op, left, right):
            sides = [f"({_thing(side)})" if isinstance(side, c.Arith) else _thing(side) for side in (left, right)]
            return f" {_ARITHMETIC[op]} ".join(sides)
        case c.Past("result", tool, where):
            return f"the result of {_call(tool, where)}"
        case c.Past("count", tool, where):
            return f"the number of earlier calls of {_call(tool, where)}"
        case c.Apply(function, operands) if function in _MEASURES:
            return _MEASURES[function].format(*map(_thing, operands))
        case c.Over("sum", element):
            return f"the sum of {_thing(element)} over each {_range(expr)}"
    return f"whether {claim(expr)}"


def _field(expr: c.Get) -> str:
    root, keys = c.path_of(expr)
    path = "".join(f".{key.value}" if isinstance(key, c.Const) else f"[{_thing(key)}]" for key in keys).lstrip(".")
    if root == c.Fact("args"):
        return f"the call's {path}"
    return f"{_thing(root)}'s {path}" if isinstance(root, c.Fact | c.Var) else f"the {path} in {_thing(root)}"


def _range(over: c.Over) -> str:
    return f"{over.var} in {_thing(over.source)}" + (f" where {claim(over.keep)}" if over.keep else "")


def _call(tool: str | None, args: Iterable[tuple[str, c.Expr]]) -> str:
    pairs = [f"the same {k}" if value == c.at(c.Fact("args"), k) else f"{k} = {_thing(value)}" for k, value in args]
    return f"{tool} (with {listed(pairs)})" if pairs else str(tool)


def _edit(edit: Mapping[str, Any]) -> str:
    [(operation, detail)] = edit.items()
    if operation == "remove_node":
        return f"remove the step {detail}"
    when = claim(parse(detail["when"])) if "when" in detail else ""
    if operation in ("add_edge", "remove_edge"):
        verb = "allow" if operation == "add_edge" else "no longer allow"
        return f"{verb} going from {detail['from']} to {detail['to']}" + (f" if {when}" if when else "")
    traits = [f"calls {detail['tool']}"] if "tool" in detail else []
    traits += [f"asks whether {when}"] if when else []
    traits += [f"goes to {detail[k]} if {word}" for k, word in (("then", "so"), ("else", "not")) if k in detail]
    if operation == "set_judgment":
        return f"the judgment {detail['name']} now {listed(traits)}"
    return f"add the {detail['kind']} {detail['name']}" + (f", which {listed(traits)}" if traits else "")


def listed(items: Iterable[str], joint: str = "and") -> str:
    *most, last = [*items] or [""]
    return f"{', '.join(most)} {joint} {last}" if most else last
