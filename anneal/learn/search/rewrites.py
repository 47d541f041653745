"""Learning to change a call: other arguments, or another tool."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Case
from anneal.learn.search.changes import Rewrite, achieves, fixes
from anneal.learn.search.conjunctions import all_of, conjunctions
from anneal.learn.search.cover import Candidate, CaseIndex, cover, profit
from anneal.learn.search.tool_calls import ToolCalls
from anneal.learn.terms.paths import reads_history
from anneal.learn.terms.predicates import Clause
from anneal.learn.terms.term import ARGS
from anneal.learn.weights import WEIGHTS


def learn_rewrites(
    by_tool: Mapping[str, ToolCalls], cases: Sequence[Case], settled: dict[Case, float]
) -> list[Candidate]:
    """The rewrites that pay. Where two hold at one call, the later is meant to win."""
    edits = {tool: _Edits(calls, cases) for tool, calls in by_tool.items()}
    candidates = [each for tool in edits.values() for change in tool.fixes for each in tool.candidates(change)]
    chosen = cover(candidates, {case: share for case, share in settled.items() if case.trusted})
    for tool in edits.values():
        chosen = tool.layered(chosen)
    for each in chosen:
        settled.update(each.credit)
        # A rewrite also accounts for the unexplained failures at which it fires. A guard there would defeat it.
        calls = by_tool[each.tool]
        credit = calls.ledger.credit(calls.table.split(all_of(each.clauses))[0])
        settled.update({case: 1.0 for case in credit if case.source in ("contrast", "declined")})
    return chosen


class _Edits:
    """The changes shown for one tool's calls, and the conditions under which to make them."""

    def __init__(self, calls: ToolCalls, cases: Sequence[Case]) -> None:
        self.calls, self.table = calls, calls.table
        self.shown = [
            (case, moment)
            for case in cases
            if case.instead
            for moment in case.moments
            if moment.tool == self.table.tool
        ]
        found: dict[str, dict[tuple[c.Expr, ...], Rewrite]] = {}
        for case, moment in self.shown:
            for fix in fixes(case, moment, calls.vocabulary.grammar):
                found.setdefault(_key(fix.do), {}).setdefault(fix.trigger, fix).cases.append(case)
        self.fixes = {change: _generalised(list(ways.values())) for change, ways in found.items()}
        self.taught = [change for change, ways in self.fixes.items() if any(e.trusted for f in ways for e in f.cases)]
        self.agreeing = 0
        """The good rows that have a label which some correction sets."""
        for change in self.taught:
            for wider in filter(None, map(Rewrite.widened, self.fixes[change])):
                self.agreeing |= calls.good & self.table.split(all_of(wider.trigger))[1]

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
        return rule.tool == self.table.tool and _key(rule.rewrite) == change

    def candidates(self, change: str, ahead: Sequence[Candidate] = ()) -> Iterator[Candidate]:
        """With rules `ahead` of it, a condition need not spare the calls that they take."""
        for fix in self.fixes[change]:
            if len(fix.cases) > 1 or fix.cases[0].source != "tool_error":
                yield from self._conditions(fix, ahead)

    def _conditions(self, fix: Rewrite, ahead: Sequence[Candidate]) -> Iterator[Candidate]:
        calls, table = self.calls, self.table
        within = table.split(all_of(fix.trigger))[0]
        helped = [case for case, moment in self.shown if case.instead and achieves(fix.do, moment, case.instead)]
        ledger = CaseIndex(table, helped)
        taken = {moment for case in [*helped, *(e for rule in ahead for e in rule.credit)] for moment in case.moments}
        otherwise = {moment for case, moment in self.shown if case.trusted} - taken
        firm = within & (calls.firm | calls.excused | table.where(otherwise.__contains__))
        errors_only = all(case.source == "tool_error" for case in helped)
        spared = firm | within & (calls.good | calls.accepted * errors_only)
        wanted, foreign = within & ledger.rows, self._foreign(fix, ahead) & ~within

        def candidate(clauses: tuple[c.Expr, ...], rows: int, cost: float) -> Candidate:
            disturbed = calls.episodes_in(rows & spared)
            cost += WEIGHTS.step + WEIGHTS.arbitrary * bool(foreign and foreign & table.split(all_of(clauses))[0])
            return Candidate(table.tool, (*clauses, *fix.trigger), False, cost, ledger.credit(rows), disturbed, fix.do)

        if not spared and wanted:
            # With no counterexample, only the choice between a blanket rule and a guess at the circumstance is left.
            blanket = fix.derived or errors_only
            yield candidate((), within, WEIGHTS.plain if blanket else WEIGHTS.unusual)
            if blanket:
                return
        if errors_only and reads_history(fix.trigger):
            return  # an error does not warrant putting a looked-up value in place of one that the tool has accepted
        triggering = {part for clause in fix.trigger for part in c.walk(clause) if isinstance(part, c.Get)}
        clauses = [
            clause
            for clause in calls.vocabulary.clauses
            if triggering.isdisjoint(c.walk(clause.expr)) and (spared or foreign or _is_circumstance(clause))
        ]
        for also in dict.fromkeys((foreign, 0)):
            for each in conjunctions(
                clauses, within | also, wanted, spared | also, tolerance=calls.tolerance, fires_if_unknown=False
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


def _generalised(ways: list[Rewrite]) -> list[Rewrite]:
    """One change made from several labels is also tried as a change from any label."""
    narrow = [fix for fix in ways if fix.widened()]
    if len(narrow) > 1 and (wider := narrow[0].widened()):
        return [replace(wider, cases=[case for fix in narrow for case in fix.cases]), *ways]
    return ways


def _overrides(rule: Candidate, do: Mapping[str, Any]) -> bool:
    """Whether nothing is left of a change where a learned rule outranks it. `set_args` on different keys merge."""
    first = rule.rewrite or {}
    merge = "set_args" in first and "set_args" in do and not do["set_args"].keys() <= first["set_args"].keys()
    return not merge


def _is_circumstance(clause: Clause) -> bool:
    """Whether a clause says something that is so, which is all that can be guessed without a contrast."""
    match clause.expr:
        case c.Compare("!=", _, c.Const(value)):
            return isinstance(value, bool)
        case c.Compare():
            return clause.cost <= WEIGHTS.relation
    return isinstance(clause.expr, c.Apply) and clause.expr.function == "is_a"
