"""A patch in plain English, for reviewers who do not read expressions."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.english import Group, Narrator, claim, inline, negatives
from anneal.conditions.nouns import spoken
from anneal.conditions.parser import parse
from anneal.model.effects import EffectKind
from anneal.model.rule import WHY, Rule
from anneal.text import listed

_OUTCOMES = {
    EffectKind.BLOCK: "it is refused",
    EffectKind.ESCALATE: "it is handed over",
    EffectKind.SKIP: "it is left out",
}


class Statement(NamedTuple):
    """A sentence, which may lead in a list of clauses."""

    text: str
    items: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.text} {'; '.join(self.items)}." if self.items else self.text


def statements(rule: Rule) -> list[Statement]:
    """What the rule does and when; then what its names mean, what a missing fact does, and what the agent is told."""
    narrator = Narrator(rule.trees, rule.names)
    found = [_conditional(_action(rule, narrator), rule.when, narrator)]
    if rule.expect:
        found.append(_conditional("Then refuse it", c.Not(rule.expect), narrator, unless=True))
    if definitions := narrator.definitions():
        found.append(
            Statement(f"Here {listed(definitions)}.")
            if len(definitions) < 3
            else Statement("Here:", tuple(definitions))
        )
    if _can_be_unknown(rule.when) and (rule.effect != EffectKind.HINT or rule.fires_if_unknown):
        outcome = _OUTCOMES.get(rule.effect, "this rule applies") if rule.fires_if_unknown else "this rule does nothing"
        found.append(Statement(f"If a fact is missing, {outcome}."))
    if rule.effect in _OUTCOMES and rule.text.strip() != WHY:
        found.append(Statement(f"The agent is told: {_quoted(rule.text.replace(WHY, '[why]'))}"))
    return found


def sentence(rule: Rule) -> str:
    """The statements on one line."""
    return " ".join(map(str, statements(rule)))


def _quoted(text: str) -> str:
    return f'"{" ".join(text.split())}"'


def _can_be_unknown(expr: c.Expr) -> bool:
    is_sure = isinstance(expr, c.Past) and expr.question in (c.Query.CALLED, c.Query.COUNT, c.Query.RESULTS)
    return (isinstance(expr, c.Fact | c.Lookup) and not is_sure) or any(map(_can_be_unknown, c.parts(expr)))


def _conditional(action: str, when: c.Expr, narrator: Narrator, unless: bool = False) -> Statement:
    """With "if" or "unless", whichever needs fewer negatives."""
    if when == c.TRUE:
        return Statement(f"{action}.")
    terms = when.operands if isinstance(when, c.And) else ()
    plain, exceptions = [term for term in terms if not negatives(term)], [term for term in terms if negatives(term)]
    if 0 < len(plain) < 3 and exceptions and not any(negatives(term, denied=True) for term in exceptions):
        action, when = f"{action} if {narrator.claim(reduce(c.both, plain))},", reduce(c.both, exceptions)
    unless = unless or negatives(when, denied=True) < negatives(when)
    lead, clause = f"{action} {'unless' if unless else 'if'}", narrator.clause(when, denied=unless)
    if not isinstance(clause, Group) or _is_short(clause):
        return Statement(f"{lead} {inline(clause)}.")
    return Statement(
        f"{lead} {'all' if clause.needs_all else 'any'} of these hold:", tuple(map(inline, clause.clauses))
    )


def _is_short(group: Group) -> bool:
    return len(group.clauses) < 3 and all(isinstance(part, str) and ", " not in part for part in group.clauses)


def _action(rule: Rule, narrator: Narrator) -> str:
    calls = listed((f"`{tool}`" for tool in rule.tools), "or") or "any call"
    subject = {"tool": calls, "reply": "a reply", "finish": "the agent's finish"}[rule.moment]
    subject += f" in the state {rule.state}" if rule.state else ""
    target = f"`{rule.target}`{narrator.arguments(rule.args)}"
    match rule.effect:
        case EffectKind.SET_ARGS:
            changes = listed(f"the {spoken(name)} to {narrator.phrase(value)}" for name, value in rule.args)
            return f"In {subject}, set {changes}"
        case EffectKind.REPLACE:
            return f"In place of {subject}, call {target}"
        case EffectKind.REQUIRE:
            return f"Before {subject}, have the agent call {target}"
        case EffectKind.SKIP:
            return f"Leave out {subject}"
        case EffectKind.ESCALATE:
            return f"Hand {subject} over to a person"
        case EffectKind.HINT:
            return f"Before {subject}, remind the agent {_quoted(rule.text.rstrip('.'))}"
        case EffectKind.BLOCK if rule.moment == "finish":
            return f"Do not let the agent finish{f' in the state {rule.state}' if rule.state else ''}"
        case EffectKind.BLOCK:
            return f"Refuse {subject}"
        case EffectKind.EDIT_GRAPH:
            return f"Change the process: {'; '.join(map(_edit, rule.edits))}"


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
