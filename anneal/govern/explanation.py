"""Why a patch did or did not match, term by term."""

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.english import Narrator
from anneal.conditions.evaluator import evaluate, holds
from anneal.conditions.facts import Facts
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.values import UNKNOWN, Truth, is_gap
from anneal.model.decision import applies, decide, scan
from anneal.model.effects import REWRITES, DecisionKind, EffectKind
from anneal.model.machine import Machine
from anneal.model.rule import Rule
from anneal.text import listed

MAX_WIDTH = 60
MAX_LISTED = 8


@dataclass(frozen=True)
class ExplainedTerm:
    text: str
    answer: str
    """`true`, `false` or `unknown`."""
    facts: dict[str, Any]
    """The value of each fact that the term reads."""
    missing: list[str]
    claim: str
    """The term in plain English."""
    shown: dict[str, str]
    """What it read, in brief, and inside its loops too."""


@dataclass(frozen=True)
class MatchExplanation:
    patch: str
    matched: bool
    answer: str
    terms: list[ExplainedTerm]
    needs: list[ExplainedTerm] = field(default_factory=list)
    """What a match asks of the run: a call that comes first, what is expected of it, or a fact for a new argument."""


def reasoning(rule: Rule, facts: Facts) -> MatchExplanation:
    answer = applies(rule, facts)
    matched = answer is True or (answer is UNKNOWN and rule.fires_if_unknown)
    narrator = Narrator(rule.trees, rule.names)
    terms = [_term(term, rule.names, facts, narrator) for term in rule.terms]
    return MatchExplanation(rule.id, matched, _word(answer), terms)


def reasons_for(
    rules: Sequence[Rule], matched: Sequence[str], moment: str, tool: str | None, facts: Facts, machine: Machine | None
) -> list[MatchExplanation]:
    """Explain each rule's part in one decision. `matched` has the ids that the decision itself names.

    The terms are worked out again, and a masked fact may now be unknown, so `matched` has the last word.
    """
    typed = machine.typed if machine else lambda _, args: args
    rewrites = [rule for rule in rules if rule.effect in REWRITES and rule.id in matched]
    rewritten = decide(scan(rewrites), moment, tool, facts, typed)
    found = []
    for rule in rules:
        seen, is_match = facts, rule.id in matched
        if rule.edits:
            why = _graph_reasoning(rule, facts, machine)
        else:
            met_as_sent = rule.covers(moment, tool) and reasoning(rule, facts).matched
            if is_match and not met_as_sent and rewritten.kind == DecisionKind.REWRITE and rewritten.tool:
                seen = replace(facts, args=typed(rewritten.tool, rewritten.args))
            why = reasoning(rule, seen)
        needs = _terms(list(_needs(rule, seen, machine)), rule.names, seen) if is_match else []
        found.append(replace(why, matched=is_match, needs=needs))
    return found


def _graph_reasoning(rule: Rule, facts: Facts, machine: Machine | None) -> MatchExplanation:
    """A graph patch has no condition of its own. Its terms are those of the judgments and edges that it touches."""
    nodes, texts = machine.nodes if machine else {}, []
    for edit in rule.edits:
        [(operation, detail)] = edit.items()
        if operation == "set_judgment":
            texts.append(detail.get("when") or nodes.get(detail["name"], {}).get("when"))
        elif operation in ("add_node", "add_edge"):
            texts.append(detail.get("when"))
    tests = [test for text in texts if text for test in _conjuncts(parse(text))]
    return MatchExplanation(rule.id, True, _word(True), _terms(tests, (), facts))


def _needs(rule: Rule, facts: Facts, machine: Machine | None) -> Iterator[c.Expr]:
    if rule.effect == EffectKind.REQUIRE and rule.target:
        known = {name: value for name, part in rule.args if not is_gap(value := evaluate(part, facts))}
        yield (made := _called(rule.target, machine.typed(rule.target, known) if machine else known))
        if rule.expect and holds(made, facts) is True:
            yield from _conjuncts(rule.expect)
    elif rule.effect in REWRITES:
        yield from (c.Apply("has", (part,)) for _, part in rule.args if is_gap(evaluate(part, facts)))
    for edit in rule.edits:
        if (node := edit.get("add_node")) and node["kind"] == "action":
            yield _called(node["tool"], node.get("args", {}))


def _called(tool: str, args: Mapping[str, Any]) -> c.Expr:
    return c.Past(c.Query.CALLED, tool, tuple((name, _literal(args[name])) for name in sorted(args)))


def _literal(value: Any) -> c.Expr:
    if isinstance(value, dict):
        return c.Object(tuple((key, _literal(part)) for key, part in value.items()))
    return c.Items(tuple(map(_literal, value))) if isinstance(value, list | tuple) else c.Const(value)


def _conjuncts(test: c.Expr) -> Sequence[c.Expr]:
    return test.operands if isinstance(test, c.And) else [test]


def _terms(tests: Sequence[c.Expr], names: c.Names, facts: Facts) -> list[ExplainedTerm]:
    narrator = Narrator(tests, names)
    return [_term(test, names, facts, narrator) for test in dict.fromkeys(tests)]


def _word(answer: Truth) -> str:
    return str(answer).lower() if isinstance(answer, bool) else "unknown"


def sources(expr: c.Expr) -> Iterator[c.Expr]:
    """The largest parts of `expr` that read a fact or the history, and depend on no loop variable."""
    root, _ = c.path_of(expr)
    if isinstance(root, c.Fact | c.Lookup) and not any(isinstance(part, c.Var) for part in c.walk(expr)):
        yield expr
    else:
        for part in c.parts(expr):
            yield from sources(part)


def named_text(expr: c.Expr, names: c.Names) -> str:
    """The text of `expr`, with a patch's names in place of what they stand for."""
    return spell(c.substituted(expr, {value: c.Var(name) for name, value in names if not isinstance(value, c.Const)}))


def _term(term: c.Expr, names: c.Names, facts: Facts, narrator: Narrator) -> ExplainedTerm:
    reader = _Reader(term, names, facts)
    reader.read(term, {})
    present = {name: value for name, value in reader.values.items() if not is_gap(value)}
    missing = [name for name in reader.values if name not in present]
    # What a loop read of its members says more than the list of them.
    shown = {name: _brief(value) for name, value in reader.values.items() if name not in reader.looped}
    shown |= {name: _each(list(values.values())) for name, values in reader.by_member.items()}
    text, answer = named_text(term, names), _word(holds(term, facts))
    return ExplainedTerm(text, answer, present, missing, narrator.claim(term), shown)


_Members = Mapping[str, tuple[Hashable, Any]]
"""For each loop variable, what identifies its present member, and that member."""


class _Reader:
    """Collects the values of a term's named parts, and of its largest parts that read a fact or the history."""

    def __init__(self, term: c.Expr, names: c.Names, facts: Facts) -> None:
        self._term, self._names, self._facts = term, names, facts
        self._named = {value for _, value in names if not isinstance(value, c.Const | c.Items | c.Object)}
        self.values: dict[str, Any] = {}
        self.by_member: dict[str, dict[Hashable, Any]] = {}
        self.looped: set[str] = set()

    def read(self, expr: c.Expr, members: _Members) -> None:
        is_source = isinstance(c.path_of(expr)[0], c.Fact | c.Lookup | c.Var)
        if expr != self._term and (is_source or expr in self._named):
            value, name = self._value(expr, members), named_text(expr, self._names)
            if used := tuple(place for var, (place, _) in members.items() if c.Var(var) in c.walk(expr)):
                self.by_member.setdefault(name, {})[used] = value
            else:
                self.values[name] = value
            if is_source or not (is_gap(value) or isinstance(value, bool)):
                return
        if isinstance(expr, c.Over):
            self._read_loop(expr, members)
        else:
            for part in c.parts(expr):
                self.read(part, members)

    def _read_loop(self, over: c.Over, members: _Members) -> None:
        self.read(over.source, members)
        source = self._value(over.source, members)
        items = list(source) if isinstance(source, list | tuple | dict) else []
        if items:
            lists = c.parts(over.source) if ", " in over.var else [over.source]
            self.looped.update(named_text(each, self._names) for each in lists)
        of_members = {name: dict(values) for name, values in self.by_member.items()}
        for index, item in enumerate(items or [UNKNOWN]):
            inner = {**members, over.var: ((over.source, index, repr(item)), item)}
            for part in c.parts(over)[1:]:
                self.read(part, inner)
        if not (items or is_gap(source)):  # an empty list has no member whose facts could be missing
            self.by_member = of_members

    def _value(self, expr: c.Expr, members: _Members) -> Any:
        return evaluate(expr, self._facts, {var: member for var, (_, member) in members.items()})


def _each(values: list[Any]) -> str:
    return _brief(values[0]) if len(values) == 1 else f"in turn {listed(map(_brief, values), limit=MAX_LISTED)}"


def _brief(value: Any) -> str:
    if is_gap(value):
        return "missing"
    if len(text := json.dumps(value, ensure_ascii=False, default=str)) <= MAX_WIDTH:
        return text
    if isinstance(value, dict):
        return f"an object with {listed(map(str, value), limit=MAX_LISTED)}"
    return f"a list of {len(value):,}" if isinstance(value, list | tuple) else f"{text[: MAX_WIDTH - 3]}..."
