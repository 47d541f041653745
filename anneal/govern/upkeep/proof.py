"""Proofs that a change to a bundle changes no decision.

Two decisions are the same if they have the same kind, call and hints. Where several patches of one kind and priority
match, the wording that the model gets depends on their order, and is not preserved.
"""

from collections import defaultdict
from collections.abc import Sequence

from anneal.conditions import tree as c
from anneal.conditions.facts import Facts
from anneal.govern.checks.change import graph_with, shared_tools
from anneal.govern.solver.claims import Claim, all_of, any_of, fires, true_of, untrue, with_conditions
from anneal.govern.solver.search import Solver
from anneal.govern.solver.substitution import ARGS, UNKNOWABLE
from anneal.model.effects import REFUSALS, REWRITES, EffectKind
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.rule import Rule


def action(rule: Rule) -> object:
    """What a rule does once it fires. The text counts only for a hint."""
    return (
        rule.effect,
        rule.target,
        frozenset(rule.args),
        rule.expect,
        rule.text if rule.effect == EffectKind.HINT else None,
    )


def dominates(strong: Rule, weak: Rule) -> bool:
    """Whether `strong` has all of `weak`'s tools in its scope, and leaves it nothing to add where both fire."""
    if strong.edits or weak.edits or strong.moment != weak.moment:
        return False
    if strong.tools and not (weak.tools and set(weak.tools) <= set(strong.tools)):
        return False
    if strong.effect == weak.effect:
        if action(strong) != action(weak):
            return False
        if weak.effect in (*REFUSALS, EffectKind.HINT):
            return strong.priority >= weak.priority
        # A whole state's requirement lets the required call itself through, which one on a tool does not.
        return strong.rank >= weak.rank and (
            weak.effect != EffectKind.REQUIRE or bool(strong.tools) == bool(weak.tools)
        )
    # Hints are given beside any decision, and a state's replacement acts before there is a call to refuse.
    if strong.effect not in REFUSALS or weak.effect == EffectKind.HINT or weak.covers("model", None):
        return False
    acts_as = EffectKind.BLOCK if weak.expect else weak.effect
    return acts_as not in REFUSALS or REFUSALS.index(strong.effect) <= REFUSALS.index(acts_as)


def order_matters(one: Rule, other: Rule) -> bool:
    """Whether only their order in the bundle says what happens where both fire."""
    if one.rank != other.rank or not shared_tools(one, other) or action(one) == action(other):
        return False
    if one.effect == other.effect == EffectKind.SET_ARGS:
        theirs = dict(other.args)
        return any(theirs.get(name, value) != value for name, value in one.args)
    return one.effect == other.effect == EffectKind.REQUIRE or (one.effect in REWRITES and other.effect in REWRITES)


class Prover:
    """Proofs about one bundle. Every answer is False where the solver cannot tell."""

    def __init__(self, bundle: Sequence[Patch], graph: Graph | None) -> None:
        self.bundle = bundle
        self.position = {patch.id: position for position, patch in enumerate(bundle)}
        # Guards exist for calls that break the rules, so no proof may rely on a schema.
        # Marking the graph as mined makes the solver ignore its schemas.
        edited = graph_with(graph, [patch.rule for patch in bundle])
        self._solver = Solver(Graph.of(edited.to_data() | {"mined": True}) if edited else None)
        self._counterexamples: dict[str, list[Facts]] = defaultdict(list)

    def never(self, claim: Claim) -> bool:
        """Whether the claim is false at every moment, even one whose arguments are broken JSON."""
        if not self._solver.refutes(claim, None):
            return False
        broken = with_conditions(claim, lambda condition: c.substituted(condition, {ARGS: UNKNOWABLE}))
        return self._solver.refutes(broken, None) is True

    def covers(self, strong: Patch, weak: Patch) -> bool:
        """Whether `strong` fires wherever `weak` does, and dominates it. The caller checks their order."""
        if (weak.essential and not strong.essential) or not dominates(strong.rule, weak.rule):
            return False
        # A counterexample against one patch usually serves against others, and evaluating is cheaper than solving.
        alone, counterexamples = all_of(untrue(fires(strong.rule)), fires(weak.rule)), self._counterexamples[weak.id]
        if any(true_of(alone, facts) for facts in counterexamples):
            return False
        possible, witness = self._solver.find(alone, next(iter(weak.rule.tools), None))
        if witness is not None:
            counterexamples.append(self._solver.facts(witness))
        return possible is False and self.never(alone)

    def is_equivalent(self, successor: Patch) -> bool:
        """Whether `successor`, put at the end of the bundle, decides just as the patches that it replaces."""
        new, ids = successor.rule, {successor.id, *successor.supersedes}
        gone = [patch for patch in self.bundle if patch.id in ids]
        if not all(dominates(new, old.rule) and (successor.essential or not old.essential) for old in gone):
            return False
        equivalent = [old.rule for old in gone if dominates(old.rule, new)]
        fires_less = all_of(any_of(*(fires(old.rule) for old in gone)), untrue(fires(new)))
        fires_more = all_of(fires(new), untrue(any_of(*map(fires, equivalent))))
        rivals = [patch.rule for patch in self.bundle if patch.id not in ids and order_matters(new, patch.rule)]
        overtakes = (all_of(fires(new), fires(rival), self._leads(rival, equivalent)) for rival in rivals)
        return all(map(self.never, (fires_less, fires_more))) and all(map(self.never, overtakes))

    def _leads(self, rival: Rule, rules: Sequence[Rule]) -> Claim:
        """None of the rules that come after `rival`, and so beat it, fires."""
        return untrue(any_of(*(fires(rule) for rule in rules if self.position[rule.id] > self.position[rival.id])))
