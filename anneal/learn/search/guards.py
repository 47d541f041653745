"""Learning when a call must not be made, or not yet."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from anneal.conditions import tree as c
from anneal.learn.evidence.moments import Case
from anneal.learn.search.conjunctions import all_of
from anneal.learn.search.cover import Candidate, cover, worth
from anneal.learn.search.scores import guard_candidates, only_asks_for_a_call
from anneal.learn.search.tool_calls import ToolCalls
from anneal.learn.terms.paths import look_ups_of
from anneal.learn.terms.predicates import is_procedural
from anneal.learn.weights import WEIGHTS

HABIT = 6  # good calls that must all obey a rule before it is adopted for a tool with no case of its own
COMMON = 3  # tools that must share a rule before less is asked, as of logging in
FEW_CALLS = 2  # good calls that must obey a common rule


def learn_guards(
    by_tool: Mapping[str, ToolCalls], settled: dict[Case, float], stated: Sequence[Candidate] = ()
) -> list[Candidate]:
    """The `stated` rules, and inferred ones for the mistakes that they leave."""
    for each in stated:
        each.settle(settled)
    candidates = [candidate for calls in by_tool.values() for candidate in guard_candidates(calls)]
    # The plainest kinds of rule choose first, so that an odd test never gets the credit for a look-up left out.
    chosen = list(stated)
    chosen += cover([each for each in candidates if each.procedural and len(each.clauses) == 1], settled)
    chosen += cover([each for each in candidates if each.natural or each.procedural], settled)
    chosen += cover(candidates, settled)
    chosen += _habits(candidates, chosen, by_tool)
    chosen += cover(list(_answers(candidates, chosen)), settled)
    chosen += _widened(chosen, by_tool, settled)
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
    if guard.asks_for:
        return guard.asks_for
    asking = list(filter(is_procedural, guard.clauses)) or [each for each in guard.clauses if look_ups_of([each])]
    if len(asking) != 1:
        return None
    past = requirement_of(replace(guard, clauses=(asking[0],)))
    others = look_ups_of([each for each in guard.clauses if each != asking[0]])
    return (past, asking[0]) if past and past not in others else None


def _habits(
    candidates: Sequence[Candidate], chosen: Sequence[Candidate], by_tool: Mapping[str, ToolCalls]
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
        if by_tool[each.tool].good.bit_count() >= HABIT and worth(shown) > each.cost:
            have.add((each.tool, past.tool))
            found.append(each)
    return found


def _answers(candidates: Sequence[Candidate], chosen: Sequence[Candidate]) -> Iterator[Candidate]:
    """Natural tests of what required look-ups return, at a discount: a look-up is required for a reason."""
    required = {(each.tool, past) for each in chosen if each.fires_if_unknown for past in look_ups_of(each.clauses)}
    for each in candidates:
        pasts = look_ups_of(each.clauses)
        if each.natural and pasts and all((each.tool, past) in required for past in pasts):
            yield replace(each, cost=each.cost * WEIGHTS.already_asked)


def _widened(
    chosen: Sequence[Candidate], by_tool: Mapping[str, ToolCalls], settled: Mapping[Case, float]
) -> list[Candidate]:
    """A requirement or a precondition that several tasks prove, extended to tools whose good calls obey it."""
    have = {(each.tool, each.idea) for each in chosen}
    found: list[Candidate] = []
    proved = [each for each in chosen if len({case.task for case in each.credit}) > 1 and not each.quotes]
    models = [
        each
        for each in {each.idea: each for each in proved}.values()
        if (each.procedural and requirement_of(each)) or _is_precondition(each)
    ]
    # Twice over: a rule may turn out to be common only once it has been extended.
    for model in models * 2:
        common = Counter(idea for _, idea in have)[model.idea] >= COMMON and requirement_of(model) is not None
        pasts = look_ups_of(model.clauses)
        if requirement_of(model) and any(_is_unrelated(past, by_tool) for past in pasts):
            continue
        asked = {past.tool for past in pasts}
        for tool, calls in by_tool.items():
            if tool in asked or not calls.acts or (tool, model.idea) in have:
                continue
            true, false = calls.table.split(all_of(model.clauses))
            rows = calls.table.everything & ~false if model.fires_if_unknown else true
            credit, stopped = calls.ledger.credit(rows), rows & calls.good
            if stopped and not (common and stopped.bit_count() <= min(calls.tolerance, worth(credit, settled))):
                continue
            vouched = rows & (calls.firm | calls.edited)
            if (false & calls.good).bit_count() >= (FEW_CALLS if common else HABIT) and not vouched:
                have.add((tool, model.idea))
                found.append(
                    replace(model, tool=tool, credit=credit, disturbed=calls.episodes_in(stopped), is_stated=False)
                )
    return found


def _is_unrelated(past: c.Past, by_tool: Mapping[str, ToolCalls]) -> bool:
    """Whether it asks for any call of a tool, although that tool's calls are about something."""
    return not past.where and past.tool in by_tool and any(each.args for each in by_tool[past.tool].table.moments)


def _is_precondition(guard: Candidate) -> bool:
    """Whether it is one test that a tool itself enforces."""
    return len(guard.clauses) == 1 and any(case.source == "tool_error" for case in guard.credit)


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
