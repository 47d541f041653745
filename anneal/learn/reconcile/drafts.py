"""From chosen rules to patches that a person can read and a model can act on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.learn.evidence.collection import complaint
from anneal.learn.evidence.moments import Case
from anneal.learn.lessons import Proposal
from anneal.learn.priors.names import slug
from anneal.learn.search.conjunctions import MOST_ALTERNATIVES, all_of
from anneal.learn.search.cover import Candidate
from anneal.learn.search.guards import prerequisite_of
from anneal.learn.search.scores import only_asks_for_a_call
from anneal.learn.terms.clauses import CONSENT, opposite
from anneal.learn.terms.paths import look_ups_of
from anneal.model.patch import Patch

LONGEST_ID = 64  # fits a column of a terminal
SOURCES = ("correction", "tool_error", "contrast")

_PHRASES = {
    "==": "is",
    "!=": "is not",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "in": "is in",
    "not in": "is not in",
}


@dataclass(frozen=True, slots=True)
class PatchDraft:
    proposal: Proposal
    cases: Sequence[Case]


def drafts_of(chosen: Sequence[Candidate]) -> list[PatchDraft]:
    """One patch for each idea, over all the tools that it was chosen for."""
    ideas: dict[object, list[Candidate]] = {}
    for candidate in chosen:
        ideas.setdefault(candidate.idea, []).append(candidate)
    return [_draft(group) for group in ideas.values()]


def _draft(group: Sequence[Candidate]) -> PatchDraft:
    first, tools = group[0], sorted({each.tool for each in group})
    cases = list(dict.fromkeys(case for each in group for case in each.credit))
    patch = first.suggestion or Patch.of(
        {"scope": {"tool": tools if len(tools) > 1 else tools[0]}, **_body(first, tools, cases)}
    )
    seen = {case.source for case in cases}
    source = "model" if first.suggestion else next((each for each in SOURCES if each in seen), "correction")
    alternatives = [spell(all_of(each)) for each in _alternatives(group)] if patch.when else []
    proposal = Proposal(
        patch,
        source,
        sorted({case.correction for case in cases if case.correction}),
        sorted({case.episode for case in cases if case.episode}),
        alternatives[:MOST_ALTERNATIVES],
    )
    return PatchDraft(proposal, cases)


def _alternatives(group: Sequence[Candidate]) -> list[tuple[c.Expr, ...]]:
    """The other conditions that fit on every tool, each once, whatever the order of its clauses."""
    first = group[0]
    shared = set.intersection(*({frozenset(other) for other in each.alternatives} for each in group))
    distinct = {frozenset(each): each for each in first.alternatives}
    others = [each for parts, each in distinct.items() if parts in shared and parts != set(first.clauses)]
    if prerequisite := prerequisite_of(first):
        rules = [replace(first, clauses=each) for each in others if len(each) > 1 and prerequisite[1] in each]
        return [_occasion(each, *prerequisite) for each in rules]
    return others


def _occasion(rule: Candidate, past: c.Past, test: c.Expr) -> tuple[c.Expr, ...]:
    """When a prerequisite applies. A `require` acts even if its arguments are unknown, unlike a lenient rule."""
    rest = tuple(clause for clause in rule.clauses if clause != test)
    if rule.fires_if_unknown or not rest:
        return rest
    return (*rest, *(c.Apply("has", (value,)) for _, value in past.where))


def _body(rule: Candidate, tools: Sequence[str], cases: Sequence[Case]) -> dict[str, Any]:
    subject = tools[0] if len(tools) == 1 else ""
    when = all_of(rule.clauses)
    if rule.rewrite:
        name, description = _rewriting(rule.rewrite, subject)
        description += f" when {phrase(when)}." if rule.clauses else "."
        body = {"id": _id(name), "description": description, "if_unknown": "skip", "do": rule.rewrite}
        return body | ({"when": spell(when)} if rule.clauses else {})
    refusal = _refusal(cases)
    if prerequisite := prerequisite_of(rule):
        return _requiring(rule, *prerequisite, subject, refusal)
    return {
        "id": _id(slug(subject, "blocked", "on", *_topic(when)[:3])),
        "description": f"Stops {', '.join(tools)} when {phrase(when)}.",
        "when": spell(when),
        "if_unknown": "fire" if rule.fires_if_unknown else "skip",
        "do": {"block": f"This call is not allowed when {phrase(when)}.{refusal} {_advice(rule)}"},
    }


def _requiring(rule: Candidate, past: c.Past, test: c.Expr, subject: str, refusal: str) -> dict[str, Any]:
    call: dict[str, Any] = {"tool": past.tool, "args": {key: {"expr": spell(value)} for key, value in past.where}}
    occasion, name = _occasion(rule, past, test), slug(subject, "needs", past.tool)
    description = f"Call {_call(past)} first" + (f" when {phrase(all_of(occasion))}." if occasion else ".")
    if not only_asks_for_a_call([test]):
        call["expect"] = spell(opposite(test))
        description += f" Go on only if {phrase(opposite(test))}; otherwise tell the user why you cannot."
        name = slug(name, *_topic(test, past)[:1])
    return {
        "id": _id(name),
        "description": description + refusal,
        **({"when": spell(all_of(occasion))} if occasion else {}),
        "if_unknown": "fire" if rule.fires_if_unknown or not occasion else "skip",
        "do": {"require": call},
    }


def _rewriting(do: Mapping[str, Any], subject: str) -> tuple[str, str]:
    if "replace" in do:
        tool, args = do["replace"]["tool"], do["replace"]["args"]
        if tool == subject:
            return slug(subject, "fix-arguments"), f"Send only the arguments {', '.join(args)}"
        given = f"only {', '.join(args)}" if args else "no arguments"
        return slug(tool, "instead", "of" * bool(subject), subject), f"Call {tool} (with {given}) instead"
    values = {
        key: value["expr"] if isinstance(value, dict) else spell(c.Const(value))
        for key, value in do["set_args"].items()
    }
    key, value = next(iter(do["set_args"].items()))
    name = slug(subject, "set", key, "" if isinstance(value, dict) else str(value))
    return name, "Set " + " and ".join(f"{key} to {value}" for key, value in values.items())


def _advice(rule: Candidate) -> str:
    if any(part == c.Const(CONSENT) for clause in rule.clauses for part in c.walk(clause)):
        return "Tell the user what you are about to do, and wait for a yes."
    pasts = [past for past in look_ups_of(rule.clauses) if past.tool != rule.tool]
    if pasts and rule.fires_if_unknown:
        calls = " and ".join(map(_call, pasts))
        return f"Call {calls} first if you have not; if it is still so, tell the user why you cannot."
    return "Check the arguments and correct them, or tell the user why you cannot."


def _refusal(cases: Sequence[Case]) -> str:
    """What the tool itself says of such calls, where it says so in more than one task."""
    said = {(complaint(moment), case.task) for case in cases if case.source == "tool_error" for moment in case.moments}
    counts = Counter(text for text, _ in sorted(said) if text).most_common(1)
    return f' The tool answers such a call with "{counts[0][0]}".' if counts and counts[0][1] > 1 else ""


def _topic(when: c.Expr, known: c.Past | None = None) -> list[str]:
    """The names that set a condition apart."""
    match when:
        case c.Get(_, c.Const(str(key))):
            return [key]
        case c.Past(_, tool, _):
            return [] if known else [tool]
        case c.Const(value) if value == CONSENT:
            return ["confirmation"]
        case c.Compare("==" | "!=" as op, left, c.Const(str(value))):
            return [slug(*_topic(left, known)[:1], "not" if op == "!=" and not known else "", value)]
        case c.Or(operands):
            return ["latest", *dict.fromkeys(name for part in operands for name in _topic(part, known))]
    return list(dict.fromkeys(name for part in c.parts(when) for name in _topic(part, known)))


def _id(name: str) -> str:
    return name if len(name) <= LONGEST_ID else name[: LONGEST_ID + 1].rsplit("-", 1)[0][:LONGEST_ID]


def _call(past: c.Past) -> str:
    given = [f"the same {k}" if v == c.at(c.Fact("args"), k) else f"{k} = {phrase(v)}" for k, v in past.where]
    return past.tool + (f" with {' and '.join(given)}" if given else "")


def phrase(expr: c.Expr) -> str:
    """A condition in words; what has none keeps its spelling."""
    match expr:
        case c.And(operands) | c.Or(operands):
            return (" and " if isinstance(expr, c.And) else " or ").join(map(phrase, operands))
        case c.Compare(op, left, right):
            return f"{phrase(left)} {_PHRASES[op]} {phrase(right)}"
        case c.Not(c.Apply("matches", (_, c.Const(pattern)))) if pattern == CONSENT:
            return "the user has not just confirmed"
        case c.Not(c.Apply("matches", (text, c.Const(pattern)))):
            return f"{phrase(text)} does not match {pattern}"
        case c.Apply("matches", (text, c.Const(pattern))):
            return f"{phrase(text)} matches {pattern}"
        case c.Not(c.Apply("has", (operand,))):
            return f"{phrase(operand)} is missing"
        case c.Apply("has", (operand,)):
            return f"{phrase(operand)} is given"
        case c.Over(c.Fold.ALL, c.Compare("in", _, c.Items(items)), _, c.Fact("args"), None):
            return f"the arguments are {', '.join(map(phrase, items))}"
        case c.Over(c.Fold.ANY | c.Fold.ALL as fold, element, var, source, None):
            return f"for {'some' if fold == c.Fold.ANY else 'every'} {var} in {phrase(source)}, {phrase(element)}"
        case c.Apply("len", (operand,)):
            return f"the number of {phrase(operand)}"
        case c.Apply("days_between", (earlier, later)):
            return f"the number of days from {phrase(earlier)} to {phrase(later)}"
        case c.Arith(op, left, right):
            return f"{phrase(left)} {op} {phrase(right)}"
        case c.Not(c.Past(c.Query.CALLED) as past):
            return f"there has been no call of {_call(past)}"
        case c.Past(c.Query.CALLED):
            return f"there has been a call of {_call(expr)}"
        case c.Past(c.Query.RESULT, tool, _):
            return f"the result of {tool}"
        case c.Get(c.Fact("args"), c.Const(str(key))):
            return key
        case c.Get(c.Past(c.Query.RESULT, tool, _), c.Const(str(key))):
            return f"the {key} from {tool}"
    return spell(expr)
