"""Learning to change a call: other arguments, or another tool."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from anneal.learn import names
from anneal.learn.clauses import PLAIN, RELATION, UNUSUAL, Clause
from anneal.learn.cover import Candidate, Ledger
from anneal.learn.ground import Ground
from anneal.learn.moments import Case, Moment
from anneal.learn.search import all_of, conjunctions
from anneal.learn.terms import ARGS, look_ups_of
from anneal.learn.vocabulary import Vocabulary
from anneal.model import condition as c
from anneal.model.evaluate import evaluate
from anneal.model.rule import value_tree
from anneal.model.trajectory import Attempt
from anneal.model.values import MISSING, is_gap, is_number, same

MOST_SOURCES = 3  # places that a value may have come from, tried for each argument
LONGEST_AFFIX = 4  # a sigil or a short code; longer text around a value is another value
REWRITE = 0.2  # on top of the condition: changing a call takes a little more evidence than stopping it


@dataclass(slots=True)
class Fix:
    """A change to a call, and the sign in the call's own arguments that it is needed."""

    do: dict[str, Any]
    trigger: tuple[c.Expr, ...]
    derived: bool
    """The new values come from the run, so the change may be right wherever the trigger holds."""
    cases: list[Case] = field(default_factory=list)


def rewrite_candidates(ground: Ground, cases: Sequence[Case]) -> Iterator[Candidate]:
    table = ground.table
    mine = [(case, moment) for case in cases if case.instead for moment in case.moments if moment.tool == table.tool]
    fixes: dict[str, Fix] = {}
    for case, moment in mine:
        for fix in _fixes(case, moment, ground.vocabulary):
            fixes.setdefault(json.dumps(fix.do, sort_keys=True) + repr(fix.trigger), fix).cases.append(case)
    for fix in fixes.values():
        if len(fix.cases) > 1 or fix.cases[0].source != "tool_error":
            yield from _conditions(fix, ground, mine)


def outcome(do: Mapping[str, Any], moment: Moment) -> tuple[str, dict[str, Any]] | None:
    """The call that a rewrite makes of a moment's, unless one of its values is unknown there."""
    tool, args = (do["replace"]["tool"], {}) if "replace" in do else (moment.tool, moment.args)
    given = do["replace"].get("args", {}) if "replace" in do else do["set_args"]
    values = {name: evaluate(value_tree(value), moment.facts) for name, value in given.items()}
    return None if any(map(is_gap, values.values())) else (tool, args | values)


def achieves(do: Mapping[str, Any], moment: Moment, instead: Attempt) -> bool:
    made = outcome(do, moment)
    if made is None or made[0] != instead.tool or not isinstance(instead.args, dict):
        return False
    given = do["replace"].get("args", {}) if "replace" in do else do["set_args"]
    return all(same(made[1][name], instead.args.get(name, MISSING)) for name in given)


def _conditions(fix: Fix, ground: Ground, shown: Sequence[tuple[Case, Moment]]) -> Iterator[Candidate]:
    table = ground.table
    within = table.split(all_of(fix.trigger))[0]
    helped = [case for case, moment in shown if case.instead and achieves(fix.do, moment, case.instead)]
    ledger = Ledger(table, helped)
    otherwise = {moment for case, moment in shown if case.trusted} - {m for case in helped for m in case.moments}
    firm = within & (ground.firm | ground.excused | table.where(otherwise.__contains__))
    errors_only = all(case.source == "tool_error" for case in helped)
    spared = firm | within & (ground.good | ground.accepted * errors_only)
    wanted = within & ledger.rows

    def candidate(clauses: tuple[c.Expr, ...], rows: int, cost: float) -> Candidate:
        disturbed = ground.episodes_in(rows & spared)
        clauses = (*clauses, *fix.trigger)
        return Candidate(table.tool, clauses, False, cost + REWRITE, ledger.credit(rows), disturbed, fix.do)

    if not spared and wanted:
        # With no counterexample, only the choice between a blanket rule and a guess at the circumstance is left.
        blanket = fix.derived or errors_only
        yield candidate((), within, PLAIN if blanket else UNUSUAL)
        if blanket:
            return
    if errors_only and look_ups_of(fix.trigger):
        return  # an error does not warrant putting a looked-up value in place of one that the tool has accepted
    triggering = {part for clause in fix.trigger for part in c.walk(clause) if isinstance(part, c.Get)}
    clauses = [
        clause
        for clause in ground.vocabulary.clauses
        if triggering.isdisjoint(c.walk(clause.expr)) and (spared or _is_circumstance(clause))
    ]
    found = conjunctions(clauses, within, wanted, spared, tolerance=ground.tolerance, fires_if_unknown=False)
    for each in found:
        if not each.rows & firm:
            chosen = candidate(each.exprs, each.rows, each.cost)
            chosen.alternatives = [(*other.exprs, *fix.trigger) for other in each.equals]
            if not spared and fix.trigger:
                chosen.alternatives.append(fix.trigger)
            yield chosen


def _is_circumstance(clause: Clause) -> bool:
    """Whether a clause says something that is so, which is all that can be guessed without a contrast."""
    match clause.expr:
        case c.Compare("!=", _, c.Const(value)):
            return isinstance(value, bool)
        case c.Compare():
            return clause.cost <= RELATION
    return isinstance(clause.expr, c.Apply) and clause.expr.function == "is_a"


def _fixes(case: Case, moment: Moment, vocabulary: Vocabulary) -> Iterator[Fix]:
    """The ways to get from a wrong call to the right one, without writing down anything personal."""
    right = case.instead
    if right is None or not isinstance(right.args, dict):
        return
    wrong = moment.args
    if right.tool != moment.tool or wrong.keys() - right.args.keys():
        yield from _replacements(moment, right.tool, right.args, vocabulary)
        return
    changed = [name for name in sorted(right.args) if not same(wrong.get(name, MISSING), right.args[name])]
    sources = {name: found for name in changed if (found := _sources(name, right.args[name], moment, vocabulary))}
    if not case.trusted:
        # A number from another run's call says what that customer wanted, not what the rule is.
        sources = {name: kept for name, found in sources.items() if (kept := [e for e in found if not _is_figure(e)])}
    if case.source == "tool_error" and len(sources) < len(changed):
        return
    for choice in range(max(map(len, sources.values()), default=0)):
        values = {name: found[min(choice, len(found) - 1)] for name, found in sources.items()}
        name, value = next(iter(values.items()))
        trigger = _trigger(name, wrong.get(name, MISSING), value)
        derived = not any(isinstance(value, c.Const) for value in values.values())
        yield Fix({"set_args": {name: _written(value) for name, value in values.items()}}, trigger, derived)


def _is_figure(value: c.Expr) -> bool:
    return isinstance(value, c.Const) and is_number(value.value)


def _replacements(moment: Moment, tool: str, args: dict[str, Any], vocabulary: Vocabulary) -> Iterator[Fix]:
    values = {}
    for name, value in sorted(args.items()):
        if found := _sources(name, value, moment, vocabulary):
            values[name] = _written(found[0])
        else:
            return
    dropped = sorted(moment.args.keys() - args.keys()) if tool == moment.tool else []
    trigger = tuple(c.Apply("has", (c.at(ARGS, name),)) for name in dropped[:1])
    yield Fix({"replace": {"tool": tool, "args": values}}, trigger, derived=bool(dropped))


def _sources(name: str, value: Any, moment: Moment, vocabulary: Vocabulary) -> list[c.Expr]:
    """Where a value may have come from, the likeliest first."""
    own, old = c.at(ARGS, name), moment.args.get(name, MISSING)
    if same(old, value):
        return [own]
    plain = isinstance(value, bool) or value is None
    copies = [] if plain else [term for term in vocabulary.terms if same(evaluate(term.expr, moment.facts), value)]
    copies.sort(key=lambda term: (-len(names.stems(term.name) & names.stems(name)), term.origin != "args"))
    found = [term.expr for term in copies]
    if isinstance(old, str) and isinstance(value, str) and old and old in value:
        before, _, after = value.partition(old)
        if len(before + after) <= LONGEST_AFFIX and not re.search(r"\d", before + after):
            reshaped: c.Expr = c.Arith("+", c.Const(before), own) if before else own
            found.insert(0, c.Arith("+", reshaped, c.Const(after)) if after else reshaped)
    if is_number(old) and is_number(value) and not found:
        found += [c.Arith(op, own, c.Const(100)) for op, made in (("*", old * 100), ("/", old / 100)) if made == value]
    if isinstance(old, str) and value == [old]:
        found.insert(0, c.Items((own,)))
    constant = (plain or is_number(value) or names.is_label(value)) and not names.is_personal(name)
    return [*found[:MOST_SOURCES], *([c.Const(value)] if constant or value in vocabulary.hints.choices(own) else [])]


def _trigger(name: str, old: Any, new: c.Expr) -> tuple[c.Expr, ...]:
    own = c.at(ARGS, name)
    if old is MISSING:
        return (c.Not(c.Apply("has", (own,))),)
    match new:
        case c.Arith("+", c.Const(str(before)), _) | c.Arith("+", c.Arith("+", c.Const(str(before)), _), _):
            return (c.Not(c.Apply("matches", (own, c.Const(f"^{_escaped(before)}")))),)
        case c.Arith("+", _, c.Const(str(after))):
            return (c.Not(c.Apply("matches", (own, c.Const(f"{_escaped(after)}$")))),)
        case c.Items():
            return (c.Apply("matches", (own, c.Const("^"))),)  # true of any text, and of no list
        case c.Arith():
            return ()
        case c.Const() if isinstance(old, bool) or names.is_label(old):
            return (c.Compare("==", own, c.Const(old)),)
    limit = not names.CEILINGS.isdisjoint(names.words(c.spell(new)))
    capped = is_number(old) and (limit or (isinstance(new, c.Const) and is_number(new.value) and new.value < old))
    return (c.Compare(">" if capped else "!=", own, new),)


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _written(value: c.Expr) -> Any:
    return value.value if isinstance(value, c.Const) else {"expr": c.spell(value)}
