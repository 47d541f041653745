"""LangChain and LangGraph: `create_agent(model, tools, middleware=[Governed()])`."""

# ruff: noqa: E402

from collections.abc import Callable
from functools import partial
from typing import Any

from anneal.adapters.actions import AllowedCall, Feedback, Handover, ModelMessage, Refusal, Result
from anneal.adapters.governor import current, refuse_hosted
from anneal.adapters.steps import Steps, adrive, drive
from anneal.model.effects import DecisionKind
from anneal.runtime.extras import load_extra
from anneal.runtime.snapshot import as_text

load_extra("langchain", "langchain")

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.messages.tool import tool_call
from langgraph.constants import TAG_NOSTREAM
from langgraph.prebuilt.tool_node import ToolCallRequest

__all__ = ["Governed"]

Handler = Callable[[Any], Any]
_UNREADABLE = "unreadable arguments"


class Governed(AgentMiddleware[Any, Any, Any]):
    """Put it last in `middleware`, so that it judges the call that really runs."""

    def __init__(self, *, allow_hosted_tools: bool = False) -> None:
        self._allow_hosted_tools = allow_hosted_tools

    def before_agent(self, state: Any, runtime: Any) -> None:
        if state["messages"] and isinstance(last := state["messages"][-1], HumanMessage):
            current().user_said(str(last.text))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        return drive(self._asking(request, handler))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ModelResponse[Any]:
        return await adrive(self._asking(request, handler))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return drive(_calling(request, handler))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await adrive(_calling(request, handler))

    def _asking(self, request: ModelRequest[Any], handler: Handler) -> Steps[ModelResponse[Any]]:
        if not self._allow_hosted_tools:
            refuse_hosted([str(tool.get("name", tool.get("type"))) for tool in request.tools if isinstance(tool, dict)])
        # LangGraph would pass on a draft's tokens as they come. This way it streams the message that is returned.
        quiet = {"tags": [*(request.model.tags or []), TAG_NOSTREAM], "disable_streaming": True}
        model = request.model.model_copy(update=quiet)

        def ask(guidance: str, feedback: Feedback) -> Steps[ModelMessage]:
            messages = list(request.messages)
            for withheld, advice in feedback:
                messages += [AIMessage(withheld), HumanMessage(advice)] if withheld else [HumanMessage(advice)]
            system = _extended(request.system_message, guidance) if guidance else request.system_message
            asked = request.override(model=model, messages=messages, system_message=system)
            return _draft((yield partial(handler, asked)))

        step = yield from current().asking([tool.name for tool in request.tools if not isinstance(tool, dict)], ask)
        if isinstance(step, AllowedCall):
            return ModelResponse([AIMessage("", tool_calls=[{"name": step.tool, "args": step.args, "id": step.id}])])
        return ModelResponse([AIMessage(step.text)]) if isinstance(step, Handover) else step.native


def _extended(system: SystemMessage | None, guidance: str) -> SystemMessage:
    if system is None:
        return SystemMessage(guidance)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{guidance}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": guidance}]})


def _draft(response: ModelResponse[Any]) -> ModelMessage:
    message = next(message for message in response.result if isinstance(message, AIMessage))
    # LangChain takes a message whose calls are all malformed for the agent's final reply.
    for call in message.invalid_tool_calls:
        message.tool_calls.append(tool_call(name=call["name"] or "", args={_UNREADABLE: call["args"]}, id=call["id"]))
    message.invalid_tool_calls = []
    if response.structured_response is None:
        return ModelMessage(str(message.text), not message.tool_calls, response)
    output = as_text(response.structured_response)
    return ModelMessage("\n".join(filter(None, [message.text if message.tool_calls else "", output])), True, response)


def _calling(request: ToolCallRequest, handler: Handler) -> Steps[Any]:
    sent, tools = request.tool_call, {tool.name: tool for tool in request.runtime.tools}

    def execute(call: AllowedCall) -> Steps[Result]:
        made = request.override(tool_call={**sent, "name": call.tool, "args": call.args})
        if call.tool != sent["name"]:
            made = made.override(tool=tools[call.tool])
        returned = yield partial(handler, made)
        if isinstance(returned, ToolMessage):
            return Result(str(returned.text), returned.status == "error", returned)
        update = getattr(returned, "update", None)  # a Command carries its reply among its changes to the state
        replies = update.get("messages", []) if isinstance(update, dict) else []
        reply = next((m for m in replies if isinstance(m, ToolMessage) and m.tool_call_id == sent["id"]), None)
        return Result(reply and str(reply.text), reply is not None and reply.status == "error", returned)

    args = sent["args"].get(_UNREADABLE, sent["args"])
    outcome = yield from current().calling(sent["name"], args or {}, execute, call_id=sent["id"], tools=tools)
    if isinstance(outcome, Refusal):
        status = "success" if outcome.kind == DecisionKind.SKIP else "error"
        return ToolMessage(outcome.text, tool_call_id=sent["id"], name=sent["name"], status=status)
    if isinstance(outcome.native, ToolMessage) and isinstance(outcome.native.content, str):
        outcome.native.content = outcome.note + outcome.native.content
    return outcome.native
