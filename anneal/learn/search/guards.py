"""Learning when a call must not be made, or not yet."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Case
from anneal.learn.evidence.tool_calls import ToolCalls
from anneal.learn.priors.names import only_looks
from anneal.learn.search.conjunctions import all_of
from anneal.learn.search.cover import Candidate, cover, worth
from anneal.learn.search.scores import ALREADY_ASKED, guard_candidates, only_asks_for_a_call
from anneal.learn.terms.clauses import is_procedural
from anneal.learn.terms.paths import look_ups_of

HABIT = 6  # good calls that must all obey a rule before it is adopted for a tool with no case of its own
COMMON = 3  # tools that must share a rule before less is asked, as of logging in
FEW_CALLS = 2  # good calls that must obey a common rule


def learn_guards(
    grounds: Mapping[str, ToolCalls], rivals: Sequence[Candidate], settled: dict[Case, float]
) -> list[Candidate]:
    candidates = [candidate for ground in grounds.values() for candidate in guard_candidates(ground)]
    # The plainest kinds of rule choose first, so that an odd test never gets the credit for a look-up left out.
    chosen = cover([each for each in candidates if each.procedural and len(each.clauses) == 1], settled)
    chosen += cover([*rivals, *(each for each in candidates if each.natural or each.procedural)], settled)
    chosen += cover(candidates, settled)
    chosen += _habits(candidates, chosen, grounds)
    chosen += cover(list(_answers(candidates, chosen)), settled)
    chosen += _widened(chosen, grounds, settled)
    chosen += _refreshed(chosen, grounds)
    return _without_loops(_merged(chosen))


def requirement_of(guard: Candidate) -> c.Past | None:
    """The one call that a guard insists on, if it is of that kind."""
    if guard.rewrite or guard.suggestion or len(guard.clauses) != 1:
        return None
    pasts = look_ups_of(guard.clauses)
    if len(pasts) != 1 or pasts[0].tool == guard.tool or isinstance(guard.clauses[0], c.Past):
        return None
    return pasts[0] if guard.fires_if_unknown or only_asks_for_a_call(guard.clauses) else None


def prerequisite_of(guard: Candidate) -> tuple[c.Past, c.Expr] | None:
    """The call that a guard insists on wherever its other clauses hold, and the clause that does so.

    Two checks left out are a choice between them, and neither is a prerequisite.
    """
    asking = list(filter(is_procedural, guard.clauses)) or [each for each in guard.clauses if look_ups_of([each])]
    if len(asking) != 1:
        return None
    past = requirement_of(replace(guard, clauses=(asking[0],)))
    others = look_ups_of([each for each in guard.clauses if each != asking[0]])
    return (past, asking[0]) if past and past not in others else None


def _habits(
    candidates: Sequence[Candidate], chosen: Sequence[Candidate], grounds: Mapping[str, ToolCalls]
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


def _widened(
    chosen: Sequence[Candidate], grounds: Mapping[str, ToolCalls], settled: Mapping[Case, float]
) -> list[Candidate]:
    """A requirement or a precondition that is proved on one tool, extended to others whose good calls obey it."""
    have = {(each.tool, each.idea) for each in chosen}
    found: list[Candidate] = []
    models = [
        each for each in {each.idea: each for each in chosen}.values() if requirement_of(each) or _is_precondition(each)
    ]
    # Twice over: a rule may turn out to be common only once it has been extended.
    for model in models * 2:
        common = Counter(idea for _, idea in have)[model.idea] >= COMMON and requirement_of(model) is not None
        pasts = look_ups_of(model.clauses)
        if requirement_of(model) and any(_is_unrelated(past, grounds) for past in pasts):
            continue
        asked = {past.tool for past in pasts}
        for tool, ground in grounds.items():
            if tool in asked or not ground.acts or (tool, model.idea) in have:
                continue
            true, false = ground.table.split(all_of(model.clauses))
            rows = ground.table.everything & ~false if model.fires_if_unknown else true
            credit, stopped = ground.ledger.credit(rows), rows & ground.good
            if stopped and not (common and stopped.bit_count() <= min(ground.tolerance, worth(credit, settled))):
                continue
            vouched = rows & (ground.firm | ground.edited)
            if (false & ground.good).bit_count() >= (FEW_CALLS if common else HABIT) and not vouched:
                have.add((tool, model.idea))
                found.append(replace(model, tool=tool, credit=credit, disturbed=ground.episodes_in(stopped)))
    return found


def _is_unrelated(past: c.Past, grounds: Mapping[str, ToolCalls]) -> bool:
    """Whether it asks for any call of a tool, although that tool's calls are about something."""
    return not past.where and past.tool in grounds and any(each.args for each in grounds[past.tool].table.moments)


def _is_precondition(guard: Candidate) -> bool:
    """Whether it is one test that a tool itself enforces."""
    return len(guard.clauses) == 1 and any(case.source == "tool_error" for case in guard.credit)


def _refreshed(chosen: Sequence[Candidate], grounds: Mapping[str, ToolCalls]) -> list[Candidate]:
    """A look-up goes stale when an action changes the record. Where actions return the record, test theirs too."""
    found = []
    for guard in chosen:
        match guard.clauses:
            case [
                c.Compare(op, c.Get(c.Past(c.Query.RESULT, source, where), c.Const(str(key))), c.Const() as value)
            ] if where:
                writers = [tool for tool, ground in grounds.items() if tool != source and _returns(ground, where, key)]
            case _:
                continue
        ground, tests, rows = grounds[guard.tool], [], 0
        for tool in writers:
            test = c.Compare(op, c.at(c.Past(c.Query.RESULT, tool, where), key), value)
            true, _ = ground.table.split(test)
            if not true & (ground.good | ground.edited):
                tests.append(test)
                rows |= true
        if tests:
            either = c.Or(tuple(tests)) if len(tests) > 1 else tests[0]
            found.append(Candidate(guard.tool, (either,), False, guard.cost, ground.ledger.credit(rows)))
    needed = {each.idea for each in found if any(case.episode for case in each.credit)}
    return [each for each in found if each.idea in needed]


def _returns(ground: ToolCalls, where: Sequence[tuple[str, c.Expr]], key: str) -> bool:
    """Whether a tool is an action that takes these arguments and answers with this field."""
    return not only_looks(ground.table.tool) and any(
        isinstance(each.call.result, dict) and key in each.call.result and all(name in each.args for name, _ in where)
        for each in ground.table.moments
    )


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
        if only_asks_for_a_call(each.clauses) and (stronger := tests.get((each.tool, requirement_of(each)))):
            found[stronger] = replace(found[stronger], credit={**each.credit, **found[stronger].credit})
            del found[key]
    return list(found.values())


def _tests_an_answer(guard: Candidate) -> bool:
    return requirement_of(guard) is not None and not only_asks_for_a_call(guard.clauses)


def _without_loops(chosen: Sequence[Candidate]) -> list[Candidate]:
    """Drop the later of the guards that would have two tools wait for each other."""
    waits_for: dict[str, set[str]] = {}

    def reaches(start: str, goal: str) -> bool:
        return start == goal or any(reaches(tool, goal) for tool in waits_for.get(start, ()))

    kept = []
    for each in chosen:
        strict = each.fires_if_unknown and len(each.clauses) == 1 and not isinstance(each.clauses[0], c.Past)
        needed = {past.tool for past in look_ups_of(each.clauses)} if strict else set()
        if prerequisite := prerequisite_of(each):
            needed.add(prerequisite[0].tool)
        if not any(reaches(tool, each.tool) for tool in needed):
            waits_for.setdefault(each.tool, set()).update(needed)
            kept.append(each)
    return kept
