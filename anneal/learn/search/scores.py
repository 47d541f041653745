"""What each possible guard would achieve on one tool, and what it costs given the good history that tests it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Case
from anneal.learn.priors.names import is_key
from anneal.learn.search.conjunctions import MOST_ALTERNATIVES, Conjunction, conjunctions
from anneal.learn.search.cover import Candidate, worth
from anneal.learn.search.tool_calls import ToolCalls
from anneal.learn.terms.paths import look_ups_of, reads_history
from anneal.learn.terms.predicates import Form
from anneal.learn.weights import WEIGHTS

CULPABLE = 0.5  # a rule must stop a likely culprit somewhere, and not only the calls around one
EVIDENT = 0.6  # of its cost, a test of a value has to earn from runs in which that value was known
UNUSUAL_STEP = 1.0  # on top, in full for insisting on a look-up that hardly any good run of the task made
USUAL_STEP = 0.75  # of a task's good runs must make a look-up before it is required of a tool that they never call
FEW_EXAMPLES = 4  # corrections and good calls together; fewer fit too many rules to show one
ACCEPTED = 0.25  # of the calls that a rule learned from errors stops, the share that the tool may have accepted


def only_asks_for_a_call(clauses: Sequence[c.Expr]) -> bool:
    return len(clauses) == 1 and isinstance(clauses[0], c.Not) and isinstance(clauses[0].operand, c.Past)


def guard_candidates(calls: ToolCalls) -> Iterator[Candidate]:
    table, clauses = calls.table, calls.vocabulary.clauses
    if calls.may_not_exist:
        return
    for strict in (True, False):
        if calls.good:
            wanted, spared = calls.ledger.rows & ~calls.edited, calls.good | calls.edited
            found = conjunctions(
                clauses, table.everything, wanted, spared, tolerance=calls.tolerance, fires_if_unknown=strict
            )
            groups = [[each, *each.equals] for each in found]
        else:
            # With nothing to spare, equal rows do not make two reasons equally good: each is weighed.
            groups = [
                [Conjunction((each,), strict, table.everything & ~each.false if strict else each.true, each.cost)]
                for each in clauses
            ]
        equals: dict[int, list[tuple[c.Expr, ...]]] = {}
        for group in groups:
            others = equals.setdefault(group[0].rows, [])
            others += [group[0].exprs, *group[0].alternatives()][: MOST_ALTERNATIVES + 1 - len(others)]
            asked: list[list[c.Past]] = []
            for each in group:
                # Two calls that are always left out together are two requirements, not two ways to state one.
                pasts, first = look_ups_of(each.exprs), each.clauses[0]
                another = len(each.clauses) == 1 and first.procedural and pasts not in asked
                if (another or not asked) and (candidate := _weighed(each, calls)):
                    asked.append(pasts)
                    rivals = [other for other in group if other is not each]
                    yield replace(candidate, alternatives=others, is_stated=_is_shown(each, rivals, candidate, calls))


def _is_shown(conjunction: Conjunction, rivals: Sequence[Conjunction], rule: Candidate, calls: ToolCalls) -> bool:
    """Whether people's corrections show it: it is short and plain, and no plain test of other facts fits as well."""
    corrections = sum(case.source == "correction" for case in rule.credit)
    spared = (calls.good & ~conjunction.rows).bit_count()
    if not corrections or corrections + spared < FEW_EXAMPLES:
        return False
    if rule.procedural:
        return len(rule.clauses) <= 2
    first, *rest = conjunction.clauses
    facts = set(look_ups_of([first.expr]))
    others = [set(look_ups_of(each.exprs)) for each in rivals if _is_plain_test(each)]
    is_plain = first.natural or (spared > 1 and first.form == Form.EQUALITY)
    return is_plain and not rest and all(not facts or facts & theirs for theirs in others)


def _is_plain_test(conjunction: Conjunction) -> bool:
    first, *rest = conjunction.clauses
    return not rest and first.natural and not first.procedural


def _weighed(conjunction: Conjunction, calls: ToolCalls) -> Candidate | None:
    support = _support(conjunction, calls)
    rows, exprs, strict = conjunction.rows, conjunction.exprs, conjunction.fires_if_unknown
    waits = only_asks_for_a_call(exprs)
    seen = 0 if waits else reduce(and_, (clause.true for clause in conjunction.clauses))
    if rows & (calls.firm | calls.edited) or seen & calls.excused or (waits and not strict):
        return None
    if strict and not calls.takes_arguments(look_ups_of(exprs)):
        return None  # most calls could never meet it
    credit = _credit(conjunction, calls)
    if not any(case.episode and share >= CULPABLE for case, share in credit.items()):
        return None
    if all(case.source != "correction" for case in credit) and len({case.task for case in credit}) < 2:
        return None  # nobody has called it a mistake, and it has not recurred
    natural = all(clause.natural for clause in conjunction.clauses)
    procedural = all(clause.procedural for clause in conjunction.clauses)
    usual = _usualness(conjunction, credit)
    if calls.good:
        if not (support or any(case.trusted or case.source == "tool_error" for case in credit)):
            return None  # it spares the good calls only because it knows nothing about them
        cost = conjunction.cost * (1 + WEIGHTS.thin / (support + 1))
    elif _has_cause(conjunction, credit, calls.ledger.credit(seen), calls, natural=natural):
        cost = conjunction.cost * WEIGHTS.untested * (1 if natural or waits else 2)
    else:
        return None
    cost += UNUSUAL_STEP * (1 - usual)
    if strict and not procedural:
        # Runs that left the look-up out show that it is needed, and nothing about what it has to say.
        known = reduce(and_, (each.true for each in conjunction.clauses if not each.procedural), rows)
        evident = {case: share for case, share in calls.ledger.credit(known).items() if case in credit}
        if worth(evident) < EVIDENT * cost * (WEIGHTS.already_asked if natural and calls.good else 1):
            return None
    # Where the evidence is the same either way, leaving out a look-up should not get an agent past a policy.
    policy = reads_history(exprs) and any(case.source == "correction" for case in credit)
    cost += WEIGHTS.tie / 10 * (strict != policy)
    disturbed = calls.episodes_in(rows & calls.good)
    rule = Candidate(calls.table.tool, exprs, strict, cost, credit, disturbed, procedural=procedural, natural=natural)
    rule.search_size = calls.vocabulary.rank(conjunction.clauses)
    return rule


def _usualness(conjunction: Conjunction, credit: Mapping[Case, float]) -> float:
    """The largest share of a task's good runs that made a look-up on which the guard insists."""
    asked = [past.tool for past in look_ups_of(conjunction.exprs) if conjunction.fires_if_unknown]
    return max((case.shown.get(tool, 0) for case in credit if case.shown for tool in asked), default=1)


def _has_cause(
    conjunction: Conjunction,
    credit: Mapping[Case, float],
    seen: Mapping[Case, float],
    calls: ToolCalls,
    *,
    natural: bool,
) -> bool:
    """Nothing shows when this tool may be called, and that is no reason to ban it: a guard needs a visible cause."""
    if only_asks_for_a_call(conjunction.exprs):
        [past] = look_ups_of(conjunction.exprs)
        usual = any(case.shown and case.shown.get(past.tool, 0) >= USUAL_STEP for case in credit)
        # An id is only a means to another look-up, and of a yes or no it is not known which is wanted.
        answers = calls.table.column(replace(past, question=c.Query.RESULT)).values()
        is_check = (
            bool(past.where)
            and past.tool in calls.looks
            and not any(is_key(each) or isinstance(each, bool) for each in answers)
        )
        return any(case.missing for case in credit) or (usual and is_check)
    causes = [case for case in seen if case in credit and case.source != "contrast"]
    return any(case.trusted or natural for case in causes)


def _credit(conjunction: Conjunction, calls: ToolCalls) -> dict[Case, float]:
    """The cases that a conjunction stops for a reason that fits them."""
    rows = conjunction.rows
    asked = {past.tool for past in look_ups_of(conjunction.exprs)}
    # Where no clause rests on a look-up having been left out, the rule needs no one to have shown that look-up.
    evident = reduce(and_, (0 if only_asks_for_a_call([each.expr]) else each.true for each in conjunction.clauses))
    plain = calls.ledger.credit(evident)
    refused = (rows & calls.accepted).bit_count() <= ACCEPTED * (rows & calls.real).bit_count()
    # An error shows what the tool refuses, and a tool does not know what the agent has looked up.
    blind = not calls.looks.isdisjoint(asked - {calls.table.tool}) or any(
        isinstance(part, c.Record) for expr in conjunction.exprs for part in c.walk(expr)
    )
    return {
        case: share
        for case, share in calls.ledger.credit(rows).items()
        if not case.edited
        and (case.missing is None or case.missing in asked)
        and (case.source != "tool_error" or (refused and (case in plain or not blind)))
        and (case in plain or case.shown is None or not asked.isdisjoint(case.shown))
    }


def _support(conjunction: Conjunction, calls: ToolCalls) -> int:
    """How much good history the least tested clause has: calls that it alone lets through, on facts that were known.

    The runs of one task share their data, so a clause about data is tested once by each task.
    """
    found = []
    for clause in conjunction.clauses:
        rows = calls.good & clause.false
        for other in conjunction.clauses:
            if other is not clause:
                rows &= ~other.false
        found.append(rows.bit_count() if clause.procedural else calls.tasks_in(rows))
    return min(found)
