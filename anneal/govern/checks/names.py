"""`existence` and `type`: all that a patch or a graph names is there, and fits its schema."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.govern.checks.change import BundleChange, graph_with, with_edits
from anneal.govern.checks.messages import abridged
from anneal.govern.checks.typecheck import BOOLEAN, TypeChecker, TypeProblem
from anneal.govern.solver.substitution import literal
from anneal.model.effects import GUARDS, REFUSALS, EffectKind
from anneal.model.findings import Finding
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.reasons import stale_numbers
from anneal.model.rule import Rule


def of_patch(patch: Patch, graph: Graph | None) -> list[Finding]:
    found = _findings(patch.id, (patch.id,), complaints(patch.rule, graph), graph)
    if patch.rule.effect in GUARDS and patch.if_unknown is None and (optional := _optional_facts(patch.rule, graph)):
        text = f"{patch.id} reads {abridged(optional)}, which may be missing, and a guard then fires."
        found.append(Finding("type", "warning", (patch.id,), text, hint="say if_unknown: fire or if_unknown: skip"))
    if patch.rule.effect in REFUSALS and (numbers := stale_numbers(patch.rule)):
        text = f"The reason of {patch.id} says {abridged(numbers)}, which is no threshold of its condition."
        hint = "write {why} in the reason, and it is made from the condition"
        found.append(Finding("stale_reason", "warning", (patch.id,), text, hint=hint))
    return found


def of_graph(graph: Graph) -> list[Finding]:
    checker = TypeChecker(graph, None)
    for part in [*graph.machine.nodes.values(), *graph.machine.graph.get("edges", ())]:
        _graph_part(checker, part)
    return _findings("The graph", (), checker.complaints, graph)


def of_edits(change: BundleChange) -> Iterator[Finding]:
    """Edits that do not fit the graph, and approved patches that the change leaves naming what is gone."""
    if change.base is None:
        return
    editors = {rule.id for rule in change.after if rule.edits and rule.id in change.new}
    editors |= {change.displaced[rule.id] for rule in change.before if rule.edits and rule.id in change.displaced}
    if not editors:
        return
    for name, complaint in stranded(change.base, change.before, change.after).items():
        if name not in change.new:
            subject = f"With {abridged(change.in_order(editors))}, {name}"
            yield from _findings(subject, change.in_order([name, *editors]), [complaint], change.graph)
    for name, error in with_edits(change.base, change.after).misfits.items():
        if name in change.new:
            yield Finding("existence", "error", (name,), f"{name} cannot be applied: {error.message}.", hint=error.hint)


def stranded(base: Graph, before: list[Rule], after: list[Rule]) -> dict[str, TypeProblem]:
    """The rules that fitted the graph as edited `before`, and do not fit it as edited `after`."""
    old, new = graph_with(base, before), graph_with(base, after)
    if old is None or new is None or old == new:
        return {}
    already = with_edits(base, before).misfits
    found = {
        name: TypeProblem("existence", f"cannot be applied: {error.message}", error.hint, by_schema=False)
        for name, error in with_edits(base, after).misfits.items()
        if name not in already
    }
    for rule in after if old.nodes.keys() - new.nodes.keys() else ():
        if rule.state or c.Fact("state") in c.walk(rule.when):
            known = {complaint.text for complaint in complaints(rule, old)}
            if fresh := [complaint for complaint in complaints(rule, new) if complaint.text not in known]:
                found[rule.id] = fresh[0]
    return found


def complaints(rule: Rule, graph: Graph | None) -> list[TypeProblem]:
    own = TypeChecker(graph, None)
    for kind, name in [*(("tool", tool) for tool in rule.tools), ("state", rule.state), ("tool", rule.target)]:
        if name is not None:
            own.exists(kind, name)
    for edit in rule.edits:
        for detail in edit.values():
            _graph_part(own, detail if isinstance(detail, Mapping) else {})
    if rule.effect == EffectKind.REPLACE and rule.target:
        for name in own.schema(rule.target, "args").required:
            if name not in dict(rule.args):
                own.complaints.append(
                    TypeProblem("type", f"calls {rule.target} without its required argument {name!r}")
                )
    readings = [_reading(rule, graph, tool).complaints for tool in _tools(rule, graph)]
    # One condition may serve several tools, so a fact need only make sense for one of them.
    texts = [{complaint.text for complaint in reading} for reading in readings]
    everywhere = [complaint for complaint in readings[0] if all(complaint.text in some for some in texts)]
    return own.complaints + everywhere + (_settings(rule, graph) if rule.effect == EffectKind.SET_ARGS else [])


def _tools(rule: Rule, graph: Graph | None) -> list[str | None]:
    return [*(rule.tools or (graph.tools if graph and rule.moment == "tool" else ()))] or [None]


def _reading(rule: Rule, graph: Graph | None, tool: str | None) -> TypeChecker:
    checker = TypeChecker(graph, tool)
    for condition in filter(None, (rule.when, rule.expect)):
        checker.expect(condition, BOOLEAN, {})
    if rule.target:
        checker.arguments(rule.target, rule.args, {})
    else:
        checker.shape(c.Object(rule.args), {})
    return checker


def _settings(rule: Rule, graph: Graph | None) -> list[TypeProblem]:
    """Each tool that the scope names must take the arguments; of a state's tools, one must."""
    each = []
    for tool in filter(None, _tools(rule, graph)):
        checker = TypeChecker(graph, tool)
        checker.arguments(tool, rule.args, {})
        each.append(checker.complaints)
    if rule.tools:
        return [complaint for some in each for complaint in some]
    return min(each, key=lambda some: (len(some), [x.check for x in some].count("existence")), default=[])


def _graph_part(checker: TypeChecker, part: Mapping[str, Any]) -> None:
    """A node or an edge."""
    if "when" in part:
        checker.expect(parse(part["when"]), BOOLEAN, {})
    if "tool" in part and part.get("args"):
        checker.arguments(part["tool"], tuple((name, literal(value)) for name, value in part["args"].items()), {})


def _optional_facts(rule: Rule, graph: Graph | None) -> list[str]:
    """Those that the condition reads without asking `has`. A mined schema does not say what is optional."""
    if graph and graph.mined:
        return []
    tested = {part.operands[0] for part in c.walk(rule.when) if isinstance(part, c.Apply) and part.function == "has"}
    tested |= {inner for path in tested for inner in c.walk(path)}
    optional: list[c.Expr] = []
    for tool in _tools(rule, graph):
        checker = TypeChecker(graph, tool)
        checker.shape(rule.when, {})
        optional += checker.optional
    return list(dict.fromkeys(spell(fact) for fact in optional if fact not in tested))


def _findings(subject: str, ids: tuple[str, ...], found: Iterable[TypeProblem], graph: Graph | None) -> list[Finding]:
    mined = bool(graph and graph.mined)
    return [
        Finding(check, "warning" if mined and by_schema else "error", ids, f"{subject} {text}.", hint=hint)
        for check, text, hint, by_schema in dict.fromkeys(found)
    ]
