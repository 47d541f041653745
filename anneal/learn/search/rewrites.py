"""Learning to change a call: other arguments, or another tool."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.printer import spell
from anneal.conditions.values import MISSING, is_gap, is_number, same
from anneal.learn.evidence.moments import Case, Moment
from anneal.learn.evidence.tool_calls import ToolCalls
from anneal.learn.priors import names
from anneal.learn.search.conjunctions import all_of, conjunctions
from anneal.learn.search.cover import Candidate, CaseIndex, cover, profit
from anneal.learn.terms.clauses import ARBITRARY, PLAIN, RELATION, UNUSUAL, Clause
from anneal.learn.terms.paths import ARGS, look_ups_of
from anneal.learn.terms.vocabulary import Vocabulary
from anneal.model.rule import value_tree
from anneal.model.trajectory import Attempt

MOST_SOURCES = 3  # places that a value may have come from, tried for each argument
LONGEST_AFFIX = 4  # a sigil or a short code; longer text around a value is another value
REWRITE = 0.2  # on top of the condition: changing a call takes a little more evidence than stopping it
CROSSING = ARBITRARY  # on top, for a condition that also holds where another correction's value was the right one


@dataclass(slots=True)
class Rewrite:
    """A change to a call, and the sign in the call's own arguments that it is needed."""

    do: dict[str, Any]
    trigger: tuple[c.Expr, ...]
    derived: bool
    """The new values come from the run, so the change may be right wherever the trigger holds."""
    cases: list[Case] = field(default_factory=list)

    def widened(self) -> "Rewrite | None":
        """The same change from any other value, if it is a change from one label to another."""
        match self.trigger:
            case [c.Compare("==", c.Get(_, c.Const(name)) as own, _)]:
                return replace(self, trigger=(c.Compare("!=", own, c.Const(self.do["set_args"][name])),), cases=[])
        return None


def learn_rewrites(
    grounds: Mapping[str, ToolCalls], cases: Sequence[Case], rivals: Sequence[Candidate], settled: dict[Case, float]
) -> list[Candidate]:
    """The rewrites that pay. Where two hold at one call, the later is meant to win."""
    edits = {tool: _Edits(ground, cases) for tool, ground in grounds.items()}
    candidates = [each for tool in edits.values() for change in tool.fixes for each in tool.candidates(change)]
    chosen = cover([*rivals, *candidates], {})
    for tool in edits.values():
        chosen = tool.layered(chosen)
    for each in chosen:
        settled.update(each.credit)
        if not each.suggestion:
            # A rewrite also accounts for the unexplained failures at which it fires. A guard there would defeat it.
            ground = grounds[each.tool]
            credit = ground.ledger.credit(ground.table.split(all_of(each.clauses))[0])
            settled.update({case: 1.0 for case in credit if case.source in ("contrast", "declined")})
    return chosen


class _Edits:
    """The changes shown for one tool's calls, and the conditions under which to make them."""

    def __init__(self, ground: ToolCalls, cases: Sequence[Case]) -> None:
        self.ground, self.table = ground, ground.table
        self.shown = [
            (case, moment)
            for case in cases
            if case.instead
            for moment in case.moments
            if moment.tool == self.table.tool
        ]
        found: dict[str, dict[tuple[c.Expr, ...], Rewrite]] = {}
        for case, moment in self.shown:
            for fix in _fixes(case, moment, ground.vocabulary):
                found.setdefault(_key(fix.do), {}).setdefault(fix.trigger, fix).cases.append(case)
        self.fixes = {change: _generalised(list(fixes.values())) for change, fixes in found.items()}
        self.taught = [change for change, fixes in self.fixes.items() if any(e.trusted for f in fixes for e in f.cases)]
        self.agreeing = 0
        """The good rows that have a label which some correction sets."""
        for change in self.taught:
            for wider in filter(None, map(Rewrite.widened, self.fixes[change])):
                self.agreeing |= ground.good & self.table.split(all_of(wider.trigger))[1]

    def layered(self, chosen: Sequence[Candidate]) -> list[Candidate]:
        """Let a rule yield to the others where that shortens it: "finance if large, else B if VIP"."""
        rest, yielding = list(chosen), list[Candidate]()
        for change in sorted(self.taught, key=lambda change: -self._behind(change, chosen)[0]):
            gain, shorter = self._behind(change, rest, yielding)
            if gain > 0:
                rest = [each for each in rest if not self._makes(each, change)]
                yielding += shorter
        return yielding + rest

    def _behind(
        self, change: str, rules: Sequence[Candidate], below: Sequence[Candidate] = ()
    ) -> tuple[float, list[Candidate]]:
        """What a change gains if the other rules go first, and its rules in that case."""
        own = [each for each in rules if self._makes(each, change)]
        others = [each for each in rules if each not in own]
        do = self.fixes[change][0].do
        ahead = [each for each in others if each.tool == self.table.tool and _overrides(each, do)]
        if not ahead:
            return 0, own
        settled = {case: share for each in [*others, *below] for case, share in each.credit.items()}
        shorter = cover(list(self.candidates(change, ahead)), dict(settled))
        return round(profit(shorter, settled) - profit(own, settled), 6), shorter

    def _makes(self, rule: Candidate, change: str) -> bool:
        return rule.tool == self.table.tool and not rule.suggestion and _key(rule.rewrite) == change

    def candidates(self, change: str, ahead: Sequence[Candidate] = ()) -> Iterator[Candidate]:
        """With rules `ahead` of it, a condition need not spare the calls that they take."""
        for fix in self.fixes[change]:
            if len(fix.cases) > 1 or fix.cases[0].source != "tool_error":
                yield from self._conditions(fix, ahead)

    def _conditions(self, fix: Rewrite, ahead: Sequence[Candidate]) -> Iterator[Candidate]:
        ground, table = self.ground, self.table
        within = table.split(all_of(fix.trigger))[0]
        helped = [case for case, moment in self.shown if case.instead and achieves(fix.do, moment, case.instead)]
        ledger = CaseIndex(table, helped)
        taken = {moment for case in [*helped, *(e for rule in ahead for e in rule.credit)] for moment in case.moments}
        otherwise = {moment for case, moment in self.shown if case.trusted} - taken
        firm = within & (ground.firm | ground.excused | table.where(otherwise.__contains__))
        errors_only = all(case.source == "tool_error" for case in helped)
        spared = firm | within & (ground.good | ground.accepted * errors_only)
        wanted, foreign = within & ledger.rows, self._foreign(fix, ahead) & ~within

        def candidate(clauses: tuple[c.Expr, ...], rows: int, cost: float) -> Candidate:
            disturbed = ground.episodes_in(rows & spared)
            cost += REWRITE + CROSSING * bool(foreign and foreign & table.split(all_of(clauses))[0])
            return Candidate(table.tool, (*clauses, *fix.trigger), False, cost, ledger.credit(rows), disturbed, fix.do)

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
            if triggering.isdisjoint(c.walk(clause.expr)) and (spared or foreign or _is_circumstance(clause))
        ]
        for also in dict.fromkeys((foreign, 0)):
            for each in conjunctions(
                clauses, within | also, wanted, spared | also, tolerance=ground.tolerance, fires_if_unknown=False
            ):
                if not each.rows & firm:
                    chosen = candidate(each.exprs, each.rows & within, each.cost)
                    chosen.alternatives = [(*other, *fix.trigger) for other in each.alternatives()]
                    if not spared and fix.trigger:
                        chosen.alternatives.append(fix.trigger)
                    yield chosen

    def _foreign(self, fix: Rewrite, ahead: Sequence[Candidate]) -> int:
        """The good rows with another correction's label, but for those that a rule `ahead` accounts for."""
        if not (wider := fix.widened()):
            return 0
        rows = self.agreeing & self.table.split(all_of(wider.trigger))[0]
        changed = {c.at(ARGS, name) for name in fix.do["set_args"]}
        for rule in ahead:
            rows &= ~self.table.split(all_of([each for each in rule.clauses if changed.isdisjoint(c.walk(each))]))[0]
        return rows


def _key(do: Mapping[str, Any] | None) -> str:
    return json.dumps(do, sort_keys=True)


def _generalised(fixes: list[Rewrite]) -> list[Rewrite]:
    """One change made from several labels is also tried as a change from any label."""
    narrow = [fix for fix in fixes if fix.widened()]
    if len(narrow) > 1 and (wider := narrow[0].widened()):
        return [replace(wider, cases=[case for fix in narrow for case in fix.cases]), *fixes]
    return fixes


def _overrides(rule: Candidate, do: Mapping[str, Any]) -> bool:
    """Whether nothing is left of a change where a learned rule outranks it. `set_args` on different keys merge."""
    first = rule.rewrite or {}
    merge = "set_args" in first and "set_args" in do and not do["set_args"].keys() <= first["set_args"].keys()
    return not (merge or rule.suggestion)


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


def _is_circumstance(clause: Clause) -> bool:
    """Whether a clause says something that is so, which is all that can be guessed without a contrast."""
    match clause.expr:
        case c.Compare("!=", _, c.Const(value)):
            return isinstance(value, bool)
        case c.Compare():
            return clause.cost <= RELATION
    return isinstance(clause.expr, c.Apply) and clause.expr.function == "is_a"


def _fixes(case: Case, moment: Moment, vocabulary: Vocabulary) -> Iterator[Rewrite]:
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
        yield Rewrite({"set_args": {name: _written(value) for name, value in values.items()}}, trigger, derived)


def _is_figure(value: c.Expr) -> bool:
    return isinstance(value, c.Const) and is_number(value.value)


def _replacements(moment: Moment, tool: str, args: dict[str, Any], vocabulary: Vocabulary) -> Iterator[Rewrite]:
    values = {}
    for name, value in sorted(args.items()):
        if found := _sources(name, value, moment, vocabulary):
            values[name] = _written(found[0])
        else:
            return
    removed = [c.Apply("has", (c.at(ARGS, name),)) for name in sorted(moment.args.keys() - args.keys())]
    trigger = (*removed, *_exactly(sorted(moment.args))) if tool == moment.tool else ()
    derived = bool(trigger) and all(isinstance(value, dict) for value in values.values())
    yield Rewrite({"replace": {"tool": tool, "args": values}}, trigger, derived)


def _exactly(arguments: Sequence[str]) -> tuple[c.Expr, ...]:
    """That a call has these arguments and no others. A `replace` lists what it sends, and would lose the rest."""
    listed = c.Compare("in", c.Var("name"), c.Items(tuple(map(c.Const, arguments))))
    return c.Compare("==", c.Apply("len", (ARGS,)), c.Const(len(arguments))), c.Over(c.Fold.ALL, listed, "name", ARGS)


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
    limit = not names.CEILINGS.isdisjoint(names.words(spell(new)))
    capped = is_number(old) and (limit or (isinstance(new, c.Const) and is_number(new.value) and new.value < old))
    return (c.Compare(">" if capped else "!=", own, new),)


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _written(value: c.Expr) -> Any:
    return value.value if isinstance(value, c.Const) else {"expr": spell(value)}
