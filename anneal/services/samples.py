"""A recorded call that a patch would change, as a starting point for trying the patch."""

from typing import Any

from anneal.conditions import tree as c
from anneal.conditions.facts import Log
from anneal.conditions.values import is_gap
from anneal.model.effects import EffectKind
from anneal.model.graph import Graph
from anneal.model.rule import Rule
from anneal.model.versions import Version
from anneal.services.episodes import trajectory
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import episodes


def sample(tx: WorkspaceTransaction, version: Version, graph: Graph | None) -> dict[str, Any] | None:
    """A call that the patch flips, or else a blank one, with the keys of an example. None if it judges no call.

    Of the history it keeps the calls that the patch asks about. One that was never made is there too, as `absent`.
    """
    rule = version.patch.rule
    moment = _flipped(tx, version, graph) or _blank(rule, graph)
    if not moment:
        return None
    asked, parts = _asked_about(rule), set(c.walk(rule.when))
    made = [call for call in moment["history"] if call["tool"] in asked]
    absent = [{"tool": tool, "args": {}, "absent": True} for tool in sorted(asked - {call["tool"] for call in made})]
    return moment | {
        "history": made + absent,
        "state": rule.state or (moment.get("state", "") if c.Fact("state") in parts else None),
        "user_text": moment.get("user_text", "") if c.Fact("user_text") in parts else None,
    }


def _flipped(tx: WorkspaceTransaction, version: Version, graph: Graph | None) -> dict[str, Any] | None:
    flips = [flip for flip in version.assessment["impact"]["flips"] if flip["tool"]] if version.assessment else []
    kept = episodes.known(tx, [flip["episode"] for flip in flips])
    for flip in (flip for flip in flips if flip["episode"] in kept):
        for call, facts in trajectory(tx, flip["episode"]).moments(graph.machine if graph else None):
            if call.index == flip["call"] and isinstance(call.args, dict):
                done = facts.history.done if isinstance(facts.history, Log) else ()
                earlier = [step._asdict() for step in done if isinstance(step.args, dict)]
                texts = {name: value for name in ("state", "user_text") if not is_gap(value := getattr(facts, name))}
                return {"tool": call.tool, "args": call.args, "context": facts.context, "history": earlier} | texts
    return None


def _blank(rule: Rule, graph: Graph | None) -> dict[str, Any] | None:
    tool = next(iter(rule.tools or (graph.tools if graph else ())), None)
    if not tool or rule.moment != "tool" or rule.effect == EffectKind.EDIT_GRAPH:
        return None
    return {"tool": tool, "args": {}, "context": {}, "history": []}


def _asked_about(rule: Rule) -> set[str]:
    tools = {part.tool for tree in rule.trees for part in c.walk(tree) if isinstance(part, c.Past)}
    return tools | ({rule.target} if rule.effect == EffectKind.REQUIRE and rule.target else set())
