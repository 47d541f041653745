"""A whole agent loop over litellm, for those who use no framework."""

import inspect
import json
from asyncio import to_thread
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from anneal.adapters.actions import AllowedCall, Feedback, Handover, ModelMessage, Refusal, Result
from anneal.adapters.governor import Governor, current
from anneal.adapters.steps import Steps, adrive, drive
from anneal.errors import did_you_mean
from anneal.runtime.extras import load_extra
from anneal.runtime.snapshot import as_text

Message = dict[str, Any]


@dataclass
class ModelUsage:
    """The requests to the model, and the tokens that its provider counted for them."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def add(self, response: Any) -> None:
        counted = getattr(response, "usage", None)
        self.calls += 1
        self.input_tokens += getattr(counted, "prompt_tokens", 0) or 0
        self.output_tokens += getattr(counted, "completion_tokens", 0) or 0


@dataclass(frozen=True)
class Turn:
    """The agent's final reply, and the whole conversation in OpenAI's format, to pass as the next `history`."""

    reply: str
    messages: list[Message]
    usage: ModelUsage = field(default_factory=ModelUsage, compare=False)


class GovernedAgent:
    """An agent that works with `tools`, which are typed functions. `model` and `options` go to `litellm.completion`.

    It holds nothing of a conversation, so one agent can serve many. After `max_turns` model turns it escalates.
    """

    def __init__(
        self,
        model: str,
        *,
        tools: Iterable[Callable[..., Any]] = (),
        instructions: str = "",
        max_turns: int = 20,
        **options: Any,
    ) -> None:
        self._litellm = load_extra("litellm", "models")
        self._tools = {function.__name__: _Tool(function) for function in tools}
        self._instructions, self._max_turns = instructions, max_turns
        offered = {"tools": [tool.definition for tool in self._tools.values()]} if self._tools else {}
        self._options = {"model": model} | offered | options

    def run(
        self, text: str, *, history: Sequence[Message] = (), on_reply: Callable[[str], object] | None = None
    ) -> Turn:
        """Answer the user's `text`. `on_reply` is given each message for the user as soon as it has been judged."""
        return drive(self._working(text, list(history), on_reply, asynchronous=False))

    async def arun(
        self, text: str, *, history: Sequence[Message] = (), on_reply: Callable[[str], object] | None = None
    ) -> Turn:
        return await adrive(self._working(text, list(history), on_reply, asynchronous=True))

    def _working(
        self, text: str, messages: list[Message], on_reply: Callable[[str], object] | None, *, asynchronous: bool
    ) -> Steps[Turn]:
        governor = current()
        governor.hear(lambda: messages)
        governor.user_said(text)
        messages.append({"role": "user", "content": text})
        usage = ModelUsage()
        ask = partial(self._asking, self._acomplete if asynchronous else self._complete, messages, usage)
        turns = 0
        while True:
            if (turns := turns + 1) > self._max_turns and not governor.escalation:
                governor.escalate(f"The agent had not finished after {self._max_turns} turns.")
            messages.append(message := _message((yield from governor.asking(self._tools, ask))))
            if message["content"] and on_reply:
                yield partial(on_reply, message["content"])
            if "tool_calls" not in message:
                return Turn(message["content"] or "", messages, usage)
            for call in message["tool_calls"]:  # in order, so that a call may rely on the one before it
                content = yield from self._answering(governor, call, asynchronous)
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})

    def _asking(
        self,
        complete: Callable[[list[Message]], Any],
        messages: list[Message],
        usage: ModelUsage,
        guidance: str,
        feedback: Feedback,
    ) -> Steps[ModelMessage]:
        system = "\n\n".join(filter(None, [self._instructions, guidance]))
        request = [{"role": "system", "content": system}, *messages] if system else list(messages)
        for withheld, advice in feedback:
            if withheld:
                request.append({"role": "assistant", "content": withheld})
            request.append({"role": "user", "content": advice})
        usage.add(response := (yield partial(complete, request)))
        said = response.choices[0].message
        message = {"role": "assistant", "content": said.content}
        if calls := said.tool_calls:
            message["tool_calls"] = [_call(call.id, call.function.name, call.function.arguments) for call in calls]
        if thoughts := getattr(said, "thinking_blocks", None):  # some providers refuse a tool result without them
            message["thinking_blocks"] = thoughts
        return ModelMessage(said.content or "", not calls, message)

    def _complete(self, messages: list[Message]) -> Any:
        response = self._litellm.completion(messages=messages, **self._options)
        return self._litellm.stream_chunk_builder(list(response)) if self._options.get("stream") else response

    async def _acomplete(self, messages: list[Message]) -> Any:
        response = await self._litellm.acompletion(messages=messages, **self._options)
        if self._options.get("stream"):
            return self._litellm.stream_chunk_builder([chunk async for chunk in response])
        return response

    def _answering(self, governor: Governor, call: Message, asynchronous: bool) -> Steps[str]:
        name, args = call["function"]["name"], call["function"]["arguments"]
        if name not in self._tools:
            hint = did_you_mean(name, self._tools) or "there are none"
            return governor.reject(name, f"There is no tool {name} ({hint}).").text

        def execute(call: AllowedCall) -> Steps[Result]:
            return self._tools[call.tool].executing(call.args, asynchronous)

        outcome = yield from governor.calling(name, args, execute, call_id=call["id"], tools=self._tools)
        if isinstance(outcome, Refusal):
            return outcome.text
        return outcome.note + as_text(outcome.value)


class _Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        from pydantic import TypeAdapter, validate_call

        self._blocks = not inspect.iscoroutinefunction(function)
        self._validated = validate_call(function)
        schema = TypeAdapter(function).json_schema()  # type: ignore[arg-type]
        for part in schema["properties"].values():
            part.pop("title", None)  # it repeats the name, at the cost of tokens
        described = {"name": function.__name__, "description": inspect.getdoc(function) or "", "parameters": schema}
        self.definition = {"type": "function", "function": described}

    def executing(self, args: dict[str, Any], asynchronous: bool) -> Steps[Result]:
        call = partial(self._validated, **args)
        try:
            return Result((yield partial(to_thread, call) if asynchronous and self._blocks else call))
        except Exception as error:  # the model may be able to put it right
            return Result(f"Error: {type(error).__name__}: {error}", error=True)


def _call(id: str, tool: str | None, arguments: str | None) -> Message:
    return {"id": id, "type": "function", "function": {"name": tool or "", "arguments": arguments or "{}"}}


def _message(step: ModelMessage | AllowedCall | Handover) -> Message:
    if isinstance(step, AllowedCall):
        return {"role": "assistant", "content": None, "tool_calls": [_call(step.id, step.tool, json.dumps(step.args))]}
    return {"role": "assistant", "content": step.text} if isinstance(step, Handover) else step.native
