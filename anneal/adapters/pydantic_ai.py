"""Pydantic AI: `Agent(model, tools=tools, capabilities=[Governed()])`."""

# ruff: noqa: E402

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from anneal.adapters import actions
from anneal.adapters.actions import AllowedCall, Feedback, Handover, Refusal, Result
from anneal.adapters.governor import current, refuse_hosted
from anneal.adapters.steps import Steps, adrive
from anneal.model.effects import DecisionKind
from anneal.runtime.extras import load_extra

load_extra("pydantic_ai", "pydantic-ai")

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturn,
    UserPromptPart,
)
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

__all__ = ["Governed"]

Send = Callable[[list[ModelMessage], ModelSettings | None, ModelRequestParameters], Awaitable[ModelResponse]]


@dataclass(kw_only=True)
class Governed(AbstractCapability[Any]):
    """Put it last in `capabilities`, so that it judges the call that really runs."""

    allow_hosted_tools: bool = False

    async def before_run(self, ctx: RunContext[Any]) -> None:
        if ctx.prompt is not None:
            parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt
            current().user_said("\n".join(part for part in parts if isinstance(part, str)))

    def get_wrapper_model(self, model: Model) -> Model:
        return _GovernedModel(model, self.allow_hosted_tools)

    async def on_tool_validate_error(self, ctx: RunContext[Any], *, call: ToolCallPart, error: Any, **_: Any) -> Any:
        """Left alone, a second malformed call would end the run with an exception, and no person would hear of it."""
        governor = current()
        answer = governor.reject(call.tool_name, str(error))
        await adrive(governor.notifying())
        raise ToolFailed(answer.text)

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, handler: Callable[[Any], Any], **_: Any
    ) -> Any:
        manager, sent = ctx.tool_manager, call.args_as_dict()
        assert manager is not None and manager.tools is not None
        tools = manager.tools

        def execute(made: AllowedCall) -> Steps[Result]:
            tool, own = tools[made.tool], replace(ctx, tool_name=made.tool)
            valid = args
            if (made.tool, made.args) != (call.tool_name, sent):
                valid = tool.args_validator.validate_python(made.args, context=ctx.validation_context)
                if tool.args_validator_func:
                    yield partial(tool.args_validator_func, own, **valid)
            if made.tool == call.tool_name:
                returned = yield partial(handler, valid)
            else:
                returned = yield partial(manager.toolset.call_tool, made.tool, valid, own, tool)
            return Result(returned.return_value if isinstance(returned, ToolReturn) else returned, native=returned)

        at_hand = [name for name, tool in tools.items() if tool.tool_def.kind == "function"]  # none needs approval
        outcome = await adrive(
            current().calling(call.tool_name, sent, execute, call_id=call.tool_call_id, tools=at_hand)
        )
        if not isinstance(outcome, Refusal):
            return outcome.note + outcome.native if isinstance(outcome.native, str) else outcome.native
        if outcome.kind == DecisionKind.SKIP:
            return outcome.text
        raise ToolFailed(outcome.text)


class _GovernedModel(WrapperModel):
    def __init__(self, wrapped: Model, allow_hosted_tools: bool) -> None:
        super().__init__(wrapped)
        self._allow_hosted_tools = allow_hosted_tools

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        return await self._judged(self.wrapped.request, messages, model_settings, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        async def drain(*request: Any) -> ModelResponse:
            async with self.wrapped.request_stream(request[0], request[1], request[2], run_context) as stream:
                async for _ in stream:
                    pass
                return stream.get()

        response = await self._judged(drain, messages, model_settings, model_request_parameters)
        yield CompletedStreamedResponse(response, model_request_parameters=model_request_parameters, replay_events=True)

    async def _judged(
        self, send: Send, messages: list[ModelMessage], settings: ModelSettings | None, given: ModelRequestParameters
    ) -> ModelResponse:
        if not self._allow_hosted_tools:
            refuse_hosted([tool.kind for tool in given.native_tools])
        usage = RequestUsage()  # withheld drafts were paid for too

        def ask(guidance: str, feedback: Feedback) -> Steps[actions.ModelMessage]:
            request, parameters = list(messages), given
            for withheld, advice in feedback:
                if withheld:
                    request.append(ModelResponse([TextPart(withheld)]))
                request.append(ModelRequest([UserPromptPart(advice)]))
            if guidance:
                parts = [*(given.instruction_parts or []), InstructionPart(guidance, dynamic=True)]
                parameters = replace(given, instruction_parts=parts)
            response = yield partial(send, request, settings, parameters)
            usage.incr(response.usage)
            return _draft(response, given)

        step = await adrive(current().asking([tool.name for tool in given.function_tools], ask))
        if isinstance(step, actions.ModelMessage):
            judged: ModelResponse = step.native
            return replace(judged, usage=usage)
        part = TextPart(step.text) if isinstance(step, Handover) else ToolCallPart(step.tool, step.args, step.id)
        return ModelResponse([part], usage=usage, model_name=self.model_name)


def _draft(response: ModelResponse, given: ModelRequestParameters) -> actions.ModelMessage:
    """Structured output is the agent's reply, though it comes as a call. An external tool is run by the host."""
    kinds = {tool.name: tool.kind for tool in [*given.function_tools, *given.output_tools]}
    calls = response.tool_calls
    outputs = [call.args_as_json_str() for call in calls if kinds.get(call.tool_name) == "output"]
    external = [(call.tool_name, call.args or {}) for call in calls if kinds.get(call.tool_name) == "external"]
    return actions.ModelMessage(
        "\n".join(filter(None, [response.text, *outputs])), bool(outputs) or not calls, response, external
    )
