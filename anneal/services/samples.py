"""A recorded call that a patch would change, as a starting point for trying the patch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from operator import eq
from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.evaluator import evaluate
from anneal.conditions.facts import Facts, Log, Step, fits
from anneal.conditions.values import is_gap, objects_in
from anneal.govern.explanation import reasoning
from anneal.model.effects import EffectKind
from anneal.model.graph import Graph
from anneal.model.rule import Rule
from anneal.model.versions import Version
from anneal.services.episodes import trajectory
from anneal.services.read_fields import schema_read
from anneal.services.record_sources import records_in, tools_returning
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes

RUN_FACTS = ("state", "user_text", "agent_text", "now")
ANY_LOOK_UP = "a_look_up"  # stands for the tool that returns a record, where the graph knows of none


def sample(tx: WorkspaceTransaction, version: Version, graph: Graph | None) -> dict[str, Any] | None:
    """A call that the patch flips, or else a blank one, with the keys of an example. None if it judges no call.

    Of the history it keeps the calls that the patch asks about, and those that its records were read from. One that
    was never made is there too, as `absent`. A fact of the run that the patch does not read is None.
    `schemas` has the fields that the patch reads, for where the graph names none.
    """
    rule = version.patch.rule
    moment = _flipped(tx, version, graph) or _blank(rule, graph)
    if not moment:
        return None
    parts, made = {part for tree in rule.trees for part in c.walk(tree)}, moment["history"]
    lacking = dict.fromkeys(sorted(_asked_about(rule) - {call["tool"] for call in made}))
    lacking |= dict.fromkeys(_record_sources(rule, made, graph))
    facts = {name: moment.get(name, "") if c.Fact(name) in parts else None for name in RUN_FACTS}
    absent = [{"tool": tool, "args": {}, "absent": True, "schemas": _call_schemas(rule, tool)} for tool in lacking]
    schemas = {name: schema_read(rule, partial(eq, c.Fact(name))) for name in ("args", "context")}
    read = {"read": _fields_read(rule), "schemas": schemas}
    return moment | facts | read | {"history": made + absent, "state": rule.state or facts["state"]}


def _call_schemas(rule: Rule, tool: str) -> dict[str, dict[str, Any]]:
    """What the rule reads of the arguments and the result of an earlier call of `tool`."""
    lookups = [part for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Past) and part.tool == tool]
    records = [] if lookups else records_in(rule)
    args = [name for past in lookups for name, _ in past.where]
    args += [name for name, _ in rule.args] if tool == rule.target else []
    keys = [name for record in records for name, _ in record.where]
    return {
        "args": schema_read(rule, lambda _: False, args),
        "result": schema_read(rule, lambda part: part in (*lookups, *records), keys),
    }


def _flipped(tx: WorkspaceTransaction, version: Version, graph: Graph | None) -> dict[str, Any] | None:
    flips = [flip for flip in version.assessment["impact"]["flips"] if flip["tool"]] if version.assessment else []
    kept = episodes.known(tx, [flip["episode"] for flip in flips])
    for flip in (flip for flip in flips if flip["episode"] in kept):
        for call, facts in trajectory(tx, flip["episode"]).moments(graph.machine if graph else None):
            if call.index == flip["call"] and isinstance(call.args, dict):
                earlier = [step._asdict() for step in _steps_read(version.patch.rule, facts)]
                texts = {name: value for name in RUN_FACTS if not is_gap(value := getattr(facts, name))}
                return {"tool": call.tool, "args": call.args, "context": facts.context, "history": earlier} | texts
    return None


@dataclass(frozen=True)
class _WatchedLog(Log):
    """A history that notes which records it is asked for."""

    asked: list[Mapping[str, Any]] = field(default_factory=list)

    def record(self, where: Mapping[str, Any]) -> Any:
        self.asked.append(where)
        return super().record(where)


def _steps_read(rule: Rule, facts: Facts) -> list[Step]:
    log = _WatchedLog(facts.history.done if isinstance(facts.history, Log) else ())
    watched, tools = replace(facts, history=log), _asked_about(rule)
    reasoning(rule, watched)  # which reads every term, also those after the one that decides
    for tree in rule.trees:
        evaluate(tree, watched)
    return [
        step
        for step in log.done
        if isinstance(step.args, dict)
        and (
            step.tool in tools or any(fits(fields, where) for fields in objects_in(step.result) for where in log.asked)
        )
    ]


def _record_sources(rule: Rule, made: list[dict[str, Any]], graph: Graph | None) -> Iterator[str]:
    """A tool for each kind of record that none of the calls has told of."""
    objects = [fields for call in made for fields in objects_in(call["result"])]
    for record in records_in(rule):
        if not any(all(name in fields for name, _ in record.where) for fields in objects):
            yield next(iter(tools_returning(graph.machine.graph, record) if graph else ()), ANY_LOOK_UP)


def _fields_read(rule: Rule) -> set[Any]:
    """The names of the fields that the rule reads, or finds its records by."""
    keys = [part.key for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Get)]
    names = {key.value for key in keys if isinstance(key, c.Const) and isinstance(key.value, str)}
    return names | {name for record in records_in(rule) for name, _ in record.where}


def _blank(rule: Rule, graph: Graph | None) -> dict[str, Any] | None:
    if rule.effect == EffectKind.EDIT_GRAPH:
        action = next(_actions_touched(rule, graph), {}) if graph else {}
        tool, args = action.get("tool"), action.get("args", {})
    else:
        tool, args = next(iter(rule.tools or (graph.tools if graph else ())), None), {}
    return {"tool": tool, "args": args, "context": {}, "history": []} if tool and rule.moment == "tool" else None


def _actions_touched(rule: Rule, graph: Graph) -> Iterator[Mapping[str, Any]]:
    """The graph's actions, first those that lie closest behind the nodes which a graph patch names."""
    machine, names = graph.machine, []
    for edit in rule.edits:
        [detail] = edit.values()
        names.append(detail if isinstance(detail, str) else detail.get("to") or detail["name"])
    names = [name for name in dict.fromkeys([*names, *machine.start]) if name in machine.nodes]
    for name in names:  # the list grows as the search goes on
        if machine.nodes[name]["kind"] == "action":
            yield machine.nodes[name]
        names += [arc.target for arc in machine.arcs[name] if arc.target not in names]


def _asked_about(rule: Rule) -> set[str]:
    tools = {part.tool for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Past)}
    tools |= {node["tool"] for edit in rule.edits if (node := edit.get("add_node", {})).get("kind") == "action"}
    return tools | ({rule.target} if rule.effect == EffectKind.REQUIRE and rule.target else set())
