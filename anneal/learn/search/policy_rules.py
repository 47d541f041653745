"""The rules that the sentences of a written policy state, where recorded calls show how to read them.

A sentence gives the facts, and history gives the rest: which tool tells each fact, and which way the test runs. The
same sentence means the same rule under every tool, so the calls of all those tools are weighed together.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Evidence
from anneal.learn.priors.costs import prior
from anneal.learn.priors.note import DAYS_IN, Note
from anneal.learn.priors.policy import Policy, Sentence
from anneal.learn.search.cover import Candidate, worth
from anneal.learn.search.readings import FEW, Reader
from anneal.learn.search.tool_calls import WRONG_LABELS, ToolCalls
from anneal.learn.terms.paths import look_ups_of
from anneal.learn.terms.predicates import Form, Predicate, is_procedural
from anneal.learn.terms.thresholds import is_birth
from anneal.learn.weights import WEIGHTS as W

MOST_TOOLS = 3  # of those that share a sentence, in whose calls its facts are looked for
MOST_READINGS = 40
MOST_SENTENCES = 200
RARE = 0.5


@dataclass(frozen=True, slots=True)
class _PolicyReading:
    score: float
    rules: list[Candidate]


def policy_rules(by_tool: Mapping[str, ToolCalls], evidence: Evidence, policy: Policy) -> Iterator[Candidate]:
    """For each sentence, its best reading on each tool that it speaks of, if that accounts for some mistake."""
    spoken_of: dict[Sentence, list[ToolCalls]] = defaultdict(list)
    for tool, calls in by_tool.items():
        for sentence in policy.about(tool):
            if not (sentence.is_alternative or calls.may_not_exist):
                spoken_of[sentence._replace(heading="")].append(calls)
    troubled = [(each.text, group) for each, group in spoken_of.items() if any(calls.ledger.rows for calls in group)]
    for text, group in troubled[:MOST_SENTENCES]:
        note = Note(text)
        weighed = (_weighed(*each, note, group, evidence) for each in _named(note, group, evidence, policy))
        readings = sorted(filter(None, weighed), key=lambda each: -each.score)
        if readings and readings[0].score >= W.stated:
            yield from readings[0].rules


def _named(note: Note, group: Sequence[ToolCalls], evidence: Evidence, policy: Policy) -> list[tuple[Predicate, float]]:
    """The predicates that fit the words best, and how well."""
    found: dict[c.Expr, tuple[Predicate, float]] = {}
    for calls in sorted(group, key=lambda calls: (-bool(calls.ledger.rows), -calls.good.bit_count()))[:MOST_TOOLS]:
        reader = Reader(calls.table, [], calls.good, evidence, note, suspect=calls.ledger.rows)
        for predicate, account, cost in reader.named[:MOST_READINGS]:
            if not _is_said(predicate, reader) or all(policy.rarity(w.text) < RARE for w in account.naming):
                continue
            score = sum(gain * policy.rarity(word) for word, gain in account.gains.items()) - account.loss - cost
            score -= W.loose_figure * sum(figure.is_limit for figure in reader.mentions.loose_figures(account))
            score -= W.cue * (predicate.form == Form.NOT_CALLED)  # the sentence is about the answer
            if predicate.expr not in found or score > found[predicate.expr][1]:
                found[predicate.expr] = predicate, score
    return list(found.values())


def _is_said(predicate: Predicate, reader: Reader) -> bool:
    """Whether the sentence has its constants in so many words. A long sentence names some condition by chance."""
    if predicate.form in (Form.PHRASE, Form.AFFIX, Form.CALLED):
        return False
    if figure := predicate.figure:
        return figure.is_limit and (figure.unit in DAYS_IN) == (
            predicate.terms[0].unit in DAYS_IN and not _is_age(predicate)
        )
    return all(map(reader.mentions.is_spelled_out, predicate.values)) and predicate.form != Form.THRESHOLD


def _weighed(
    predicate: Predicate, fit: float, note: Note, group: Sequence[ToolCalls], evidence: Evidence
) -> _PolicyReading | None:
    expr = predicate.expr
    asked = {past.tool for past in look_ups_of([expr])}
    group = [calls for calls in group if calls.table.tool not in asked and calls.takes_arguments([expr])]
    splits = [(calls, *calls.table.split(expr)) for calls in group]
    tested = sum(calls.tasks_in(calls.good & false) for calls, _, false in splits)
    seen = worth({case: share for calls, true, _ in splits for case, share in calls.ledger.credit(true).items()})
    seen *= predicate.form != Form.NOT_CALLED
    is_shown = tested >= (FEW if predicate.form == Form.MEMBERSHIP or predicate.loop else 1) and seen >= W.declined
    if not is_shown and not (
        (tested or asked <= evidence.preparatory) and _runs_as_written(predicate, note, group, evidence)
    ):
        return None
    good = sum(calls.good.bit_count() for calls in group)
    unmet = sum((calls.good & ~false).bit_count() for calls, _, false in splits)
    is_strict = unmet <= WRONG_LABELS * good
    if 2 * unmet > good and not is_procedural(expr):
        return None  # good runs find this out in some other way
    rules = []
    for calls, true, false in splits:
        rows = calls.table.everything & ~false if is_strict else true
        if rows & (calls.firm | calls.edited) or (rows & calls.good).bit_count() > calls.tolerance:
            fit -= W.contradicted / len(splits)
            continue
        rule = Candidate(calls.table.tool, (expr,), is_strict, 0, calls.ledger.credit(rows), is_stated=True)
        rule.disturbed, rule.procedural = calls.episodes_in(rows & calls.good), is_procedural(expr)
        rule.quotes = [note.text]
        rules.append(rule)
    if not any(rule.credit for rule in rules):
        return None
    return _PolicyReading(fit + W.support * (math.log(1 + tested) + math.log(1 + seen)), rules)


def _runs_as_written(predicate: Predicate, note: Note, group: Sequence[ToolCalls], evidence: Evidence) -> bool:
    """Where history does not show both sides: whether a clause is the breach of a sentence, and not its demand."""
    is_negated = any(
        "negation" in word.cues and "lacking" not in after.cues for word, after in pairwise(note.tokens)
    )  # "not empty" asks for something
    if predicate.loop or not group:
        return False
    if predicate.form in (Form.FLAG, Form.LABEL):
        return (predicate.op == "==") == is_negated
    if predicate.form != Form.LIMIT or is_negated:
        return predicate.form == Form.NOT_CALLED
    # A span of time could run either way, and a sum be of the wrong things.
    is_plain = _is_age(predicate) or not any(term.parts for term in predicate.terms)
    return is_plain and prior(predicate, group[0].table.tool, evidence.looks).natural


def _is_age(predicate: Predicate) -> bool:
    return is_birth(predicate.leaves[0])
