"""From a procedure to a graph and patches. No model is asked, and the result is deterministic."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from anneal.conditions import tree as c
from anneal.conditions.printer import spell
from anneal.conditions.values import is_number
from anneal.features.procedures.arrangement import arranged
from anneal.features.procedures.format import MAX_CHECKS
from anneal.features.procedures.frames import wording
from anneal.features.procedures.procedure_file import ProcedureFile
from anneal.features.procedures.program import (
    Check,
    Group,
    Need,
    Program,
    Recipe,
    checks,
    made,
    outlasts,
    patch_prefix,
    program_from,
)
from anneal.model.graph import Graph, Key, Tool
from anneal.model.patch import Patch
from anneal.model.reasons import numbers_in
from anneal.model.rule import WHY
from anneal.text import listed

FALSE = c.Const(False)


class Compilation(NamedTuple):
    program: Program
    graph: Graph
    patches: list[Patch]


def compile_procedure(
    procedure: ProcedureFile, known_tools: Mapping[str, Tool] = {}, keys: Mapping[str, Key] = {}
) -> Compilation:
    """`known_tools` supply what the procedure does not say about its tools, and `keys` are theirs."""
    compiled = arranged(procedure).to_data()
    program = program_from(compiled)
    used = [tool for goal in program.goals.values() for tool in (goal.tool, *(call.tool for call in goal.lookups))]
    used += [call.tool for goal in program.goals.values() for _, call in goal.endings]
    tools: dict[str, Any] = {tool: {} for tool in used}
    for name, tool in (*known_tools.items(), *procedure.tools.items()):
        tools[name] = tools.get(name, {}) | tool.to_data()
    head = {key: value for key, value in procedure.to_data().items() if key in ("process", "description", "context")}
    head["keys"] = {name: key.to_data() for name, key in keys.items()}
    graph = Graph.of(head | {"open": True, "tools": tools} | _flow(program, tools) | {"program": compiled})
    return Compilation(program, graph, list(_patches(program)))


def shown(need: Need, verdict: bool) -> c.Expr:
    """The condition that the evidence shows `need` to be met, or not met. Without evidence both are false."""
    if isinstance(need, Group):
        return (_every if (need.kind == "any") != verdict else _some)(shown(m, verdict) for m in need.members)
    ways: list[c.Expr] = []
    lacking: list[c.Expr] = []
    for recipe in need.recipes:
        answer = recipe.holds if verdict != need.denied else _not(recipe.holds)
        ways.append(_every([*lacking, _gathered(recipe), answer]))
        lacking.append(_not(_gathered(recipe)))
    return _some(ways)


def _gathered(recipe: Recipe) -> c.Expr:
    return _every([*map(made, recipe.lookups), *(outlasts(*pair) for pair in recipe.endings)])


class _Demand(NamedTuple):
    lookup: c.Past
    when: c.Expr
    """The verdict still depends on the look-up."""
    ended_by: list[c.Past]


def _wanted(need: Need) -> Iterator[_Demand]:
    if isinstance(need, Check):
        unanswered = _every(_not(_gathered(recipe)) for recipe in need.recipes)
        first = need.recipes[0]
        yield from (_Demand(lookup, unanswered, first.ended_by(lookup)) for lookup in first.lookups)
        return
    unsettled = _not(shown(need, need.kind == "any"))
    for member in need.members:
        yield from (demand._replace(when=_every([demand.when, unsettled])) for demand in _wanted(member))


def label(need: Need) -> str:
    """A name for a requirement, which stays the same while other parts of the procedure change."""
    if need.name:
        return f"not-{need.name}" if need.denied else need.name
    assert isinstance(need, Group)
    digest = blake2b(f"{need.kind} {[label(member) for member in need.members]}".encode(), digest_size=4).hexdigest()
    return f"{need.kind}-{next(checks(need)).name}-{digest}"


def _patches(program: Program) -> Iterator[Patch]:
    """For each requirement, on all the goals that have it: a refusal, and a demand for each piece of evidence."""
    guarded: dict[str, tuple[Need, list[str]]] = {}
    for goal in program.goals.values():
        for need in goal.requirements:
            guarded.setdefault(label(need), (need, []))[1].append(goal.tool)
    for name, (need, tools) in guarded.items():
        id, scope = patch_prefix(program.name) + name, {"tool": list(dict.fromkeys(tools))}
        words = None if _has_threshold(need) else wording(need)
        refusal = {"block": f"The rule is that {words}. {WHY}" if words else WHY}
        yield Patch.of({"id": id, "scope": scope, "when": spell(shown(need, False)), "do": refusal})
        demands: dict[c.Past, list[_Demand]] = {}
        for demand in _wanted(need):
            demands.setdefault(demand.lookup, []).append(demand)
        for number, (lookup, occasions) in enumerate(demands.items(), 1):
            args = {arg: {"expr": spell(value)} for arg, value in lookup.where}
            yield Patch.of(
                {
                    "id": f"{id}.evidence-{number}",
                    "description": f"First find out whether {words}." if words else None,
                    "scope": scope,
                    "when": spell(_some(demand.when for demand in occasions)),
                    "do": {"require": {"tool": lookup.tool, "args": args}},
                    "priority": _priority(program, need) - number,
                }
            )
            if ended := [demand for demand in occasions if demand.ended_by]:
                priority = _priority(program, need) - number - MAX_CHECKS**2  # below the refusals, which are final
                yield Patch.of({"id": f"{id}.again-{number}", "scope": scope, "priority": priority} | _again(ended))


def _again(demands: list[_Demand]) -> dict[str, Any]:
    """A `require` is met by any earlier call, so evidence that has ended takes a refusal that asks for it anew."""
    lookup = demands[0].lookup
    ended = (_every([d.when, _not(_every(outlasts(lookup, call) for call in d.ended_by))]) for d in demands)
    tools = listed(dict.fromkeys(call.tool for demand in demands for call in demand.ended_by), "or")
    text = f"What {lookup.tool} returned before {tools} no longer counts. Call {lookup.tool} again first."
    return {"when": spell(_every([made(lookup), _some(ended)])), "do": {"block": text}}


def _has_threshold(need: Need) -> bool:
    """If so, its words stay out of the patches, where an edit of the condition would leave them behind."""
    parts = (part for check in checks(need) for recipe in check.recipes for part in c.walk(recipe.holds))
    return bool(numbers_in(wording(need))) or any(
        isinstance(p, c.Const) and is_number(p.value) and p.value for p in parts
    )


def _priority(program: Program, need: Need) -> int:
    """Evidence is demanded in the program's order. Goals share a patch, so a requirement's latest place counts."""
    places = [goal.requirements.index(need) for goal in program.goals.values() if need in goal.requirements]
    is_identity = isinstance(need, Check) and need.identity
    return MAX_CHECKS * (MAX_CHECKS * is_identity - max(places))


def _flow(program: Program, tools: Mapping[str, Any]) -> dict[str, Any]:
    """Each goal is a state with its look-ups around it, and a row of judgments that ends in the action or a refusal."""
    nodes: dict[str, Any] = {"start": {"kind": "state"}, "done": {"kind": "state", "final": True}}
    links = [("done", "start")]
    for tool, goal in program.goals.items():
        state, action = f"goal.{tool}", f"do.{tool}"
        judgments = {f"{tool}.{label(need)}": need for need in goal.requirements}
        row = [*judgments, action]
        nodes[state] = {"kind": "state", "description": goal.says}
        for lookup in dict.fromkeys(call.tool for call in goal.lookups):
            nodes[name := f"{tool}.ask.{lookup}"] = {"kind": "action", "tool": lookup}
            links += [(state, name), (name, state)]
        for (name, need), then in zip(judgments.items(), row[1:], strict=True):
            ways = {"when": spell(shown(need, True)), "then": then, "else": "refused"}
            nodes[name] = {"kind": "judgment", "description": wording(need)} | ways
        nodes[action] = {"kind": "action", "tool": tool}
        # The user may turn to another goal at any time.
        links += [("start", state), (state, row[0]), (state, "start"), (action, "done")]
    if any(node["kind"] == "judgment" for node in nodes.values()):
        nodes["refused"] = {"kind": "state", "final": True}
        links.append(("refused", "start"))
    placed = {node.get("tool") for node in nodes.values()}
    for tool in (name for name, spec in tools.items() if name not in placed and not spec.get("read_only")):
        nodes[f"do.{tool}"] = {"kind": "action", "tool": tool}
        links += [("start", f"do.{tool}"), (f"do.{tool}", "start")]
    return {"start": "start", "nodes": nodes, "edges": [{"from": source, "to": to} for source, to in links]}


def _not(expr: c.Expr) -> c.Expr:
    return FALSE if expr == c.TRUE else c.TRUE if expr == FALSE else c.Not(expr)


def _every(terms: Iterable[c.Expr]) -> c.Expr:
    return _joined(c.And, terms, c.TRUE, FALSE)


def _some(terms: Iterable[c.Expr]) -> c.Expr:
    return _joined(c.Or, terms, FALSE, c.TRUE)


def _joined(kind: type[c.And | c.Or], terms: Iterable[c.Expr], neutral: c.Const, decisive: c.Const) -> c.Expr:
    flat = [part for term in terms for part in (term.operands if isinstance(term, kind) else [term])]
    kept = tuple(dict.fromkeys(part for part in flat if part != neutral)) or (neutral,)
    return decisive if decisive in kept else kind(kept) if len(kept) > 1 else kept[0]
