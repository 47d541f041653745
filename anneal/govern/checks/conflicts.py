"""`conflict`: two patches that can match one call and prescribe different things."""

from collections.abc import Iterator
from functools import partial

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts
from anneal.conditions.values import same
from anneal.govern.checks.calls import SymbolicCall, alters, computable, folded, uses
from anneal.govern.checks.change import BundleChange, shared_tools, tools_of
from anneal.govern.checks.messages import call_text, circumstances, shown, terms_of, undecided
from anneal.govern.solver.claims import Claim, Is, all_of, any_of, fires, untrue
from anneal.govern.solver.search import Solver, Witness
from anneal.model.decision import decide, scan
from anneal.model.effects import REWRITES, DecisionKind, EffectKind
from anneal.model.findings import Finding
from anneal.model.rule import Rule


def conflicts(rule: Rule, change: BundleChange) -> Iterator[Finding]:
    """The conflicts between the candidate `rule` and each earlier rule."""
    return filter(None, (conflict(rule, other, change) for other in change.earlier_than(rule)))


def conflict(rule: Rule, other: Rule, change: BundleChange) -> Finding | None:
    if rule.effect in REWRITES and other.effect in REWRITES and rule.priority == other.priority:
        both_fire_if_unknown = rule.fires_if_unknown and other.fires_if_unknown
        if shared_tools(rule, other) and (both_fire_if_unknown or not change.are_exclusive(rule, other)):
            return _conflicting_rewrites(other, rule, change.solver)
    elif EffectKind.BLOCK in (rule.effect, other.effect) and (rule.effect in REWRITES or other.effect in REWRITES):
        rewrite, block = (rule, other) if other.effect == EffectKind.BLOCK else (other, rule)
        overlap = block.covers("tool", rewrite.target) if rewrite.target else shared_tools(rewrite, block)
        if overlap and (rewrite.fires_if_unknown or not change.are_exclusive(rule, other, same_call=False)):
            return _blocked_rewrite(rewrite, block, (other.id, rule.id), change.solver)
    return None


def _conflicting_rewrites(old: Rule, new: Rule, solver: Solver) -> Finding | None:
    ids, unsettled = (old.id, new.id), False
    for tool in shared_tools(old, new):
        one, other = (SymbolicCall(tool).then(rule, solver.machine) for rule in (old, new))
        differ = _differ(one, other, whole=old.effect == new.effect == EffectKind.REPLACE)
        claim = all_of(differ, fires(old), fires(new), computable(old), computable(new))
        possible, witness = solver.find(claim, tool) if claim is not False else (False, None)
        if witness is not None:
            text = f"{_disagreement(old, new, one, other, solver.facts(witness))} {circumstances(witness)}."
            ways = f"`anneal resolve {new.id} {old.id}` with --narrow ({new.id} yields), --priority or --supersede"
            return Finding("conflict", "error", ids, text, witness, f"run {ways} ({new.id} wins)")
        unsettled |= possible is None
    return (
        undecided(ids, f"{old.id} and {new.id}, which disagree, can match one call", terms_of(old, new))
        if unsettled
        else None
    )


def _differ(one: SymbolicCall, other: SymbolicCall, *, whole: bool) -> Claim:
    if one.tool != other.tool or (whole and one.args.keys() != other.args.keys()):
        return whole
    pairs = [(value, other.args[name]) for name, value in one.args.items() if other.args.get(name, value) != value]
    return any_of(*(Is(c.Compare("!=", *pair)) for pair in pairs))


def _disagreement(old: Rule, new: Rule, one: SymbolicCall, other: SymbolicCall, facts: Facts) -> str:
    first, second = ({name: evaluate(value, facts) for name, value in call.args.items()} for call in (one, other))
    if old.target and new.target:
        return f"{old.id} calls {call_text(old.target, first)} and {new.id} calls {call_text(new.target, second)}"
    name = next(name for name in first if name in second and not same(first[name], second[name]))
    return f"{old.id} sets {name} to {shown(first[name])} and {new.id} sets it to {shown(second[name])}"


def _blocked_rewrite(rewrite: Rule, block: Rule, ids: tuple[str, str], solver: Solver) -> Finding | None:
    """A finding if the block stops the result of every rewrite whose original call it allowed."""
    tools = tools_of(rewrite) if rewrite.tools or rewrite.target else tools_of(block)
    for tool in (tool for tool in tools if block.covers("tool", rewrite.target or tool)):
        before = block.covers("tool", tool) and fires(block)
        after = SymbolicCall(tool).then(rewrite, solver.machine).triggers(block)
        if before == after:
            continue
        rewritten = all_of(fires(rewrite), computable(rewrite), alters(rewrite, tool), untrue(before))
        after = folded(after, solver.machine)
        escapes = all_of(rewritten, untrue(after))
        always = solver.refutes(escapes, tool)
        if always is False and uses(block.when, "matches", "similar") and _tests_rewritten_text(rewrite, block):
            can_escape = solver.find(escapes, tool).possible
            always = None if can_escape is None else not can_escape
        if always is False:
            continue
        possible, witness = solver.find(all_of(rewritten, after), tool, partial(_blocks, rewrite, block, tool, solver))
        if always and witness is not None:
            return _refusal(rewrite, block, ids, witness)
        if possible is not False:
            return undecided(ids, f"{block.id} refuses every call that {rewrite.id} makes", terms_of(block, rewrite))
    return None


def _tests_rewritten_text(rewrite: Rule, block: Rule) -> bool:
    texts = [
        part for part in c.walk(block.when) if isinstance(part, c.Apply) and part.function in ("matches", "similar")
    ]
    written = {c.at(c.Fact("args"), name) for name, _ in rewrite.args}
    return any(inner in written for part in texts for inner in c.walk(part))


def _blocks(rewrite: Rule, block: Rule, tool: str | None, solver: Solver, facts: Facts) -> bool:
    typed = solver.machine.typed if solver.machine else lambda _, args: args
    decision = decide(scan([rewrite, block]), "tool", tool, facts, typed)
    return decision.kind == DecisionKind.BLOCK and rewrite.id in decision.patches


def _refusal(rewrite: Rule, block: Rule, ids: tuple[str, str], witness: Witness) -> Finding:
    text = f"{block.id} refuses every call that {rewrite.id} rewrites, such as {circumstances(witness)}."
    old, new = ids
    hint = f"run `anneal resolve {new} {old}` with --narrow ({new} yields) or --supersede ({new} wins)"
    return Finding("conflict", "error", ids, text, witness, hint)
