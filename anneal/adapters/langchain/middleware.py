"""The middleware, which governs each step of an agent from `create_agent`."""

from functools import partial
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.messages.tool import tool_call
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from anneal.adapters.actions import AllowedCall, Feedback, Handover, ModelMessage
from anneal.adapters.governor import current, refuse_hosted
from anneal.adapters.langchain.calls import Handler, calling, judge_ahead, record_others
from anneal.adapters.langchain.history import go_on, record_of
from anneal.adapters.langchain.messages import REFUSED, UNREADABLE, for_model, last_replies
from anneal.adapters.langchain.models import declared_functions, hosted, quiet
from anneal.adapters.steps import Steps, adrive, drive
from anneal.runtime.snapshot import as_text

_ADVICE = "anneal_advice"


class GovernedState(AgentState[Any]):
    anneal_record: NotRequired[Annotated[str, PrivateStateAttr]]
    anneal_advice: NotRequired[Annotated[str | None, PrivateStateAttr]]
    """Set while a turn that a tool would have ended is on its way back to the model."""


class Governed(AgentMiddleware[Any, Any, Any]):
    """Put it last in `middleware`, so that it judges the call that really runs."""

    state_schema = GovernedState

    def __init__(self, *, allow_hosted_tools: bool = False) -> None:
        self._allow_hosted_tools = allow_hosted_tools

    def before_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        governor = current()
        messages = [message for message in state["messages"] if not isinstance(message, SystemMessage)]
        has_spoken = bool(messages) and isinstance(messages[-1], HumanMessage)
        go_on(governor, state, messages[:-1] if has_spoken else messages, is_over=has_spoken)
        if has_spoken:
            governor.user_said(str(messages[-1].text))
        return {**record_of(governor, state), **_without_advice(state)} or None

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        """A `return_direct` tool's result is the last word, and is judged as such. Its refusal is for the model."""
        governor, messages = current(), state["messages"]
        go_on(governor, state, messages)
        record_others(governor, messages)
        replies = last_replies(messages)
        if replies and state.get("structured_response") is None and state.get(_ADVICE) is None:
            if governor.escalation or any(reply.response_metadata.get(REFUSED) for reply in replies):
                return {"jump_to": "model", _ADVICE: "", **record_of(governor, state)}
            if refusal := governor.judge_reply("\n".join(reply.text for reply in replies), final=True):
                return {"jump_to": "model", _ADVICE: refusal.text, **record_of(governor, state)}
        return record_of(governor, state) or None

    def wrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ExtendedModelResponse[Any]:
        return drive(self._asking(request, handler))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Handler) -> ExtendedModelResponse[Any]:
        return await adrive(self._asking(request, handler))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return drive(calling(request, handler, is_async=False))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Handler) -> Any:
        return await adrive(calling(request, handler, is_async=True))

    def _asking(self, request: ModelRequest[Any], handler: Handler) -> Steps[ExtendedModelResponse[Any]]:
        if not self._allow_hosted_tools:
            refuse_hosted(hosted(request.tools))
        governor, state = current(), request.state
        go_on(governor, state, state["messages"])
        record_others(governor, list(state["messages"]))
        update = {**record_of(governor, state), **_without_advice(state)}
        declared = [name for tool in request.tools if isinstance(tool, dict) for name in declared_functions(tool)]
        tools = [*(tool.name for tool in request.tools if not isinstance(tool, dict)), *declared]
        step = yield from governor.asking(tools, partial(_ask, request, handler))
        if isinstance(step, AllowedCall):
            message = AIMessage("", tool_calls=[{"name": step.tool, "args": step.args, "id": step.id}])
            response: ModelResponse[Any] = ModelResponse([message])
        else:
            response = ModelResponse([AIMessage(step.text)]) if isinstance(step, Handover) else step.native
        response.result += judge_ahead(governor, _message(response), declared)
        yield from governor.notifying()
        return ExtendedModelResponse(response, Command(update=update) if update else None)


def _without_advice(state: Any) -> dict[str, None]:
    return {} if state.get(_ADVICE) is None else {_ADVICE: None}


def _ask(request: ModelRequest[Any], handler: Handler, guidance: str, feedback: Feedback) -> Steps[ModelMessage]:
    messages = [for_model(message) for message in request.messages]
    if sent_back := request.state.get(_ADVICE):
        messages.append(HumanMessage(str(sent_back)))
    for withheld, advice in feedback:
        messages += [AIMessage(withheld), HumanMessage(advice)] if withheld else [HumanMessage(advice)]
    system = _extended(request.system_message, guidance) if guidance else request.system_message
    with quiet(request.model) as model:
        response = yield partial(handler, request.override(model=model, messages=messages, system_message=system))
    return _draft(response)


def _extended(system: SystemMessage | None, guidance: str) -> SystemMessage:
    if system is None:
        return SystemMessage(guidance)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{guidance}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": guidance}]})


def _message(response: ModelResponse[Any]) -> AIMessage:
    return next(message for message in response.result if isinstance(message, AIMessage))


def _draft(response: ModelResponse[Any]) -> ModelMessage:
    message = _message(response)
    # LangChain takes a message whose calls are all malformed for the agent's final reply.
    for call in message.invalid_tool_calls:
        message.tool_calls.append(tool_call(name=call["name"] or "", args={UNREADABLE: call["args"]}, id=call["id"]))
    message.invalid_tool_calls = []
    if response.structured_response is None:
        return ModelMessage(str(message.text), not message.tool_calls, response)
    output = as_text(response.structured_response)
    return ModelMessage("\n".join(filter(None, [message.text if message.tool_calls else "", output])), True, response)
