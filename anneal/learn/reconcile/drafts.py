"""From chosen rules to patches that a person can read and a model can act on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from keyword import iskeyword
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.nouns import noun_for
from anneal.conditions.printer import spell
from anneal.learn.evidence.collection import complaint
from anneal.learn.evidence.moments import FINISH, REPLY, Case
from anneal.learn.lessons import Proposal
from anneal.learn.priors.names import slug
from anneal.learn.priors.note import Note
from anneal.learn.priors.words import cues, likeness, name_words
from anneal.learn.search.conjunctions import MOST_ALTERNATIVES, all_of
from anneal.learn.search.cover import Candidate
from anneal.learn.search.guards import prerequisite_of
from anneal.learn.search.scores import only_asks_for_a_call
from anneal.learn.terms.predicates import CONSENT, opposite
from anneal.learn.terms.term import with_plain_names
from anneal.model.patch import Patch
from anneal.model.rule import WHY

LONGEST_ID = 64  # fits a column of a terminal
LONG = 100  # characters of a condition
MOST_QUOTES = 5
SOURCES = ("correction", "tool_error", "contrast")


@dataclass(frozen=True, slots=True)
class PatchDraft:
    proposal: Proposal
    cases: Sequence[Case]


def drafts_of(chosen: Sequence[Candidate]) -> list[PatchDraft]:
    """One patch for each idea, over all its tools. Tools with weaker evidence go apart, and hold no others back."""
    ideas: dict[object, list[Candidate]] = {}
    for candidate in chosen:
        ideas.setdefault((candidate.idea, candidate.is_stated, candidate.is_stated or candidate.is_tested), []).append(
            candidate
        )
    return [_draft(group) for group in ideas.values()]


def _draft(group: Sequence[Candidate]) -> PatchDraft:
    first, tools = group[0], sorted({each.tool for each in group})
    cases = list(dict.fromkeys(case for each in group for case in each.credit))
    patch = first.suggestion or patch_of(first, tools, cases)
    said = _complaint(cases) if _is_told_by_errors(first, cases) else ""
    quotes = [*dict.fromkeys(quote for each in group for quote in each.quotes), *filter(None, [said])]
    seen = {case.source for case in cases}
    source = "model" if first.suggestion else next((each for each in SOURCES if each in seen), "correction")
    alternatives = [spell(with_plain_names(all_of(each))) for each in _alternatives(group)] if patch.when else []
    proposal = Proposal(
        patch,
        source,
        sorted({case.correction for case in cases if case.correction and case.episode}),
        sorted({case.episode for case in cases if case.episode}),
        alternatives[:MOST_ALTERNATIVES],
        quotes[:MOST_QUOTES],
        is_stated=all(each.is_stated for each in group) or bool(said),
        search_size=max(each.search_size for each in group),
        note=first.note,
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


def patch_of(rule: Candidate, tools: Sequence[str], cases: Sequence[Case]) -> Patch:
    """Its reason is `{why}`, so that what the model is told follows any later edit of the condition."""
    scopes: dict[str, dict[str, Any]] = {REPLY: {"reply": True}, FINISH: {"finish": True}}
    scope = scopes.get(tools[0]) or {"tool": list(tools) if len(tools) > 1 else tools[0]}
    subject, when = tools[0].strip("<>") if len(tools) == 1 else "", all_of(rule.clauses)
    answer = f' The tool answers such a call with "{said}".' if (said := _complaint(cases)) else ""
    insists = rule.fires_if_unknown
    body: dict[str, Any]
    if rule.rewrite:
        name, body = _rewrite_name(rule.rewrite, subject), {"do": rule.rewrite}
    elif prerequisite := prerequisite_of(rule):
        past, test = prerequisite
        call: dict[str, Any] = {"tool": past.tool, "args": {key: {"expr": spell(value)} for key, value in past.where}}
        name, when = slug(subject, "needs", past.tool), all_of(_occasion(rule, past, test))
        if not only_asks_for_a_call([test]):
            call["expect"], name = spell(with_plain_names(opposite(test))), slug(name, *_topic(test, past)[:1])
        body = {"do": {"require": call}} | ({"description": WHY + answer} if answer else {})
        insists = insists or when == c.TRUE
    else:
        name, body = slug(subject, "blocked", "on", *_topic(when)[:3]), {"do": {"block": WHY + answer}}
    body |= {"id": _id(name), "scope": scope, "if_unknown": "fire" if insists else "skip"}
    return Patch.of(body | (_written(with_plain_names(when)) if when != c.TRUE else {}))


def _written(when: c.Expr) -> dict[str, Any]:
    """A long condition gets a name for each record."""
    records = [part for part in c.walk(when) if isinstance(part, c.Record) and not reads_variable(part)]
    names: dict[c.Expr, c.Expr] = {}
    let: dict[str, str] = {}
    taken = {*c.FACTS, *(name for part in c.walk(when) if isinstance(part, c.Over) for name in c.loop_names(part.var))}
    for record in reversed(records) if len(spell(when)) > LONG else ():
        name = noun_for(record).replace(" ", "_")
        if (
            record not in names
            and name.isascii()
            and name.isidentifier()
            and not iskeyword(name)
            and name not in {*taken, *let}
        ):
            let[name], names[record] = spell(c.substituted(record, names)), c.Var(name)
    return {"when": spell(c.substituted(when, names))} | ({"let": let} if let else {})


def reads_variable(expr: c.Expr) -> bool:
    return any(isinstance(part, c.Var) for part in c.walk(expr))


def _rewrite_name(do: Mapping[str, Any], subject: str) -> str:
    if "replace" in do:
        tool = do["replace"]["tool"]
        return (
            slug(subject, "fix-arguments")
            if tool == subject
            else slug(tool, "instead of" if subject else "instead", subject)
        )
    key, value = next(iter(do["set_args"].items()))
    return slug(subject, "set", key, "" if isinstance(value, dict) else str(value))


def _complaint(cases: Sequence[Case]) -> str:
    """What the tool itself says of such calls, where it says so in more than one task."""
    said = {(complaint(moment), case.task) for case in cases if case.source == "tool_error" for moment in case.moments}
    counts = Counter(text for text, _ in sorted(said) if text).most_common(1)
    return counts[0][0] if counts and counts[0][1] > 1 else ""


def _is_told_by_errors(rule: Candidate, cases: Sequence[Case]) -> bool:
    """Whether the rule rests mainly on errors, and their message names something that it tests."""
    errors = [case for case in cases if case.source == "tool_error"]
    tested = [word for name in _topic(all_of(rule.clauses)) for word in name_words(name) if "filler" not in cues(word)]
    is_named = any(likeness(word, token.text) for token in Note(_complaint(errors)).words for word in tested)
    return is_named and 2 * len({case.episode for case in errors}) > len({case.episode for case in cases})


def _topic(when: c.Expr, known: c.Past | None = None) -> list[str]:
    """The names that set a condition apart."""
    match when:
        case c.Get(_, c.Const(str(key))):
            return [key]
        case c.Record() | c.Var():
            return []
        case c.Past(_, tool, _):
            return [] if known else [tool]
        case c.Const(value) if value == CONSENT:
            return ["confirmation"]
        case c.Compare("==" | "!=" as op, left, c.Const(str(value))):
            return [slug(*_topic(left, known)[:1], "not" if op == "!=" and not known else "", value)]
    return list(dict.fromkeys(name for part in c.parts(when) for name in _topic(part, known)))


def _id(name: str) -> str:
    return name if len(name) <= LONGEST_ID else name[: LONGEST_ID + 1].rsplit("-", 1)[0][:LONGEST_ID]
