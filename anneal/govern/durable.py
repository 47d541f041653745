"""Patches as rulesets for the durable-rules engine, where it would match just what the reference evaluator does.

That engine compares across types (`"9" > 100`), and has neither `not` nor a third truth value. So each fact reaches
it beside its type, and a condition is written out as the cases in which it matches.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.values import MISSING, UNKNOWN, Truth, compare, get, has, is_number, truth
from anneal.govern.explanation import named_text
from anneal.model.effects import EffectKind
from anneal.model.rule import Rule

Test = dict[str, Any]
Cases = list[list[Test]]
"""Disjunctive normal form: a case matches if all its tests pass, and any one case is enough."""

MAX_CASES = MAX_TESTS = 32  # the engine fails on an event that matches many more rules than this at once
EXACT = 2**53  # the engine compares an integer with a fraction as two doubles
ASSUMES = [
    "A number that a patch reads is 0, or between 0.0001 and 2**53 in size.",
    "A text that a patch reads is under 65,536 bytes as JSON.",
    "Arguments are given as the graph types them: 5, not '5', where it asks for a number.",
]
_SAMPLES: dict[str, Any] = {"unknown": UNKNOWN, "missing": MISSING, "null": None, "true": True, "false": False}
_SAMPLES |= {"number": 0, "text": "", "other": []}
_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_OPERATORS = {"!=": "$neq", "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}


class InexpressibleError(Exception):
    """A rule cannot be written for the engine. The message is the reason shown to the user."""


def export(rules: Iterable[Rule]) -> dict[str, Any]:
    """Each patch gets a ruleset of its own, since an event is used up by the first rule that it fires."""
    found: dict[str, Any] = {"assumes": ASSUMES, "rulesets": {}, "facts": {}, "left_out": {}}
    for rule in rules:
        writer = _Translator(rule.names)
        try:
            cases = writer.matching(rule)
        except InexpressibleError as reason:
            found["left_out"][rule.id] = str(reason)
            continue
        found["facts"][rule.id] = writer.paths
        found["rulesets"][rule.id] = {
            f"case{number}": {"all": [{"m": {"$and": tests}}], "run": rule.id} for number, tests in enumerate(cases)
        }
    return found


def event(paths: Iterable[Iterable[str | int]], moment: str, tool: str | None, facts: Mapping[str, Any]) -> Test:
    """What to post to a patch's ruleset. `paths` is its entry in `facts`; `facts` has `args`, `context` and so on."""
    fields: Test = {"moment": moment, "tool": tool or ""}
    for number, path in enumerate(paths):
        value: Any = dict(facts)
        for key in path:
            value = get(value, key)
        kind = "number" if is_number(value) else "text" if isinstance(value, str) else "other"
        if kind == "other":
            kind = next((name for name, sample in _SAMPLES.items() if value is sample), kind)
        fields[f"type{number}"] = kind
        fields[f"number{number}"] = value if kind == "number" else 0
        fields[f"text{number}"] = value if kind == "text" else ""
    return fields


@dataclass(frozen=True)
class _Translator:
    names: c.Names
    paths: list[list[Any]] = field(default_factory=list)

    def matching(self, rule: Rule) -> Cases:
        if rule.effect == EffectKind.EDIT_GRAPH:
            raise InexpressibleError("it edits the graph, which the engine does not have")
        if rule.effect == EffectKind.REQUIRE:
            raise InexpressibleError("whether a requirement is met depends on the run's earlier calls")
        scope: Cases = [[{"tool": tool}] for tool in rule.tools] or [[]]
        wanted: set[Truth] = {True, UNKNOWN} if rule.fires_if_unknown else {True}
        cases = _all([[[{"moment": rule.moment}]], scope, self.cases(c.And(tuple(rule.terms)), wanted)])
        if not cases:
            raise InexpressibleError("it can never match")
        return cases

    def cases(self, expr: c.Expr, wanted: set[Truth]) -> Cases:
        """Where the value of `expr` is in `wanted`, which is True or False, with or without UNKNOWN."""
        match expr:
            case c.Const(value):
                return [[]] if truth(value) in wanted else []
            case c.Not(operand):
                return self.cases(operand, wanted ^ {True, False})
            case c.And(operands) | c.Or(operands):
                each = [self.cases(operand, wanted) for operand in operands]
                if isinstance(expr, c.And) == (True in wanted):  # a true `and`, or a false `or`, needs every operand
                    return _all(each)
                return [case for cases in each for case in cases]
            case c.Apply("has", (fact,)):
                return _typed(self.slot(fact), [kind for kind, sample in _SAMPLES.items() if has(sample) in wanted])
            case c.Compare("in" | "not in" as op, fact, c.Items(items)) if items:
                member = c.Or(tuple(c.Compare("==", fact, item) for item in items))
                if all(isinstance(item, c.Const) for item in items):
                    return self.cases(member if op == "in" else c.Not(member), wanted)
            case c.Compare(op, fact, c.Const(value)) if op in _MIRRORED:
                return self.compared(self.slot(fact), op, value, wanted)
            case c.Compare(op, c.Const(value), fact) if op in _MIRRORED:
                return self.compared(self.slot(fact), _MIRRORED[op], value, wanted)
            case c.Fact() | c.Get():
                return _typed(self.slot(expr), [kind for kind, sample in _SAMPLES.items() if truth(sample) in wanted])
        raise _inexpressible(expr, self.names)

    def compared(self, slot: int, op: str, value: Any, wanted: set[Truth]) -> Cases:
        own = "number" if is_number(value) else "text" if isinstance(value, str) else None
        if own == "text" and op not in ("==", "!="):
            raise InexpressibleError("the engine orders texts by their JSON spelling")
        if own == "number" and (abs(value) > EXACT or "e" in repr(value)):
            raise InexpressibleError(f"the engine cannot read {value} exactly")
        # Against a constant of another type, the type alone settles the answer.
        cases = _typed(slot, [k for k, sample in _SAMPLES.items() if k != own and compare(op, sample, value) in wanted])
        if own:
            op, test = op if True in wanted else _OPPOSITE[op], {f"{own}{slot}": value}
            cases.append([{f"type{slot}": own}, test if op == "==" else {_OPERATORS[op]: test}])
        return cases

    def slot(self, expr: c.Expr) -> int:
        root, keys = c.path_of(expr)
        names = [key.value for key in keys if isinstance(key, c.Const) and type(key.value) in (str, int)]
        if not isinstance(root, c.Fact) or len(names) < len(keys):
            raise _inexpressible(expr, self.names)
        if (path := [root.name, *names]) not in self.paths:
            self.paths.append(path)
        if len(self.paths) > MAX_TESTS:
            raise InexpressibleError("it reads more facts than fit in one of the engine's events")
        return self.paths.index(path)


def _typed(slot: int, kinds: list[str]) -> Cases:
    """The fact has one of these types. Several are written as "none of the others", which is a single case."""
    if len(kinds) <= 1:
        return [[{f"type{slot}": kind}] for kind in kinds]
    return [[{"$neq": {f"type{slot}": kind}} for kind in _SAMPLES if kind not in kinds]]


def _all(parts: Iterable[Cases]) -> Cases:
    product: Cases = [[]]
    for part in parts:
        product = [left + [test for test in right if test not in left] for left in product for right in part]
        if len(product) > MAX_CASES or any(len(tests) > MAX_TESTS for tests in product):
            raise InexpressibleError("written out in cases, its condition is too large for the engine")
    return product


def _inexpressible(expr: c.Expr, names: c.Names) -> InexpressibleError:
    text = named_text(expr, names)
    if any(isinstance(part, c.Lookup) for part in c.walk(expr)):
        return InexpressibleError(f"{text} reads the run's earlier calls")
    return InexpressibleError(f"{text} is more than a comparison of one fact with a constant")
