"""Judging, making and recording the tool calls of a LangChain agent."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest

from anneal.adapters.actions import AllowedCall, ApprovalPause, Refusal, Result
from anneal.adapters.governor import Governor, current
from anneal.adapters.langchain.history import checkpointer, going_on_in_batch
from anneal.adapters.langchain.interrupts import ask_person, take_answers
from anneal.adapters.langchain.messages import NOTE, REFUSED, arguments, last_replies, noted, reply_in, result_of
from anneal.adapters.steps import Steps
from anneal.model.effects import DecisionKind

Handler = Callable[[Any], Any]
_AHEAD = "anneal_judged_ahead"  # a key of the model message's `response_metadata`


def calling(request: ToolCallRequest, handler: Handler, *, is_async: bool) -> Steps[Any]:
    governor, sent = current(), request.tool_call
    tools = {tool.name: tool for tool in request.runtime.tools}

    def execute(call: AllowedCall) -> Steps[Result]:
        made = request.override(tool_call={**sent, "name": call.tool, "args": call.args})
        if call.tool != sent["name"]:
            made = made.override(tool=tools[call.tool])
        try:
            returned = yield partial(handler, made)
        except ParentCommand as jump:  # the tool has done its work, and sends the graph elsewhere
            returned = jump
        if (reply := _reply(returned, sent)) is None:
            return Result(None, False, returned)
        return Result(result_of(reply), reply.status == "error", returned)

    yield from going_on_in_batch(governor, request.state, is_async)
    # A nested agent's calls are in no history, so a new run could not go on from the middle of its work.
    if can_pause := bool(checkpointer()) and not governor.nested:
        take_answers(governor.run, request.runtime.config["configurable"])
    if sent["id"] and sent["id"] in _open_calls(governor, request.state["messages"]):
        governor.run.cancel(sent["id"])
    judged = partial(
        governor.calling, call_id=sent["id"], tools=tools, can_pause=can_pause, interrupts=(GraphBubbleUp,)
    )
    while isinstance(outcome := (yield from judged(sent["name"], arguments(sent["args"]), execute)), ApprovalPause):
        ask_person(governor.run, outcome)
    if isinstance(outcome, Refusal):
        return _refusal(outcome, sent)
    if outcome.note and (reply := _reply(outcome.native, sent)):
        if getattr(tools.get(reply.name or sent["name"]), "return_direct", False):
            reply.response_metadata[NOTE] = outcome.note
        else:
            reply.content = noted(outcome.note, reply.content)
    if isinstance(outcome.native, ParentCommand):
        raise outcome.native
    return outcome.native


def judge_ahead(governor: Governor, message: AIMessage, declared: Collection[str]) -> list[ToolMessage]:
    """Answer the calls of `declared` tools that are refused, and leave the others in flight.

    A function that is given as a dict may be run by other middleware or by the host, and never come to `calling`.
    """
    refusals = []
    for call in message.tool_calls:
        if call["name"] in declared:
            args = arguments(call["args"])
            verdict = governor.judge_call(call["name"], args, call_id=call["id"], tools=(), may_rewrite=False)
            if isinstance(verdict, Refusal):
                refusals.append(_refusal(verdict, call))
            else:
                call["id"] = verdict.id
                message.response_metadata.setdefault(_AHEAD, []).append(verdict.id)
    return refusals


def record_others(governor: Governor, messages: list[BaseMessage]) -> None:
    """Record the calls that were judged ahead, and that something else has answered since."""
    calls = _open_calls(governor, messages)
    for reply in last_replies(messages):
        if call := calls.pop(reply.tool_call_id, None):
            governor.record(call, result_of(reply), reply.status == "error")


def _open_calls(governor: Governor, messages: list[BaseMessage]) -> dict[str, AllowedCall]:
    """Those of the model's last message that were judged ahead and are still in flight."""
    last = next((message for message in reversed(messages) if isinstance(message, AIMessage)), None)
    ahead = last.response_metadata.get(_AHEAD, ()) if last else ()
    flying = list(governor.run._run_log.in_flight)
    return {id: AllowedCall(tool, args, id) for id, tool, args, _ in flying if id and id in ahead}


def _reply(returned: Any, call: ToolCall) -> ToolMessage | None:
    return reply_in(returned.args[0] if isinstance(returned, ParentCommand) else returned, call["id"])


def _refusal(refusal: Refusal, call: ToolCall) -> ToolMessage:
    status = "success" if refusal.kind == DecisionKind.SKIP else "error"
    about = {"tool_call_id": call["id"], "name": call["name"], "response_metadata": {REFUSED: True}}
    return ToolMessage(refusal.text, status=status, **about)
