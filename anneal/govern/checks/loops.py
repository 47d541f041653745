"""`loop`: cycles of requirements and rewrites, and required calls that another patch prevents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import networkx as nx

from anneal.conditions import tree as c
from anneal.govern.checks.calls import SymbolicCall, alters, computable, folded, unmet
from anneal.govern.checks.change import BundleChange, shared_tools, tools_of
from anneal.govern.checks.messages import abridged, circumstances, terms_of, undecided
from anneal.govern.solver.claims import Claim, Is, all_of, any_of, fires, scoped, untrue
from anneal.govern.solver.search import Solver
from anneal.govern.solver.smt import OutOfBudgetError
from anneal.govern.solver.substitution import ARGS, UNKNOWABLE, substitute
from anneal.model.effects import REWRITES, EffectKind
from anneal.model.findings import Finding
from anneal.model.rule import Rule

_MAX_LINKS = 400  # tried for one candidate; densely linked rules form exponentially many chains
_MAX_TERM = 2_000  # nodes in an argument, which can double at each link
_HINT = "narrow one of the conditions, or drop one of the patches"
_CHANGING = [c.Fact(name) for name in ("user_text", "agent_text", "now")]


def loops(rule: Rule, change: BundleChange) -> Iterator[Finding]:
    """The loops that the candidate `rule` forms with earlier rules."""
    earlier = list(change.earlier_than(rule))
    found = [*_cycles(rule, earlier, change)]
    for other in earlier:
        ids = (other.id, rule.id)
        found += _prevented(rule, other, ids, change) or _prevented(other, rule, ids, change)
        found += _undoing(other, rule, change)
    yield from {(finding.check, finding.patches): finding for finding in reversed(found)}.values()


def _leads_to_call(rule: Rule, tool: str | None) -> bool:
    """Whether the rule leads from a call of `tool` to another call.

    A requirement on a whole state allows the required call itself, and a replacement by the same tool adds no step.
    """
    if rule.target is None or not rule.covers("tool", tool):
        return False
    return rule.target != tool or (rule.effect == EffectKind.REQUIRE and bool(rule.tools))


@dataclass
class _CycleSearch:
    """A depth-first search for a chain of rules that leads from a call back to the rule that it started with."""

    first: Rule
    start: str
    onward: dict[str, list[Rule]]
    solver: Solver
    tried: int = field(default=0, init=False)

    def cycles(self, chain: list[Rule], call: SymbolicCall, so_far: Claim) -> Iterator[tuple[list[Rule], Claim]]:
        rule = chain[-1]
        following = call.then(rule, self.solver.machine)
        self.tried += 1
        if self.tried > _MAX_LINKS or any(_too_large(value) for value in following.args.values()):
            raise OutOfBudgetError
        so_far = all_of(so_far, call.triggers(rule), rule.effect != EffectKind.REQUIRE or unmet(following))
        if self.solver.refutes(so_far, self.start):
            return
        if following.tool == self.start:
            yield chain, all_of(so_far, following.triggers(self.first))
        elif following.tool not in [link.target for link in chain[:-1]]:
            for link in self.onward.get(following.tool or "", ()):
                yield from self.cycles([*chain, link], following, so_far)


def _too_large(expr: c.Expr) -> bool:
    return any(count > _MAX_TERM for count, _ in enumerate(c.walk(expr)))


def _cycles(rule: Rule, earlier: Sequence[Rule], change: BundleChange) -> Iterator[Finding]:
    if rule.target is None:
        return
    links = [link for link in [*earlier, rule] if link.target]
    targets = sorted({link.target for link in links if link.target})
    steps = [(tool, link) for link in links for tool in link.tools or targets if _leads_to_call(link, tool)]
    call_graph = nx.DiGraph([(tool, link.target) for tool, link in steps])
    for start in (tool for tool, link in steps if link is rule):
        leads_back, onward = nx.ancestors(call_graph, start) | {start}, dict[str, list[Rule]]()
        for tool, link in steps:
            if link.target in leads_back:
                onward.setdefault(tool, []).append(link)
        if rule.target not in leads_back:
            continue
        try:
            for chain, claim in _CycleSearch(rule, start, onward, change.solver).cycles(
                [rule], SymbolicCall(start), True
            ):
                possible, witness = change.solver.find(claim, start)
                ids = change.in_order(link.id for link in chain)
                if witness is not None:
                    text = f"{abridged(_described(start, chain))}, {circumstances(witness)}."
                    yield Finding("loop", "error", ids, text, witness, _HINT)
                    return
                if possible is None:
                    yield undecided(ids, f"{abridged(ids)} can go round in a circle", terms_of(*chain))
        except OutOfBudgetError:
            yield undecided((rule.id,), f"{rule.id} is part of a loop")


def _described(start: str, chain: Sequence[Rule]) -> list[str]:
    tools = [start, *(link.target for link in chain)]
    return [
        f"{tool} {'requires' if link.effect == EffectKind.REQUIRE else 'is replaced by'} {link.target} ({link.id})"
        for tool, link in zip(tools, chain, strict=False)
    ]


def _undoing(old: Rule, new: Rule, change: BundleChange) -> Iterator[Finding]:
    """Two rewrites of one tool's arguments, each of which makes the other fire and undoes it."""
    if not (_feeds(old, new) and _feeds(new, old)) or change.are_exclusive(old, new, same_call=False):
        return
    solver = change.solver
    for tool in (tool for tool in shared_tools(old, new) if {old.target, new.target} <= {None, tool}):
        there = SymbolicCall(tool).then(old, solver.machine)
        back = there.then(new, solver.machine)
        names = [name for name, _ in old.args]
        restored = all_of(*(Is(c.Compare("==", c.at(ARGS, n), back.read(c.at(ARGS, n)))) for n in names))
        turns = [fires(old), untrue(fires(new)), there.triggers(new), untrue(there.triggers(old)), back.triggers(old)]
        possible, witness = solver.find(all_of(*turns, computable(old), alters(old, tool), restored), tool)
        if witness is not None:
            text = f"{old.id} and {new.id} each undo what the other does, {circumstances(witness)}."
            yield Finding("loop", "error", (old.id, new.id), text, witness, _HINT)
        elif possible is None:
            yield undecided((old.id, new.id), f"{old.id} and {new.id} undo each other", terms_of(old, new))


def _feeds(writer: Rule, reader: Rule) -> bool:
    if writer.effect not in REWRITES or reader.effect not in REWRITES or not shared_tools(writer, reader):
        return False
    written = {c.at(ARGS, name) for name, _ in writer.args}
    return any(part in written for part in c.walk(reader.when))


def _prevented(need: Rule, other: Rule, ids: tuple[str, str], change: BundleChange) -> list[Finding]:
    """A finding if `other` prevents the call that `need` requires, whatever the agent does first."""
    if need.effect != EffectKind.REQUIRE or other.effect not in (EffectKind.BLOCK, EffectKind.SKIP, *REWRITES):
        return []
    if not other.covers("tool", need.target) or change.are_exclusive(need, other, same_call=False):
        return []
    solver = change.solver
    for tool in tools_of(need):
        wanted = SymbolicCall(tool).then(need, solver.machine)
        regardless = wanted.read(substitute(scoped(other), _changeable))
        stopped = folded(all_of(Is(regardless), _defeats(other, wanted, solver)), solver.machine)
        asked = all_of(fires(need), unmet(wanted))
        possible, witness = solver.find(all_of(asked, stopped), tool)
        if possible is False:
            continue
        always = other.effect == EffectKind.BLOCK and solver.refutes(all_of(asked, untrue(stopped)), tool)
        if witness is None:
            question = f"{other.id} stands against the call that {need.id} requires"
            return (
                [undecided(ids, question, terms_of(need, other))] if always or other.effect != EffectKind.BLOCK else []
            )
        opening = f"{need.id} requires {need.target} {circumstances(witness)}, but {other.id}"
        if other.effect != EffectKind.BLOCK:
            verb = "skips" if other.effect == EffectKind.SKIP else "rewrites"
            text = f"{opening} {verb} that call, so it is asked for again and again."
            return [Finding("loop", "error", ids, text, witness, _HINT)]
        # If it is blocked only sometimes and the graph is closed, the dead-end check tells whether a run gets stuck.
        if always or change.graph is None or change.graph.open:
            text = f"{opening} {'always ' if always else ''}refuses that call."
            return [Finding("unreachable", "error" if always else "warning", ids, text, witness, _HINT)]
    return []


def _changeable(part: c.Expr) -> c.Expr | None:
    return UNKNOWABLE if isinstance(part, c.Lookup) or part in _CHANGING else None


def _defeats(other: Rule, wanted: SymbolicCall, solver: Solver) -> Claim:
    """That the required call no longer meets the requirement once `other` has acted on it."""
    if other.effect not in REWRITES or (made := wanted.then(other, solver.machine)).tool != wanted.tool:
        return True
    changed = [c.Compare("!=", value, made.args[name]) for name, value in wanted.args.items() if name in made.args]
    return not wanted.args.keys() <= made.args.keys() or any_of(*map(Is, changed))
