"""The model of a governed agent: it adds the rules to each request, and judges each message before the SDK sees it."""

import json
from collections.abc import AsyncIterator, Callable
from functools import cached_property, partial
from typing import Any

from agents import FunctionTool, Model, ModelProvider, ModelResponse, MultiProvider, Usage
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types import responses

from anneal.adapters.actions import AllowedCall, Feedback, Handover, ModelMessage
from anneal.adapters.governor import _entered, current
from anneal.adapters.openai_agents.history import Item, listen
from anneal.adapters.openai_agents.scratch import scratch
from anneal.adapters.openai_agents.tools import let_pause
from anneal.adapters.steps import Steps, adrive
from anneal.model.trajectory import text_of


class GovernedModel(Model):
    def __init__(self, model: Model | str | None, provider: ModelProvider | None, allow_hosted_tools: bool) -> None:
        self._given, self.provider, self.allow_hosted_tools = model, provider, allow_hosted_tools

    @cached_property
    def inner(self) -> Model:
        return (
            self._given if isinstance(self._given, Model) else (self.provider or MultiProvider()).get_model(self._given)
        )

    def get_default_model_settings(self) -> Any:
        return self.inner.get_default_model_settings()

    def get_retry_advice(self, request: Any) -> Any:
        return self.inner.get_retry_advice(request)

    def _get_request_settings(self, *args: Any, **kwargs: Any) -> Any:
        return self.inner._get_request_settings(*args, **kwargs)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self.inner._cleanup_on_run_end(owner)

    async def close(self) -> None:
        await self.inner.close()

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        async def send(request: dict[str, Any]) -> tuple[list[Any], Any]:
            response = await self.inner.get_response(**request)
            return response.output, response

        step = await _judged(self.inner, send, dict(zip(_POSITIONAL, args, strict=False)) | kwargs)
        return step.native if isinstance(step, ModelMessage) else ModelResponse([_item(step)], Usage(), None)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        async def send(request: dict[str, Any]) -> tuple[list[Any], Any]:
            events = [event async for event in self.inner.stream_response(**request)]
            ends = [event for event in events if isinstance(event, responses.ResponseCompletedEvent)]
            # Of a stream that broke off, only the failure is passed on: its text cannot be judged whole.
            return (ends[-1].response.output, events) if ends else ([], events[-1:])

        step = await _judged(self.inner, send, dict(zip(_POSITIONAL, args, strict=False)) | kwargs)
        for event in step.native if isinstance(step, ModelMessage) else _events(step):
            yield event


_POSITIONAL = ("system_instructions", "input", "model_settings", "tools", "output_schema", "handoffs", "tracing")


async def _judged(
    model: Model, send: Callable[[dict[str, Any]], Any], request: dict[str, Any]
) -> ModelMessage | AllowedCall | Handover:
    governor, given = current(), request["input"]
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    conversation, response = request.get("conversation_id"), request.get("previous_response_id")
    withheld: Feedback = ()
    if not governor.nested:
        shared, said = scratch(), _users_words(_spoken(items))
        history = _spoken(items if conversation or response else max(items, shared.unfiltered, key=len))
        await listen(history if _users_words(history) is None else history[:-1], model, conversation, response)
        withheld, shared.feedback, shared.outputs = shared.feedback if said is None else (), [], {}
        if said is not None:
            governor.user_said(said)
    handoffs = {handoff.tool_name for handoff in request["handoffs"]}
    calls: list[Any] = []

    def ask(guidance: str, feedback: Feedback) -> Steps[ModelMessage]:
        pairs = [*withheld, *feedback]
        turns = [turn for pair in pairs for turn in zip(("assistant", "user"), pair, strict=True) if turn[1]]
        changes = {
            "system_instructions": "\n\n".join(filter(None, [request["system_instructions"], guidance])) or None,
            "input": [*items, *({"role": role, "content": text} for role, text in turns)],
        }
        output, native = yield partial(send, request | changes)
        parts = [part for item in output if item.type == "message" for part in item.content]
        calls[:] = [item for item in output if item.type == "function_call"]
        text = "".join(part.text for part in parts if part.type == "output_text")
        return ModelMessage(
            text, not calls, native, [(call.name, call.arguments) for call in calls if call.name in handoffs]
        )

    tools = [tool.qualified_name for tool in request["tools"] if isinstance(tool, FunctionTool)]
    # A conversation that the provider keeps would not know of a call that its model never made.
    step = await adrive(governor.asking(tools, ask, may_decide=not (conversation or response)))
    if not isinstance(step, Handover):
        let_pause(request["tools"], calls if isinstance(step, ModelMessage) else [_item(step)])
    elif (schema := request["output_schema"]) and not isinstance(schema.validate_json, _OrHandover):
        object.__setattr__(schema, "validate_json", _OrHandover(schema.validate_json))
    return step


def _spoken(items: list[Item]) -> list[Item]:
    """Without the host's instructions, which may follow the user's message."""
    return [item for item in items if item.get("role") not in ("system", "developer")]


def _users_words(items: list[Item]) -> str | None:
    return text_of(items[-1]["content"]) if items and items[-1].get("role") == "user" else None


class _OrHandover:
    """An output type's `validate_json`, which after an escalation takes the hand-over text as it is."""

    def __init__(self, validate: Callable[[str], Any]) -> None:
        self._validate = validate

    def __call__(self, text: str) -> Any:
        is_handover = _entered.get() and current().escalation and text == current()._handover
        return text if is_handover else self._validate(text)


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
