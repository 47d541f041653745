"""Concrete cases from the solver: at the boundary of one condition, or telling two conditions apart."""

from collections.abc import Iterator
from itertools import islice

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.govern.checks.change import graph_with, tools_of
from anneal.govern.solver.claims import Claim, Is, all_of, fires, scoped, untrue
from anneal.govern.solver.search import Solver, SolverAnswer, Witness
from anneal.model.decision import decide, scan
from anneal.model.effects import DecisionKind
from anneal.model.graph import Graph
from anneal.model.patch import Example, Patch
from anneal.model.rule import Rule


def separating_case(rule_a: Rule, rule_b: Rule, graph: Graph | None) -> Witness | None:
    """A case, confirmed by the evaluator, in which `rule_a` fires and `rule_b` does not."""
    return _separate(rule_a, rule_b, graph).witness


def implies(rule_a: Rule, rule_b: Rule, graph: Graph | None) -> bool | None:
    """Whether `rule_b` fires wherever `rule_a` does; None where the solver cannot tell."""
    possible = _separate(rule_a, rule_b, graph).possible
    return None if possible is None else not possible


def _separate(one: Rule, other: Rule, graph: Graph | None) -> SolverAnswer:
    solver, answer = Solver(graph), SolverAnswer(False)
    if one.edits:
        return answer
    every_tool = [*(graph.tools if graph and one.moment == "tool" else ()), None]
    for tool in one.tools or every_tool:
        found = solver.find(all_of(fires(one), untrue(other.covers(one.moment, tool) and fires(other))), tool)
        if found.possible:
            return found
        if found.possible is None:
            answer = found
    return answer


def boundary_cases(patch: Patch, graph: Graph | None, limit: int = 6) -> list[Example]:
    """Pairs of cases just inside and just outside the condition, in which one term makes the difference."""
    rule = patch.rule
    if rule.edits:
        return []
    solver, cases, seen = Solver(graph_with(graph, [rule])), list[Example](), []
    tool = tools_of(rule)[0] or _some_tool(rule, graph)
    in_scope = Is(scoped(Rule(rule.id, rule.effect, state=rule.state)))
    for term, decisive in islice(_decisive(rule.when, True), 4 * max(limit, 0)):
        for value in (True, False):
            claim = all_of(in_scope, decisive, Is(term, value))
            tries = (solver.find(all_of(claim, edge), tool).witness for edge in _edges(term))
            witness = next((witness for witness in tries if witness is not None), None)
            if witness is not None and witness not in seen:
                seen.append(witness)
                cases.append(_example(rule, f"{spell(term)} is {str(value).lower()}", witness, solver))
            if len(cases) == limit:
                return cases
    return cases


def _some_tool(rule: Rule, graph: Graph | None) -> str | None:
    """A tool to use in the cases of a patch whose scope names no tool."""
    if graph is None or rule.moment != "tool":
        return None
    nearby = [graph.nodes[edge.to].tool for edge in graph.edges if edge.source == rule.state]
    return next((tool for tool in [*nearby, *graph.tools] if tool and tool != rule.target), None)


def _decisive(expr: c.Expr, around: Claim) -> Iterator[tuple[c.Expr, Claim]]:
    """Each term, with what the others must be for it to decide the whole."""
    if isinstance(expr, c.Not):
        yield from _decisive(expr.operand, around)
    elif isinstance(expr, c.And | c.Or):
        for index, part in enumerate(expr.operands):
            others = [Is(other, isinstance(expr, c.And)) for i, other in enumerate(expr.operands) if i != index]
            yield from _decisive(part, all_of(around, *others))
    else:
        yield expr, around


def _edges(term: c.Expr) -> Iterator[Claim]:
    """Constraints to try in turn: on the term's threshold, next to it, and then anywhere."""
    if isinstance(term, c.Compare) and term.op not in ("in", "not in"):
        distance = c.Apply("abs", (c.Arith("-", term.left, term.right),))
        yield Is(c.Compare("==", term.left, term.right))
        yield Is(c.Compare("==", distance, c.Const(1)))
        yield Is(c.Compare("<", distance, c.Const(1)))
    yield True


def _example(rule: Rule, name: str, witness: Witness, solver: Solver) -> Example:
    typed = solver.machine.typed if solver.machine else lambda _, args: args
    decision = decide(scan([rule]), rule.moment, witness.get("tool"), solver.facts(witness), typed)
    expected = {"expect_args": decision.args} if decision.kind == DecisionKind.REWRITE else {}
    return Example.of({"name": name, **witness, "expect": decision.kind, **expected})
