"""How surprising a predicate would be as a rule, judged by its form and its names, before any history is read."""

from collections.abc import Collection
from typing import NamedTuple

from anneal.conditions import tree as c
from anneal.learn.priors.note import DAYS_IN
from anneal.learn.priors.words import Words, cues, likeness, tool_name_words
from anneal.learn.terms.predicates import Form, Predicate
from anneal.learn.terms.term import Term
from anneal.learn.terms.thresholds import is_birth, is_limit
from anneal.learn.weights import WEIGHTS as W

_GENERIC = {"least", "most", "limits", "filler", "looks", "count", "period", *DAYS_IN}


class Prior(NamedTuple):
    cost: float
    natural: bool = False
    """It reads as a reason to refuse, even with no good call to compare with."""


def prior(predicate: Predicate, tool: str, looks: Collection[str]) -> Prior:
    """`looks` are the tools that only read."""
    cost, natural = _of_form(predicate, tool, looks)
    reach = sum(term.cost for term in predicate.terms) + W.margin * (predicate.fold == c.Fold.ALL)
    if predicate.form not in (Form.EQUALITY, Form.MEMBERSHIP):
        reach += W.arbitrary * any(
            leaf.loop is not None and leaf.loop.is_menu
            for leaf in predicate.leaves
            if predicate.loop or predicate.terms[0].label
        )
    return Prior(cost + reach, natural and all(term.cost < W.unrelated for term in predicate.terms))


def _of_form(predicate: Predicate, tool: str, looks: Collection[str]) -> Prior:
    form, is_so = predicate.form, predicate.op == "=="
    if form == Form.CONSENT:
        return Prior(W.relation)
    term = predicate.terms[0]
    is_answer = isinstance(term.expr, c.Past)
    match form:
        case (
            Form.NOT_CALLED
        ):  # dearer than a "no", so that a check which always passed has to pass, and not just be made
            return Prior(W.procedural + W.tie)
        case Form.CALLED:
            return Prior((W.plain if term.key == tool else W.unusual) + W.unusual * (term.key in looks))
        case Form.FLAG:
            # That a thing does not exist yet is no reason against creating it.
            verb, *_ = tool_name_words(tool) or ("",)
            is_fresh = "create" in cues(verb) and any(
                word == "exist" or likeness(verb, word) > W.synonym for word in term.name
            )
            is_welcome = is_fresh or "bar" in term.says
            cost = W.procedural if is_answer and not is_so else W.plain
            cost += W.arbitrary * (is_welcome and not is_so)
            return Prior(cost, term.origin == "result" and not is_so and not is_welcome)
        case Form.PRESENCE:
            return Prior(W.unusual) if is_so else Prior(W.relation if term.origin == "args" else W.plain, is_answer)
        case Form.LABEL:
            return Prior(_of_label(predicate))
        case Form.CLASS:
            return Prior(W.relation)
        case Form.AFFIX:
            return Prior(W.unusual if is_so else W.relation)
        case Form.PHRASE:
            return Prior(W.arbitrary)
        case Form.THRESHOLD:
            return _of_threshold(predicate)
        case Form.ORDER:
            return Prior(W.relation + W.step * (predicate.op == ">="))
        case Form.LIMIT:
            return _of_limit(predicate, tool)
        case Form.EQUALITY | Form.MEMBERSHIP:
            others = sum(each.origin != "args" for each in predicate.terms)
            return Prior(W.relation + W.step * others - W.tie * (form == Form.EQUALITY))


def _of_label(predicate: Predicate) -> float:
    [term] = predicate.terms
    is_category = "category" in term.says
    cost = (
        W.plain + W.tie * (not is_category) + 2 * W.tie * (term.origin == "args") + W.step * (len(predicate.values) - 1)
    )
    cost += W.relation * (not is_category and term.origin != "context" and not predicate.is_declared)
    # What a look-up found has one right value and many wrong ones; elsewhere it is the exception that is named.
    return cost + W.tie / 2 * (1 if (term.origin == "result") == (predicate.op == "==") else -1)


def _of_threshold(predicate: Predicate) -> Prior:
    [term], figure = predicate.terms, predicate.figure
    if figure:
        is_inclusive = predicate.op in (">=", "<") if figure.bound == "lower_bound" else predicate.op in (">", "<=")
        fits = is_inclusive if figure.bound else predicate.op in "<>"
        return Prior(W.plain + W.relation * (not fits) + W.tie * (term.origin != "args"), natural=True)
    if predicate.is_declared:
        return Prior(W.relation)
    assert isinstance(predicate.body, c.Compare)
    is_any = (
        predicate.body.right == c.Const(0) and predicate.op == ">" and term.origin == "result" and term.unit != "day"
    )
    return Prior((W.plain if term.cue == "again" else W.unusual) if is_any else W.arbitrary)


def _of_limit(predicate: Predicate, tool: str) -> Prior:
    (value, bound), op = predicate.terms, predicate.op
    inclusive = W.tie * (op not in "<>")
    if predicate.figure:
        return Prior(W.relation)
    if is_limit(bound):
        if op == "!=" or (op[0] == "<") != ("least" in bound.says) or is_limit(value):
            return Prior(W.arbitrary + W.unusual)
        about = (*value.name, *(word for leaf in value.leaves if value.unit == "day" for word in leaf.holders))
        is_own = value.origin == "args" or value.unit == "day" or _fit(bound, about) > 0
        fit = (
            is_birth(value.leaves[0])
            if "age" in bound.says and value.parts
            else _fit(bound, (*about, *tool_name_words(tool))) * is_own
        )
        cost = (W.relation if value.cue == "sum" else W.plain) if fit == 1 else W.arbitrary - fit * W.plain
        return Prior(cost + inclusive, natural=fit == 1 and value.cue != "sum")
    if value.unit == bound.unit == "count":
        return Prior(W.relation if op == "!=" and value.origin == "args" else W.unusual)
    demand, supply = (value, bound) if op[0] == ">" else (bound, value)
    is_ceiling = "most" in supply.says and demand.origin == "args"
    is_supply = supply.origin != "args" and ("supply" in supply.says or is_ceiling) and "debt" not in supply.says
    if op in "<>" and is_supply and (demand.origin == "args" or "demand" in demand.says):
        return Prior(W.plain + W.step * bool(demand.parts), natural=not demand.parts)
    is_akin = value.origin == "args" or _fit(bound, value.name) > 0
    return Prior((W.relation + W.tie if op in "<>" else W.unusual) if is_akin else W.arbitrary + inclusive)


def _fit(limit: Term, about: Words) -> float:
    """The share of the words in a limit's name that are also in the names of what it is set against."""
    own = [word for word in limit.name if cues(word).isdisjoint(_GENERIC) and word not in ("amount", "threshold")]
    return sum(any(likeness(word, other) > W.synonym for other in about) for word in own) / len(own) if own else 1.0
