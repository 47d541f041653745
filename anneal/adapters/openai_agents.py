"""The OpenAI Agents SDK: `agent = govern(Agent(...))`."""

# ruff: noqa: E402

import json
from collections.abc import AsyncIterator, Callable, Mapping
from copy import copy
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from anneal.adapters.actions import AllowedCall, Feedback, Handover, ModelMessage, Refusal, Result
from anneal.adapters.governor import current, refuse_hosted
from anneal.adapters.steps import Steps, adrive
from anneal.conditions.values import read_args
from anneal.errors import InputError
from anneal.runtime.extras import load_extra

load_extra("agents", "openai-agents")

from agents import Agent, FunctionTool, Handoff, Model, ModelProvider, ModelResponse, MultiProvider, Usage
from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from openai.types import responses

__all__ = ["govern"]

A = TypeVar("A", bound=Agent[Any])


def govern(agent: A, *, model_provider: ModelProvider | None = None, allow_hosted_tools: bool = False) -> A:
    """Govern `agent` in place, with its clones and every agent that it hands off to or uses as a tool.

    `model_provider` finds a model that an agent gives by name, as that of a `RunConfig` would.
    """
    if not isinstance(agent, _Governed):
        # The SDK has no hook that can change a call, and `as_tool` and `handoff` hold on to this very object.
        base: type = type(agent)
        agent.__class__ = _governed_class(base)
    if not isinstance(agent.model, _GovernedModel):
        agent.model = _GovernedModel(agent.model, model_provider, allow_hosted_tools)
    return agent


class _Governed(Agent[Any]):
    async def get_all_tools(self, run_context: Any) -> list[Any]:
        """The SDK asks at every turn, so MCP tools and anything added since `govern` are covered."""
        model = govern(self).model
        assert isinstance(model, _GovernedModel)
        tools = await super().get_all_tools(run_context)
        functions = {tool.qualified_name: tool for tool in tools if isinstance(tool, FunctionTool)}
        if not model.allow_hosted_tools:
            refuse_hosted([tool.name for tool in tools if not isinstance(tool, FunctionTool)])
        others = [(h._agent_ref and h._agent_ref()) if isinstance(h, Handoff) else h for h in self.handoffs]
        for other in [*others, *(tool._agent_instance for tool in functions.values())]:
            if isinstance(other, Agent):
                govern(other, model_provider=model.provider, allow_hosted_tools=model.allow_hosted_tools)
        return [_guarded(tool, functions) if isinstance(tool, FunctionTool) else tool for tool in tools]


@cache
def _governed_class(base: type) -> Any:
    return _Governed if base is Agent else type(base.__name__, (_Governed, base), {})


def _guarded(tool: FunctionTool, tools: Mapping[str, FunctionTool]) -> FunctionTool:
    # Called from here, a tool would get round its own approval and guardrails.
    at_hand = [
        n for n, t in tools.items() if not (t.needs_approval or t.tool_input_guardrails or t.tool_output_guardrails)
    ]

    async def invoke(context: Any, text: str) -> Any:
        if context.run_config and context.run_config.model:
            raise InputError(
                "it takes the place of the governed model", place="RunConfig.model", hint="set Agent.model"
            )

        def execute(call: AllowedCall) -> Steps[Result]:
            target, own = tools[call.tool], context
            if call.tool != tool.qualified_name or call.args != read_args(text):
                own = copy(context)
                own.tool_name, own.tool_arguments = target.name, json.dumps(call.args)
            # The SDK would turn an exception into text, which would go on record as a success.
            raising = set_function_tool_failure_error_function(copy(target), None)
            try:
                return Result((yield partial(raising.on_invoke_tool, own, own.tool_arguments)))
            except Exception as error:
                wording = maybe_invoke_function_tool_failure_error_function
                if (told := (yield partial(wording, function_tool=target, context=own, error=error))) is None:
                    raise
                return Result(told, error=True)

        steps = current().calling(tool.qualified_name, text, execute, call_id=context.tool_call_id, tools=at_hand)
        if isinstance(outcome := await adrive(steps), Refusal):
            return outcome.text
        return outcome.note + outcome.value if isinstance(outcome.value, str) else outcome.value

    guarded = copy(tool)
    guarded.on_invoke_tool = invoke
    return guarded


class _GovernedModel(Model):
    def __init__(self, model: Model | str | None, provider: ModelProvider | None, allow_hosted_tools: bool) -> None:
        self._given, self.provider, self.allow_hosted_tools = model, provider, allow_hosted_tools

    @cached_property
    def _model(self) -> Model:
        return (
            self._given if isinstance(self._given, Model) else (self.provider or MultiProvider()).get_model(self._given)
        )

    def get_default_model_settings(self) -> Any:
        return self._model.get_default_model_settings()

    def get_retry_advice(self, request: Any) -> Any:
        return self._model.get_retry_advice(request)

    def _get_request_settings(self, *args: Any, **kwargs: Any) -> Any:
        return self._model._get_request_settings(*args, **kwargs)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self._model._cleanup_on_run_end(owner)

    async def close(self) -> None:
        await self._model.close()

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        async def send(request: dict[str, Any]) -> tuple[list[Any], Any]:
            response = await self._model.get_response(**request)
            return response.output, response

        step = await _judged(send, dict(zip(_POSITIONAL, args, strict=False)) | kwargs)
        return step.native if isinstance(step, ModelMessage) else ModelResponse([_item(step)], Usage(), None)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        async def send(request: dict[str, Any]) -> tuple[list[Any], Any]:
            events = [event async for event in self._model.stream_response(**request)]
            ends = [event for event in events if isinstance(event, responses.ResponseCompletedEvent)]
            # Of a stream that broke off, only the failure is passed on: its text cannot be judged whole.
            return (ends[-1].response.output, events) if ends else ([], events[-1:])

        step = await _judged(send, dict(zip(_POSITIONAL, args, strict=False)) | kwargs)
        for event in step.native if isinstance(step, ModelMessage) else _events(step):
            yield event


_POSITIONAL = ("system_instructions", "input", "model_settings", "tools", "output_schema", "handoffs", "tracing")


async def _judged(
    send: Callable[[dict[str, Any]], Any], request: dict[str, Any]
) -> ModelMessage | AllowedCall | Handover:
    governor, given = current(), request["input"]
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if items and items[-1].get("role") == "user":
        said = items[-1]["content"]
        governor.user_said(said if isinstance(said, str) else "\n".join(part.get("text", "") for part in said))
    handoffs = {handoff.tool_name for handoff in request["handoffs"]}

    def ask(guidance: str, feedback: Feedback) -> Steps[ModelMessage]:
        turns = [turn for pair in feedback for turn in zip(("assistant", "user"), pair, strict=True) if turn[1]]
        changes = {
            "system_instructions": "\n\n".join(filter(None, [request["system_instructions"], guidance])) or None,
            "input": [*items, *({"role": role, "content": text} for role, text in turns)],
        }
        output, native = yield partial(send, request | changes)
        parts = [part for item in output if item.type == "message" for part in item.content]
        calls = [item for item in output if item.type == "function_call"]
        text = "".join(part.text for part in parts if part.type == "output_text")
        return ModelMessage(
            text, not calls, native, [(call.name, call.arguments) for call in calls if call.name in handoffs]
        )

    tools = [tool.qualified_name for tool in request["tools"] if isinstance(tool, FunctionTool)]
    # A conversation that the provider keeps would not know of a call that its model never made.
    kept_here = not (request.get("previous_response_id") or request.get("conversation_id"))
    return await adrive(governor.asking(tools, ask, may_decide=kept_here))


def _item(step: AllowedCall | Handover) -> Any:
    if isinstance(step, AllowedCall):
        arguments = json.dumps(step.args)
        return responses.ResponseFunctionToolCall(
            type="function_call", call_id=step.id, name=step.tool, arguments=arguments
        )
    text = responses.ResponseOutputText(type="output_text", text=step.text, annotations=[])
    return responses.ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[text]
    )


def _events(step: AllowedCall | Handover) -> list[Any]:
    """A step that no model took, as the stream that a model would have sent."""
    response = responses.Response.model_construct(id=FAKE_RESPONSES_ID, object="response", output=[_item(step)])
    end = responses.ResponseCompletedEvent(type="response.completed", response=response, sequence_number=1)
    if isinstance(step, AllowedCall):
        return [end]
    place: dict[str, Any] = {"item_id": FAKE_RESPONSES_ID, "output_index": 0, "content_index": 0, "sequence_number": 0}
    return [
        responses.ResponseTextDeltaEvent(type="response.output_text.delta", delta=step.text, logprobs=[], **place),
        end,
    ]
