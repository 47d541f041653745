"""Going on from a `RunState`: its history, and the answers to its paused calls."""

from collections.abc import Sequence
from types import FrameType
from typing import Any, NamedTuple

from agents import ItemHelpers, ToolApprovalItem
from agents.run_internal.tool_execution import resolve_approval_rejection_message
from agents.run_internal.turn_resolution import resolve_interrupted_turn
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE

from anneal.adapters.actions import ApprovalPause
from anneal.adapters.governor import current
from anneal.adapters.openai_agents.history import Item, listen, messages_of
from anneal.adapters.openai_agents.model import GovernedModel
from anneal.adapters.openai_agents.pauses import UNNAMED, PausedCall
from anneal.adapters.openai_agents.scratch import scratch
from anneal.adapters.openai_agents.tools import CallJudge, judge_of
from anneal.model.effects import DecisionKind
from anneal.runtime.feedback import recognised, refusal_text

_DECLINED = "A person has declined this call."


class ResumedTurn(NamedTuple):
    """Named as the arguments of the SDK's `resolve_interrupted_turn`."""

    run_state: Any
    context_wrapper: Any
    run_config: Any
    public_agent: Any
    original_input: Any
    original_pre_step_items: list[Any]
    new_response: Any
    server_manages_conversation: bool


def resumed_turn(frame: FrameType | None, context: Any) -> ResumedTurn | None:
    """The turn that the SDK is resuming, if that is why it asks for the agent's tools.

    It runs the approved calls before any hook is shown the history, or the calls that were rejected or left waiting.
    So they are read from the frame that asks.
    """
    while frame and frame.f_code is not resolve_interrupted_turn.__code__:
        frame = frame.f_back
    if frame is None or frame.f_locals["context_wrapper"] is not context:
        return None
    return ResumedTurn(*(frame.f_locals[name] for name in ResumedTurn._fields))


async def resume(turn: ResumedTurn, tools: Sequence[Any], model: GovernedModel) -> None:
    made = [item.to_input_item() for item in turn.original_pre_step_items if not isinstance(item, ToolApprovalItem)]
    answered = {item["call_id"] for item in made if item.get("type") == "function_call_output"}
    waiting = [c for c in turn.new_response.output if c.type == "function_call" and c.call_id not in answered]
    await _go_on(turn, made, {call.call_id for call in waiting}, model)
    items = {item.call_id: item for item in turn.run_state.get_interruptions() if item.agent is turn.public_agent}
    for call in waiting:
        paused = PausedCall.read(turn.context_wrapper, call.call_id) or PausedCall(tool_asks=True)
        if paused.request:
            current().run._was_asked(paused.request)
        for approval, by in paused.granted.items():
            current().run.approve(approval, by=by)
        if call.call_id in items and (found := judge_of(tools, call)):
            await _settle(turn, items[call.call_id], paused, found[1])


async def _go_on(turn: ResumedTurn, made: list[Item], waiting: set[str], model: GovernedModel) -> None:
    governor, state = current(), turn.run_state
    made = [item for item in made if item.get("call_id") not in waiting]
    if governor.nested:
        if scratch().lacks_nested_calls:
            governor.run._read(messages_of(item for item in made if "role" not in item))
        return
    conversation = response = None
    items: list[Any]
    if turn.server_manages_conversation:
        conversation, response = state._conversation_id, turn.new_response.response_id
        items = [item for item in made if item.get("type") == "function_call_output"]
    else:
        items = [*ItemHelpers.input_to_new_input_list(turn.original_input), *made]
    scratch().lacks_nested_calls = await listen(items, model.inner, conversation, response)


async def _settle(turn: ResumedTurn, item: ToolApprovalItem, paused: PausedCall, judge: CallJudge) -> None:
    """Pass the SDK's answer to the run, judge the call again, and have the SDK do what comes of it."""
    context, call_id, run = turn.context_wrapper, str(item.call_id), current().run
    status = context.get_approval_status(
        item.tool_name, call_id, tool_namespace=item.tool_namespace, existing_pending=item
    )
    if status is False:
        await _decline(turn, item, paused)
        return
    # `always_approve` answers for calls that nobody has seen, and those are not among these.
    approvals = [record.approved for record in context._approvals.values() if call_id in record.approved]
    if status and approvals and paused.request:
        run.approve(paused.request["approval"], by=paused.by)
        paused.granted[paused.request["approval"]] = paused.by
    if status:
        paused.tool_asks, paused.by = False, UNNAMED
        paused.write(context, call_id)
    if paused.tool_asks or not (status or current().pause):
        return
    if isinstance(verdict := await judge.judge(context, item.arguments or "", call_id, paused), ApprovalPause):
        for approved in approvals:
            approved.remove(call_id)
        return
    judge.hold(call_id, verdict)
    if not status:
        turn.run_state.approve(item)


async def _decline(turn: ResumedTurn, item: ToolApprovalItem, paused: PausedCall) -> None:
    """The model is told in words that a later turn does not take for the call's result."""
    told = await resolve_approval_rejection_message(
        context_wrapper=turn.context_wrapper,
        run_config=turn.run_config,
        tool_type="function",
        tool_name=item.qualified_name or "",
        call_id=str(item.call_id),
        tool_call=item.raw_item,
        tool_namespace=item.tool_namespace,
        existing_pending=item,
    )
    reason = None if told == DEFAULT_APPROVAL_REJECTION_MESSAGE else told
    if paused.request:
        current().run.deny(paused.request["approval"], by=paused.by, reason=reason)
    scratch().outputs[str(item.call_id)] = []
    if (paused.request or reason) and not recognised(told):
        turn.run_state.reject(item, rejection_message=refusal_text(DecisionKind.BLOCK, reason or _DECLINED))
