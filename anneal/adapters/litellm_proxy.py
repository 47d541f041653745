"""A guardrail for the LiteLLM proxy, which governs the chat completions of agents in any language."""

import logging
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn
from uuid import uuid4

from anneal.adapters.actions import AllowedCall, Escalation, Handover, Prompt
from anneal.adapters.conversation import Conversation, Message, fingerprint
from anneal.adapters.governor import Governor
from anneal.adapters.steps import drive
from anneal.runtime.extras import load_extra
from anneal.runtime.interceptor import Interceptor

litellm = load_extra("litellm", "proxy")
HTTPException = load_extra("fastapi", "proxy").HTTPException
if TYPE_CHECKING:
    from litellm.integrations.custom_guardrail import CustomGuardrail
else:
    CustomGuardrail = load_extra("litellm.integrations.custom_guardrail", "proxy").CustomGuardrail

MAX_CONVERSATIONS = 1000  # one that is dropped is rebuilt from its next request
MAX_TURNS = 10_000  # requests under way; the bound is for those whose client left with no hook called
CHAT = ("completion", "acompletion")
HARMLESS = ("embedding", "embeddings", "moderation", "rerank", "transcription", "audio_transcription")
"""Kinds of request whose answer holds neither a call nor a message of the agent's."""

log = logging.getLogger("anneal")


@dataclass(frozen=True)
class PendingRequest:
    """One request, between its two hooks."""

    conversation: Conversation
    opening: Prompt | AllowedCall | Handover
    owner: object
    messages: list[Message]
    tools: list[str]
    request: Message
    outcome: str | None


class Guardrail(CustomGuardrail):
    """`source` and `process` are those of `Interceptor.load`."""

    def __init__(self, source: str = ".anneal", process: str | None = None, **settings: Any) -> None:
        # With either hook left out, calls would get through, so `mode` is ignored.
        both: dict[str, Any] = {"event_hook": ["pre_call", "post_call"]}
        super().__init__(**settings | both)
        self._source, self._process = source, process
        self._resting: dict[str, Conversation] = {}
        self._turns: dict[str, PendingRequest] = {}
        # If this raised, LiteLLM would start without the guardrail and let everything through.
        with suppress(HTTPException):
            _ = self.interceptor

    @cached_property
    def interceptor(self) -> Interceptor:
        """Until the bundle can be loaded, each request tries again and is refused."""
        try:
            return Interceptor.load(self._source, process=self._process)
        except (OSError, ValueError) as error:
            log.error("chat requests are refused: %s", error)
            _refuse("ANNEAL cannot load its patches (see the proxy's log)", 503)

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Message, call_type: str) -> Message:
        if call_type in HARMLESS or call_type.removeprefix("a") in HARMLESS:
            return data
        if call_type not in CHAT:
            _refuse(f"ANNEAL cannot govern {call_type} requests (use /chat/completions)")
        tools, told = _tools(data), _told(data)
        owner, messages = (user_api_key_dict.api_key, told.get("run")), data.get("messages") or []
        try:
            conversation = self._resume(owner, messages, told)
        except (LookupError, TypeError, AttributeError):
            _refuse("ANNEAL cannot read these messages (each tool call needs an id and a function with a name)")
        opening = conversation.governor.before_model(tools)
        if isinstance(opening, Prompt):
            data["messages"] = conversation.prompt(opening)
        else:
            data["mock_response"] = "."  # LiteLLM's way to skip the model; `_settle` supplies the message
        token = data["metadata"]["anneal_turn"] = uuid4().hex
        self._turns[token] = PendingRequest(
            conversation, opening, owner, messages, tools, _repeatable(data), told.get("outcome")
        )
        if len(self._turns) > MAX_TURNS:
            del self._turns[next(iter(self._turns))]
        return data

    async def async_post_call_success_hook(self, data: Message, user_api_key_dict: Any, response: Any) -> Any:
        if not isinstance(response, litellm.ModelResponse) or data.get("stream"):
            return response
        message, reason = await self._settle(data, response)
        choice = litellm.Choices(index=0, finish_reason=reason, message=litellm.Message(**message))
        # A copy, since the response cache may hold the original.
        return response.model_copy(update={"choices": [choice]})

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Message
    ) -> AsyncGenerator[Any, None]:
        whole = litellm.stream_chunk_builder([chunk async for chunk in response])
        if whole is None:
            _refuse("the model's stream was empty", 502)
        message, reason = await self._settle(request_data, whole)
        if calls := message.get("tool_calls"):
            message["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        head = {"id": whole.id, "created": whole.created, "model": whole.model}
        for choice in ({"delta": message}, {"delta": {}, "finish_reason": reason}):
            yield litellm.ModelResponseStream(**head, choices=[{"index": 0} | choice])
        if (request_data.get("stream_options") or {}).get("include_usage"):
            yield litellm.ModelResponseStream(**head, choices=[], usage=whole.usage)

    async def async_post_call_failure_hook(self, request_data: Message, *_: Any, **__: Any) -> None:
        self._turns.pop(_token(request_data), None)

    def _resume(self, owner: object, messages: list[Message], told: Message) -> Conversation:
        """The run that gave the last assistant message here, or else a new one that reads the whole conversation."""
        heard = max((at + 1 for at, message in enumerate(messages) if message.get("role") == "assistant"), default=0)
        # Taken out while in use, so that two requests which branch from one message never share a run.
        if conversation := self._resting.pop(fingerprint(owner, messages[:heard]), None):
            if told.get("context"):
                conversation.governor.run.update_context(told["context"])
        else:
            run = self.interceptor.start(told.get("run") or f"chat-{uuid4().hex[:12]}", told.get("context"))
            conversation, heard = Conversation(Governor(run, on_escalate=_announce)), 0
        conversation.hear(messages[heard:])
        return conversation

    async def _settle(self, data: Message, response: Any) -> tuple[Message, str]:
        """The message that the client may have, and its finish reason."""
        if (turn := self._turns.pop(_token(data), None)) is None:
            _refuse("ANNEAL has lost track of this request (send it again)", 503)

        async def ask(messages: list[Message]) -> Message:
            nonlocal response
            router = load_extra("litellm.proxy.proxy_server", "proxy").llm_router or litellm
            response = await router.acompletion(**turn.request | {"messages": messages})
            return _message(response)

        governor = turn.conversation.governor
        message = dict(await turn.conversation.settle(turn.opening, _message(response), turn.tools, ask))
        drive(governor.notifying())
        if escalation := governor.escalation:
            news = {"run": governor.run.id, "reason": escalation.reason}
            message["provider_specific_fields"] = {"anneal_escalation": news}
        if turn.outcome:
            governor.run.finish(turn.outcome)
        else:
            self._resting[fingerprint(turn.owner, [*turn.messages, message])] = turn.conversation
        if len(self._resting) > MAX_CONVERSATIONS:
            self._resting.pop(next(iter(self._resting))).governor.run.finish()
        reason = response.choices[0].finish_reason
        return message, "tool_calls" if message.get("tool_calls") else "stop" if reason == "tool_calls" else reason


def _tools(data: Message) -> list[str]:
    """The names of the request's tools, if all that it asks for can be judged."""
    for key in ("functions", "audio", "web_search_options"):
        if data.get(key) is not None:
            _refuse(f"ANNEAL cannot govern a request with `{key}` (use text and function tools)")
    if data.get("n") not in (None, 1):
        _refuse("ANNEAL governs one choice a request (leave out `n`)")
    try:
        return [tool["function"]["name"] for tool in data.get("tools") or ()]
    except (LookupError, TypeError):
        _refuse("ANNEAL can judge only the calls of function tools (leave out the others)")


def _told(data: Message) -> Message:
    """What the client says about the run."""
    told = data.setdefault("metadata", {}).get("anneal") or {}
    if not isinstance(told, dict) or told.keys() - {"run", "context", "outcome"}:
        _refuse("metadata.anneal is not understood (it is an object with `run`, `context` or `outcome`)")
    if not isinstance(told.get("context") or {}, dict):
        _refuse("metadata.anneal.context is not an object")
    if told.get("outcome") not in (None, "success", "failure"):
        _refuse('metadata.anneal.outcome is not understood (give "success" or "failure")')
    return told


def _repeatable(data: Message) -> Message:
    """The request, to ask again: not streamed, and with the caller's identity for LiteLLM's spend logs."""
    keys = {"model", *litellm.OPENAI_CHAT_COMPLETION_PARAMS} - {"messages", "stream", "stream_options"}
    caller = {key: value for key, value in data["metadata"].items() if key.startswith("user_api_key")}
    return {key: data[key] for key in keys & data.keys()} | {"metadata": caller}


def _token(data: Message) -> str:
    return str((data.get("metadata") or {}).get("anneal_turn"))


def _message(response: Any) -> Message:
    message: Message = response.choices[0].message.model_dump(exclude_none=True, exclude={"function_call"})
    return {"content": None} | message


def _announce(escalation: Escalation) -> None:
    log.warning("escalated: %s: %s", escalation.run.id, escalation.reason)


def _refuse(reason: str, status: int = 400) -> NoReturn:
    raise HTTPException(status, reason)
