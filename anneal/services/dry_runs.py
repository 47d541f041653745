"""What an interceptor would decide about one call, and why."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from anneal.govern.explanation import MatchExplanation, reasons_for
from anneal.model.decision import Decision
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.model.versions import ENFORCED
from anneal.runtime.bundles.sources import bundle_of
from anneal.runtime.interceptor import Interceptor
from anneal.services.assessments import effective
from anneal.services.workspace import WorkspaceTransaction
from anneal.store import graphs, patches


class DryRun(NamedTuple):
    decision: Decision
    patches: list[MatchExplanation]
    """Each patch whose scope includes the tool, or that bore on the call in another way."""
    graph: Graph | None


def try_call(tx: WorkspaceTransaction, situation: Mapping[str, Any], extra: Sequence[Patch] = ()) -> DryRun:
    """Judge the call in `situation`, which has the keys of an example, for a run that is in every canary."""
    enforced, graph = effective(patches.having(tx, ENFORCED)), graphs.current(tx)
    bundle = bundle_of({patch.id: patch for patch in (*enforced, *extra)}.values(), graph)
    run = Interceptor(bundle).start("try", situation.get("context"), now=situation.get("now") or None)
    if text := situation.get("user_text"):
        run.user_said(text)
    if text := situation.get("agent_text"):
        run.agent_said(text)
    for call in situation.get("history", ()):
        run.after_tool(call["tool"], call["args"], call.get("result"))
    if state := situation.get("state"):
        run.enter(state)
    tool, args = situation["tool"], situation["args"]
    decision = run.before_tool(tool, args, call_id="try")
    run.cancel("try")  # so that the facts are again those that it was judged on
    named = {*decision.patches, *(patch.id for patch in extra if patch.do.edit_graph)}
    rules = [each.rule for each in bundle.releases if each.rule.covers("tool", tool) or each.rule.id in named]
    machine = graph.machine if graph else None
    reasons = reasons_for(rules, decision.patches, "tool", tool, run._facts_at(tool, args), machine)
    return DryRun(decision, reasons, graph)
