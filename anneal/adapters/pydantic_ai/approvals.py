"""ANNEAL's approvals, carried by Pydantic AI's deferred tools.

What the person was asked is kept in the metadata of the model's message. An answer counts for that request alone, and
its id is bound to the arguments, so the call that then arrives is judged like any other.
"""

from typing import Any

from pydantic_ai import ApprovalRequired, RunContext, ToolApproved

from anneal.adapters.actions import ApprovalPause
from anneal.adapters.governor import current
from anneal.adapters.pydantic_ai.state import KEY, AgentRunState
from anneal.conditions.values import same

UNNAMED = "unnamed"


def asking(state: AgentRunState, ctx: RunContext[Any], pause: ApprovalPause, *, is_confirmed: bool) -> ApprovalRequired:
    request = pause.request()
    state.keep(str(ctx.tool_call_id), request=request, override=_override(state, ctx), confirmed=is_confirmed)
    return ApprovalRequired(metadata={KEY: request})


def take_approval(state: AgentRunState, ctx: RunContext[Any], args: dict[str, Any]) -> bool:
    """Pass the answers on to the run. Returns whether the tool's own request for approval has been met."""
    id, run = str(ctx.tool_call_id), current().run
    kept = state.kept(id)
    for approval, by in kept.get("granted", {}).items():  # in an earlier request, before another escalation
        run.approve(approval, by=by)
    if not ctx.tool_call_approved:
        return bool(kept.get("confirmed"))
    given = ctx.tool_call_metadata if isinstance(ctx.tool_call_metadata, dict) else {}
    by, override = ctx._answered_by or UNNAMED, _override(state, ctx)
    if request := given.get(KEY) or kept.get("request"):
        if override is None or same(override, kept.get("override")) or same(args, request["args"]):
            run.approve(request["approval"], by=by)
            state.keep(id, request=None, granted=kept.get("granted", {}) | {request["approval"]: by})
        return bool(kept.get("confirmed"))
    return True


def take_denial(state: AgentRunState, call_id: str, by: str | None, reason: str) -> None:
    if request := state.kept(call_id).get("request"):
        current().run.deny(request["approval"], by=by or UNNAMED, reason=reason)
        state.keep(call_id, request=None)


def as_seen(state: AgentRunState, call_id: str, answer: ToolApproved) -> ToolApproved:
    """A plain yes to a request about overridden arguments is a yes to those, which the history does not hold."""
    override = state.kept(call_id).get("override")
    return ToolApproved(override_args=override) if answer.override_args is None and override is not None else answer


def _override(state: AgentRunState, ctx: RunContext[Any]) -> dict[str, Any] | None:
    calls = state.response.tool_calls if state.response else []
    asked = next((call.args_as_dict() for call in calls if call.tool_call_id == ctx.tool_call_id), None)
    given = ctx._tool_call.args_as_dict() if ctx._tool_call else None
    return None if asked is None or given == asked else given
