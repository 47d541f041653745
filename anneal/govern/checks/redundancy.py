"""`never_fires` and `redundant`: a patch that could be left out without changing any decision."""

from collections.abc import Iterator

from anneal.govern.checks.calls import folded
from anneal.govern.checks.change import BundleChange, shared_tools, tools_of
from anneal.govern.checks.messages import terms_of, undecided
from anneal.govern.solver.claims import Is, all_of, fires, scoped, true_of, untrue
from anneal.govern.solver.search import Solver
from anneal.model.effects import REWRITES, STOPS, EffectKind
from anneal.model.findings import Finding
from anneal.model.patch import Patch
from anneal.model.rule import Rule


def never_fires(patch: Patch, solver: Solver) -> Iterator[Finding]:
    rule, ids = patch.rule, (patch.id,)
    if rule.edits:
        return
    answers = {solver.refutes(folded(Is(scoped(rule)), solver.machine), tool) for tool in tools_of(rule)}
    if False in answers:
        return
    hint = "look for terms that contradict each other or the graph's schemas"
    if None in answers:
        yield undecided(ids, f"{patch.id} can fire", terms_of(rule))
    elif all(solver.refutes(fires(rule), tool) for tool in tools_of(rule)):
        yield Finding("never_fires", "error", ids, f"The condition of {patch.id} can never be true.", hint=hint)
    else:
        text = f"The condition of {patch.id} can never be true, so it fires only where a fact is unknown."
        yield Finding("never_fires", "warning" if patch.if_unknown else "error", ids, text, hint=hint)


def redundant(rule: Rule, change: BundleChange) -> Iterator[Finding]:
    """Warnings where an earlier rule makes the candidate `rule` redundant, or the other way round."""
    covered = False
    for other in change.earlier_than(rule):
        if not shared_tools(rule, other) or change.are_exclusive(rule, other):
            continue
        for weak, strong in [(other, rule)] if covered else [(rule, other), (other, rule)]:
            if (verb := _overshadows(strong, weak)) and _fires_with(weak, strong, change):
                text = f"{weak.id} adds nothing: wherever it fires, {strong.id} fires too and {verb}."
                yield Finding("redundant", "warning", (other.id, rule.id), text, hint="drop or narrow one of the two")
                covered |= weak is rule
                break


def _fires_with(weak: Rule, strong: Rule, change: BundleChange) -> bool:
    if strong.tools and not (weak.tools and set(weak.tools) <= set(strong.tools)):
        return False
    alone, solver = all_of(fires(weak), untrue(fires(strong))), change.solver
    examples = change.examples.get(weak.id, ())
    if any(true_of(alone, example) for example in examples):
        return False
    # One cached case in which `weak` fires tells it apart from most other rules without a solver query.
    if not examples and (sample := solver.sample(weak)) and true_of(alone, sample):
        return False
    if not all(solver.refutes(alone, tool) for tool in tools_of(weak)):
        return False
    return not all(solver.refutes(fires(weak), tool) for tool in tools_of(weak))


def _overshadows(strong: Rule, weak: Rule) -> str | None:
    """Why `weak` has no effect where both rules match, as words for the message; None if it has one."""
    if strong.effect == weak.effect == EffectKind.HINT:
        return "says the same" if strong.text == weak.text else None
    if EffectKind.HINT in (strong.effect, weak.effect):
        return None
    alike = (strong.effect, strong.target) == (weak.effect, weak.target) and weak.expect in (None, strong.expect)
    mine, theirs = dict(weak.args), dict(strong.args)
    # Of two equal rewrites, only the one of lower priority is redundant: a third rule may rank between them.
    if alike and (weak.effect not in REWRITES or strong.priority >= weak.priority):
        within = all(theirs.get(name) == value for name, value in mine.items())
        if mine == theirs or (within and weak.effect == EffectKind.SET_ARGS):
            return "does the same"
    if strong.effect in REWRITES:
        hides = EffectKind.REPLACE in (strong.effect, weak.effect) or mine.keys() <= theirs.keys()
        return "wins" if weak.effect in REWRITES and strong.priority > weak.priority and hides else None
    if strong.effect == EffectKind.REQUIRE:  # it stops firing once it is met
        return None
    return "wins" if weak.effect in REWRITES or STOPS.index(strong.effect) < STOPS.index(weak.effect) else None
