"""Learning when a call must not be made, or not yet."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from anneal.learn.clauses import NUDGE, Vocabulary
from anneal.learn.cover import Candidate, Ledger, cover, worth
from anneal.learn.moments import Case, Evidence
from anneal.learn.search import Conjunction, all_of, conjunctions
from anneal.learn.table import Table
from anneal.model import condition as c

WRONG_LABELS = 0.08  # the share of a tool's good calls that may be mislabelled
MOST_DISTURBED = 0.01  # of all good episodes; half of what replay lets through
THIN = 2.0  # with n good calls to test it on, a rule costs 1 + THIN / (n + 1) times as much
HABIT = 8  # good calls that must all follow a look-up before it is taken for a rule with no case of its own
WIDEN = 2  # good calls of another tool that must all obey a rule before it is extended to that tool
COMMON = 3  # tools that must share a rule before it is presumed of a tool that no good run has called
ACCEPTED = 0.25  # of the calls that a rule learned from errors stops, the share that the tool may have accepted


@dataclass(frozen=True, slots=True)
class Ground:
    """One tool's calls, sorted by what a rule may do to them."""

    vocabulary: Vocabulary
    ledger: Ledger
    good: int
    firm: int
    excused: int
    accepted: int
    real: int
    tolerance: int

    @property
    def table(self) -> Table:
        return self.vocabulary.table


def ground_of(vocabulary: Vocabulary, evidence: Evidence, cases: Sequence[Case], since: date | None) -> Ground:
    table = vocabulary.table
    good = table.where(lambda moment: moment.good and moment.counts_after(since))
    return Ground(
        vocabulary,
        Ledger(table, cases),
        good,
        firm=good & table.where(lambda moment: moment.firm),
        excused=table.where(lambda moment: moment in evidence.excused),
        accepted=table.where(lambda moment: moment.episode is not None and moment.call.succeeded),
        real=table.where(lambda moment: moment.episode is not None),
        tolerance=int(min(WRONG_LABELS * good.bit_count(), MOST_DISTURBED * evidence.good_episodes)),
    )


def learn_guards(
    grounds: Mapping[str, Ground], rivals: Sequence[Candidate], settled: dict[Case, float]
) -> list[Candidate]:
    candidates = [candidate for ground in grounds.values() for candidate in _candidates(ground)]
    chosen = cover([*rivals, *candidates], settled)
    chosen += _habits(candidates, chosen, grounds)
    chosen += _widened(chosen, grounds)
    return _without_loops(_without_weaker(chosen))


def look_ups_of(clauses: Sequence[c.Expr]) -> list[c.Past]:
    """The distinct earlier calls that clauses ask about."""
    pasts = (part for clause in clauses for part in c.walk(clause) if isinstance(part, c.Past))
    return list(dict.fromkeys(replace(past, question="result") for past in pasts))


def requirement_of(guard: Candidate) -> c.Past | None:
    """The one call that a guard insists on, if it is of that kind."""
    if guard.rewrite or guard.suggestion or len(guard.clauses) != 1:
        return None
    pasts = look_ups_of(guard.clauses)
    if len(pasts) != 1 or pasts[0].tool == guard.tool or isinstance(guard.clauses[0], c.Past):
        return None
    return pasts[0] if guard.fires_if_unknown or _only_asks_for_a_call(guard.clauses) else None


def _only_asks_for_a_call(clauses: Sequence[c.Expr]) -> bool:
    return len(clauses) == 1 and isinstance(clauses[0], c.Not) and isinstance(clauses[0].operand, c.Past)


def _candidates(ground: Ground) -> Iterator[Candidate]:
    table, wanted = ground.table, ground.ledger.rows
    for strict in (True, False):
        clauses = ground.vocabulary.clauses
        if not ground.good:
            found = [
                Conjunction((each,), strict, table.everything & ~each.false if strict else each.true, each.cost)
                for each in clauses
            ]
        else:
            found = conjunctions(
                clauses, table.everything, wanted, ground.good, tolerance=ground.tolerance, fires_if_unknown=strict
            )
        for conjunction in found:
            usable = (_candidate(each, ground) for each in [conjunction, *conjunction.equals])
            if candidate := next(filter(None, usable), None):
                rest = [conjunction, *conjunction.equals] if ground.good else found
                if candidate.disturbed == 0 and any(case.trusted for case in candidate.credit):
                    rest = [each for each in rest if each.rows == conjunction.rows]
                candidate.alternatives = [each.exprs for each in rest if each.rows == conjunction.rows]
                yield candidate


def _candidate(conjunction: Conjunction, ground: Ground) -> Candidate | None:
    rows, exprs = conjunction.rows, conjunction.exprs
    sure = rows
    for clause in conjunction.clauses:
        sure &= clause.true
    waits = _only_asks_for_a_call(exprs)
    if rows & ground.firm or not rows & ground.real & ground.ledger.rows or (sure & ground.excused and not waits):
        return None
    if waits and not conjunction.fires_if_unknown:
        return None
    credit = ground.ledger.credit(rows)
    if any(case.missing for case in credit):
        asked = {past.tool for past in look_ups_of(exprs)}
        credit = {case: share for case, share in credit.items() if case.missing is None or case.missing in asked}
    if (rows & ground.accepted).bit_count() > ACCEPTED * (rows & ground.real).bit_count():
        credit = {case: share for case, share in credit.items() if case.source != "tool_error"}
    if not any(case.episode for case in credit):
        return None
    cost = conjunction.cost * (1 + THIN / (ground.good.bit_count() + 1))
    if not ground.good:
        # Nothing shows when this tool may be called, so a rule needs a cause that can be seen.
        causes = [case for case in ground.ledger.credit(sure) if case in credit]
        pointed = any(case.trusted and (case.missing or not waits) for case in causes)
        natural = conjunction.clauses[0].natural
        if not (pointed or (natural and any(case.source != "contrast" for case in causes))):
            return None
        cost *= 1 if natural or waits else 1.5
    # Where the evidence is the same either way, leaving out the look-up should get an agent nowhere.
    cost += NUDGE / 10 * (conjunction.fires_if_unknown != bool(look_ups_of(exprs)))
    disturbed = len({moment.episode for moment in ground.table.at(rows & ground.good)})
    return Candidate(ground.table.tool, exprs, conjunction.fires_if_unknown, cost, credit, disturbed)


def _habits(
    candidates: Sequence[Candidate], chosen: Sequence[Candidate], grounds: Mapping[str, Ground]
) -> list[Candidate]:
    """A run that skips three checks is stopped by a rule for any one. The other two are rules as well."""
    have = {(each.tool, past.tool) for each in chosen if each.fires_if_unknown for past in look_ups_of(each.clauses)}
    guarded = {each.tool for each in chosen}
    found = []
    for each in sorted(candidates, key=lambda each: each.cost):
        past = requirement_of(each)
        if past is None or each.disturbed or each.tool not in guarded or (each.tool, past.tool) in have:
            continue
        shown = {case: share for case, share in each.credit.items() if past.tool in case.shown}
        if grounds[each.tool].good.bit_count() >= HABIT and worth(shown) > each.cost:
            have.add((each.tool, past.tool))
            found.append(each)
    return found


def _widened(chosen: Sequence[Candidate], grounds: Mapping[str, Ground]) -> list[Candidate]:
    """A requirement that is proved on one tool, extended to the others whose good calls all obey it."""
    found = []
    spread = Counter(each.idea for each in chosen)
    for model in {each.idea: each for each in chosen}.values():
        past = requirement_of(model)
        if past is None or not past.where:
            continue
        for tool, ground in grounds.items():
            if tool == past.tool or any(each.tool == tool and each.idea == model.idea for each in chosen):
                continue
            table = ground.table
            _, false = table.split(all_of(model.clauses))
            if ground.good & ~false or not false:
                continue
            if ground.good.bit_count() >= (WIDEN if spread[model.idea] >= COMMON else HABIT):
                credit = ground.ledger.credit(table.everything & ~false)
                found.append(replace(model, tool=tool, credit=credit, disturbed=0, alternatives=()))
    return found


def _without_weaker(chosen: Sequence[Candidate]) -> list[Candidate]:
    """Drop "call it first" beside a rule that fires until that very call has given the right answer."""
    insisted = {
        (each.tool, past)
        for each in chosen
        if each.fires_if_unknown and len(each.clauses) == 1 and not _only_asks_for_a_call(each.clauses)
        if (past := requirement_of(each))
    }
    return [
        each
        for each in chosen
        if not (_only_asks_for_a_call(each.clauses) and (each.tool, requirement_of(each)) in insisted)
    ]


def _without_loops(chosen: Sequence[Candidate]) -> list[Candidate]:
    """Drop the later of the guards that would have two tools wait for each other."""
    waits_for: dict[str, set[str]] = {}

    def reaches(start: str, goal: str) -> bool:
        return start == goal or any(reaches(tool, goal) for tool in waits_for.get(start, ()))

    kept = []
    for each in chosen:
        strict = each.fires_if_unknown and len(each.clauses) == 1 and not isinstance(each.clauses[0], c.Past)
        needed = {past.tool for past in look_ups_of(each.clauses)} if strict else set()
        if not any(reaches(tool, each.tool) for tool in needed):
            waits_for.setdefault(each.tool, set()).update(needed)
            kept.append(each)
    return kept
