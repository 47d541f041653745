"""Learning when a call must not be made, or not yet."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from operator import and_

from anneal.learn.clauses import NUDGE, Vocabulary
from anneal.learn.cover import Candidate, Ledger, cover, worth
from anneal.learn.moments import Case, Evidence
from anneal.learn.names import only_looks
from anneal.learn.search import Conjunction, all_of, conjunctions
from anneal.learn.table import Table, rows_of
from anneal.learn.terms import look_ups_of
from anneal.model import condition as c

WRONG_LABELS = 0.08  # the share of a tool's good calls that may be mislabelled
MOST_DISTURBED = 0.01  # of all good episodes; half of what replay lets through
THIN = 2.0  # with n good calls to test it on, a rule costs 1 + THIN / (n + 1) times as much
UNTESTED = 2.4  # times its cost, for a plausible rule on a tool that no good run has called
MANY_TASKS = 20  # beyond this, more good history hardly lowers a cost
CULPABLE = 0.5  # a rule must stop a likely culprit somewhere, and not only the calls around one
EVIDENT = 0.6  # of its cost, a test of a value has to earn from runs in which that value was known
UNUSUAL_STEP = 1.0  # on top, in full for insisting on a look-up that hardly any good run of the task made
ALREADY_ASKED = 0.25  # of its cost is left to a natural test of an answer that the agent has to fetch anyway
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
    acts: bool
    """Whether the tool is an end in itself, or has been the likeliest culprit of a failure."""

    @property
    def table(self) -> Table:
        return self.vocabulary.table

    def tasks_in(self, rows: int) -> int:
        """The number of tasks among some rows, as far as it matters."""
        tasks = set()
        for row in rows_of(rows):
            tasks.add(self.table.moments[row].task)
            if len(tasks) == MANY_TASKS:
                break
        return len(tasks)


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
        acts=table.tool not in evidence.preparatory
        or any(
            share == 1 and moment.tool == table.tool
            for case in cases
            if case.source == "correction"
            for moment, share in case.moments.items()
        ),
    )


def learn_guards(
    grounds: Mapping[str, Ground], rivals: Sequence[Candidate], settled: dict[Case, float]
) -> list[Candidate]:
    candidates = [candidate for ground in grounds.values() for candidate in _candidates(ground)]
    # A test of a value must not get the credit for runs that never looked the value up, so procedure comes first.
    chosen = cover([each for each in candidates if each.procedural], settled)
    chosen += cover([*rivals, *candidates], settled)
    chosen += _habits(candidates, chosen, grounds)
    chosen += cover(list(_answers(candidates, chosen)), settled)
    chosen += _widened(chosen, grounds)
    return _without_loops(_merged(chosen))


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
    if all(moment.call.error for moment in table.moments):
        return  # there may be no such tool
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
            conjunction = _qualified(conjunction, ground)
            usable = (_candidate(each, ground) for each in [conjunction, *conjunction.equals])
            if candidate := next(filter(None, usable), None):
                rest = [conjunction, *conjunction.equals] if ground.good else found
                candidate.alternatives = [each.exprs for each in rest if each.rows == conjunction.rows]
                yield candidate


def _qualified(conjunction: Conjunction, ground: Ground) -> Conjunction:
    """Add to a doubtful reason the bad news that came with it, where that news alone stops no good run.

    If those who declined found an item restricted and then no permit, the rule is taken to be about both.
    """
    first = conjunction.clauses[0]
    if len(conjunction.clauses) > 1 or first.natural or first.procedural:
        return conjunction
    declined = first.true & ground.ledger.rows & ~ground.real
    for other in ground.vocabulary.clauses if declined else ():
        adverse = other.natural and other.true & declined and other.true & ground.good
        if adverse and not other.procedural and set(look_ups_of([other.expr])).isdisjoint(look_ups_of([first.expr])):
            rows = conjunction.rows & (~other.false if conjunction.fires_if_unknown else other.true)
            return Conjunction((first, other), conjunction.fires_if_unknown, rows, conjunction.cost)
    return conjunction


def _candidate(conjunction: Conjunction, ground: Ground) -> Candidate | None:
    rows, exprs, strict = conjunction.rows, conjunction.exprs, conjunction.fires_if_unknown
    waits = _only_asks_for_a_call(exprs)
    seen = 0 if waits else reduce(and_, (clause.true for clause in conjunction.clauses))
    if rows & ground.firm or seen & ground.excused or (waits and not strict):
        return None
    credit = _credit(conjunction, ground)
    if not any(case.episode and share >= CULPABLE for case, share in credit.items()):
        return None
    natural = all(clause.natural for clause in conjunction.clauses)
    support = _support(conjunction, ground)
    if ground.good and not support and not any(case.trusted or case.source == "tool_error" for case in credit):
        return None  # it spares the good calls only because it knows nothing about them
    cost = conjunction.cost * (1 + THIN / (support + 1))
    if not ground.good:
        # Nothing shows when this tool may be called, so a rule needs a cause that can be seen.
        causes = [case for case in ground.ledger.credit(seen) if case in credit and case.source != "contrast"]
        pointed = any(case.trusted for case in causes) or any(case.missing for case in credit)
        if not (pointed or (natural and causes)):
            return None
        cost = conjunction.cost * (UNTESTED if natural or waits else 2 * UNTESTED)
    asked = [past.tool for past in look_ups_of(exprs)]
    usual = [max(case.shown.get(tool, 0) for tool in asked) for case in credit if case.shown and asked and strict]
    cost += UNUSUAL_STEP * (1 - max(usual, default=1))
    procedural = all(clause.procedural for clause in conjunction.clauses)
    if strict and not procedural:
        # Runs that left the look-up out show that it is needed, and nothing about what it has to say.
        shown = ground.ledger.credit(_evident(conjunction))
        if worth({case: share for case, share in shown.items() if case in credit}) < EVIDENT * cost * (
            ALREADY_ASKED if natural and ground.good else 1
        ):
            return None
    # Where the evidence is the same either way, leaving out the look-up should get an agent nowhere.
    corrected = any(case.source == "correction" for case in credit)
    cost += NUDGE / 10 * (strict != (corrected and bool(look_ups_of(exprs))))
    disturbed = len({moment.episode for moment in ground.table.at(rows & ground.good)})
    return Candidate(
        ground.table.tool,
        exprs,
        strict,
        cost,
        credit,
        disturbed,
        procedural=procedural and len(exprs) == 1,
        natural=natural,
    )


def _evident(conjunction: Conjunction) -> int:
    """The rows where it fires on values that are known."""
    return reduce(
        and_, (~each.false if each.procedural else each.true for each in conjunction.clauses), conjunction.rows
    )


def _credit(conjunction: Conjunction, ground: Ground) -> dict[Case, float]:
    """The cases that a conjunction stops for a reason that fits them."""
    rows = conjunction.rows
    asked = {past.tool for past in look_ups_of(conjunction.exprs)}
    # Where no clause rests on a look-up having been left out, the rule needs no one to have shown that look-up.
    evident = reduce(and_, (0 if _only_asks_for_a_call([each.expr]) else each.true for each in conjunction.clauses))
    plain = ground.ledger.credit(evident)
    refused = (rows & ground.accepted).bit_count() <= ACCEPTED * (rows & ground.real).bit_count()
    # An error shows what the tool refuses, and a tool does not know what the agent has looked up.
    blind = all(ground.table.tool != tool and only_looks(tool) for tool in asked)
    return {
        case: share
        for case, share in ground.ledger.credit(rows).items()
        if (case.missing is None or case.missing in asked)
        and (case.source != "tool_error" or (refused and (case in plain or not blind)))
        and (case in plain or case.shown is None or not asked.isdisjoint(case.shown))
    }


def _support(conjunction: Conjunction, ground: Ground) -> float:
    """How much good history the least tested clause has: calls that it alone lets through, on facts that were known.

    The runs of one task share their data, so a clause about data is tested once by each task.
    """
    found = []
    for clause in conjunction.clauses:
        rows = ground.good & clause.false
        for other in conjunction.clauses:
            if other is not clause:
                rows &= ~other.false
        found.append(rows.bit_count() if clause.procedural else ground.tasks_in(rows))
    return min(found)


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
        shown = {case: share for case, share in each.credit.items() if past.tool in (case.shown or ())}
        if grounds[each.tool].good.bit_count() >= HABIT and worth(shown) > each.cost:
            have.add((each.tool, past.tool))
            found.append(each)
    return found


def _answers(candidates: Sequence[Candidate], chosen: Sequence[Candidate]) -> Iterator[Candidate]:
    """Natural tests of what required look-ups return, at a discount: a look-up is required for a reason."""
    required = {(each.tool, past) for each in chosen if each.fires_if_unknown for past in look_ups_of(each.clauses)}
    for each in candidates:
        pasts = look_ups_of(each.clauses)
        if each.natural and pasts and all((each.tool, past) in required for past in pasts):
            yield replace(each, cost=each.cost * ALREADY_ASKED)


def _widened(chosen: Sequence[Candidate], grounds: Mapping[str, Ground]) -> list[Candidate]:
    """A requirement that is proved on one tool, extended to the others whose good calls all obey it."""
    found = []
    spread = Counter(each.idea for each in chosen)
    for model in {each.idea: each for each in chosen}.values():
        past = requirement_of(model)
        if past is None or not past.where:
            continue
        for tool, ground in grounds.items():
            if (
                tool == past.tool
                or not ground.acts
                or any(each.tool == tool and each.idea == model.idea for each in chosen)
            ):
                continue
            table = ground.table
            _, false = table.split(all_of(model.clauses))
            if ground.good & ~false or not false:
                continue
            if ground.good.bit_count() >= (WIDEN if spread[model.idea] >= COMMON else HABIT):
                credit = ground.ledger.credit(table.everything & ~false)
                found.append(replace(model, tool=tool, credit=credit, disturbed=0, alternatives=()))
    return found


def _merged(chosen: Sequence[Candidate]) -> list[Candidate]:
    """Make one requirement of "call it first" and a test of what that call answers."""
    needed = {(each.tool, past) for each in chosen if (past := requirement_of(each))}
    found: dict[object, Candidate] = {}
    for each in chosen:
        strict = replace(each, fires_if_unknown=True)
        if (each.tool, requirement_of(strict)) in needed and _tests_an_answer(strict):
            each = strict
        twin = found.get((each.tool, each.idea))
        found[each.tool, each.idea] = replace(twin, credit={**each.credit, **twin.credit}) if twin else each
    tests = {(each.tool, requirement_of(each)): key for key, each in found.items() if _tests_an_answer(each)}
    for key, each in list(found.items()):
        if _only_asks_for_a_call(each.clauses) and (stronger := tests.get((each.tool, requirement_of(each)))):
            found[stronger] = replace(found[stronger], credit={**each.credit, **found[stronger].credit})
            del found[key]
    return list(found.values())


def _tests_an_answer(guard: Candidate) -> bool:
    return requirement_of(guard) is not None and not _only_asks_for_a_call(guard.clauses)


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
