"""Judges each message of the model before the agent sees it."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from anneal.adapters import actions
from anneal.adapters.actions import Feedback, Handover
from anneal.adapters.governor import current, refuse_hosted
from anneal.adapters.pydantic_ai.state import AgentRunState
from anneal.adapters.steps import Steps, adrive

Send = Callable[[list[ModelMessage], ModelSettings | None, ModelRequestParameters], Awaitable[ModelResponse]]


class JudgedModel(WrapperModel):
    def __init__(self, wrapped: Model, state: AgentRunState, allow_hosted_tools: bool) -> None:
        super().__init__(wrapped)
        self._state, self._allow_hosted_tools = state, allow_hosted_tools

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
        # `run_stream` ends at the first part that could be an output, before any hook could send the agent back.
        parameters = (
            model_request_parameters if self._state.may_end else ModelRequestParameters(allow_text_output=False)
        )
        yield CompletedStreamedResponse(response, model_request_parameters=parameters, replay_events=True)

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
            return self._draft(response, given)

        step = await adrive(current().asking([tool.name for tool in given.function_tools], ask))
        self._state.may_end = isinstance(step, actions.ModelMessage) and step.final
        self._state.handover = step.text if isinstance(step, Handover) else None
        if isinstance(step, actions.ModelMessage):
            judged: ModelResponse = step.native
            return replace(judged, usage=usage)
        part = TextPart(step.text) if isinstance(step, Handover) else ToolCallPart(step.tool, step.args, step.id)
        return ModelResponse([part], usage=usage, model_name=self.model_name)

    def _draft(self, response: ModelResponse, given: ModelRequestParameters) -> actions.ModelMessage:
        """Structured output is the reply, though it comes as a call. That of an output function is what it returns."""
        names = {tool.name for tool in given.output_tools}
        outputs = [call for call in response.tool_calls if call.tool_name in names]
        replies = [call.args_as_json_str() for call in outputs if not self._state.runs_a_function(call.tool_name)]
        is_final = len(replies) == len(outputs) > 0 or not response.tool_calls
        return actions.ModelMessage("\n".join(filter(None, [response.text, *replies])), is_final, response)
