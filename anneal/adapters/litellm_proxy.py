"""A guardrail for the LiteLLM proxy, which governs the model requests of agents in any language."""

import json
import logging
import sys
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn
from uuid import uuid4

from anneal.adapters.actions import AllowedCall, Escalation, Handover, Prompt
from anneal.adapters.conversation import Conversation, Message, fingerprint
from anneal.adapters.governor import Governor
from anneal.adapters.litellm_forms import FORMS, ChatForm, MessagesForm, framed, litellm, plain
from anneal.adapters.litellm_routes import close_routes, is_left_open
from anneal.adapters.model_apis.base import Body
from anneal.adapters.run_ids import derived_id, marked, sent_back, stopped_call, unmarked
from anneal.adapters.steps import drive
from anneal.errors import InputError
from anneal.runtime.extras import load_extra
from anneal.runtime.interceptor import Interceptor
from anneal.runtime.sync import default_workspace

HTTPException = load_extra("fastapi", "proxy").HTTPException
StreamingResponse = load_extra("fastapi.responses", "proxy").StreamingResponse
if TYPE_CHECKING:
    from litellm.integrations.custom_guardrail import CustomGuardrail
else:
    CustomGuardrail = load_extra("litellm.integrations.custom_guardrail", "proxy").CustomGuardrail

MAX_CONVERSATIONS = 1000  # one that is dropped is rebuilt from its next request
MAX_TURNS = 10_000  # requests under way; the bound is for those whose client left with no hook called
HARMLESS = (
    *("embedding", "embeddings", "moderation", "rerank", "transcription", "audio_transcription"),
    *("speech", "image_generation", "image_edit"),
)
"""Kinds of request whose answer holds neither a call nor a message of the agent's."""
_SERVER = "litellm.proxy.proxy_server"
_ONE_CALL = ("stream", "stream_options", "litellm_call_id", "litellm_logging_obj", "proxy_server_request")
_UNREADABLE = (LookupError, TypeError, AttributeError, ValueError, RecursionError)

log = logging.getLogger("anneal")
_asking_again: ContextVar[bool] = ContextVar("anneal_asking_again", default=False)  # a model's own guardrails run then


@dataclass(frozen=True)
class PendingRequest:
    """One request, between its two hooks."""

    form: ChatForm
    conversation: Conversation
    opening: Prompt | AllowedCall | Handover
    owner: object
    messages: list[Message]
    tools: list[str]
    request: Body
    told: Body
    stream: bool


class Guardrail(CustomGuardrail):
    """`source` and `process` are those of `Interceptor.load`. Paths that match `open_routes` are left ungoverned."""

    # LiteLLM would drop the changes of a guardrail that runs in parallel, so that setting is ignored.
    run_in_parallel: Any = property(lambda self: False, lambda self, value: None)

    def __init__(
        self, source: str | None = None, process: str | None = None, open_routes: Sequence[str] = (), **settings: Any
    ) -> None:
        # With either hook left out, calls would get through, so `mode` is ignored.
        both: dict[str, Any] = {"event_hook": ["pre_call", "post_call"]}
        super().__init__(**settings | both)
        self._source, self._process = source, process
        listed = open_routes if isinstance(open_routes, list | tuple) else [open_routes]
        self._open_routes = [str(route) for route in listed if route]
        self._resting: dict[str, Conversation] = {}
        self._turns: dict[str, PendingRequest] = {}
        if self.default_on and (server := sys.modules.get(_SERVER)):
            close_routes(server.app, self._open_routes)
        # If this raised, LiteLLM would start without the guardrail and let everything through.
        with suppress(HTTPException):
            _ = self.interceptor

    @cached_property
    def interceptor(self) -> Interceptor:
        """Until the bundle can be loaded, each request tries again and is refused."""
        try:
            return Interceptor.load(self._source or default_workspace(), process=self._process)
        except (OSError, ValueError) as error:
            log.error("chat requests are refused: %s", error)
            _refuse("ANNEAL cannot load its patches (see the proxy's log)", 503)

    def stream_scope_allows(self, *_: Any, **__: Any) -> bool:
        """Streamed or not, a request is governed."""
        return True

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Body, call_type: str) -> Body:
        if call_type in HARMLESS or call_type.removeprefix("a") in HARMLESS or self._leaves(user_api_key_dict):
            return data
        if not (form := FORMS.get(call_type)):
            _refuse(f"ANNEAL cannot govern {call_type} requests (use /chat/completions, /responses or /v1/messages)")
        with _reading_request():
            tools, told = form.api.tools(data), _told(data, form)
            messages, mark = unmarked(form.api.read(data))
            session = None if told.get("run") else data.get("litellm_session_id")
            owner = (user_api_key_dict.api_key, told.get("run"), session, call_type)
            conversation = self._resume(owner, messages, told, mark, session)
            opening, request = conversation.governor.before_model(tools), _repeatable(data, form)
            stream = bool(data.get("stream"))
            if isinstance(opening, Prompt):
                data |= form.api.write(request, conversation.prompt(opening))
            else:
                data["mock_response"] = "."  # LiteLLM's way to skip the model; `_settle` supplies the message
                if form.api is not ChatForm.api:  # it cannot stream such an answer on these routes
                    data["stream"] = False
        token = data[form.metadata]["anneal_turn"] = uuid4().hex
        self._turns[token] = PendingRequest(form, conversation, opening, owner, messages, tools, request, told, stream)
        if len(self._turns) > MAX_TURNS:
            del self._turns[next(iter(self._turns))]
        return data

    async def async_post_call_success_hook(self, data: Body, user_api_key_dict: Any, response: Any) -> Any:
        is_message = isinstance(response, dict) and response.get("type") == "message"
        may_hold_calls = is_message or isinstance(response, litellm.ModelResponse | litellm.ResponsesAPIResponse | list)
        if self._leaves(user_api_key_dict) or not (_tokens(data) or may_hold_calls):
            return response
        pending = next(filter(None, map(self._turns.get, _tokens(data))), None)
        # This hook also sees a stream that has ended, and what /v1/messages answers in one piece in place of a stream.
        if data.get("stream") and not (pending and isinstance(pending.form, MessagesForm)):
            return response
        turn = self._take(data)
        with _reading_answer():
            answer = plain(response)
        changes = await self._settle(turn, answer)
        if not isinstance(turn.opening, Prompt):
            changes |= turn.form.unasked()
        if turn.stream:
            events = map(framed, turn.form.api.events(answer | changes))
            return StreamingResponse(events, media_type="text/event-stream")
        return turn.form.changed(response, changes)

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Body
    ) -> AsyncGenerator[Any, None]:
        if self._leaves(user_api_key_dict):
            async for chunk in response:
                yield chunk
            return
        turn = self._take(request_data)
        chunks = [chunk async for chunk in response]
        with _reading_answer():
            answer = turn.form.whole(chunks)
        for chunk in turn.form.chunks(answer | await self._settle(turn, answer), request_data):
            yield chunk

    async def async_post_call_failure_hook(self, request_data: Body, *_: Any, **__: Any) -> None:
        for token in _tokens(request_data):
            self._turns.pop(token, None)

    def _leaves(self, caller: Any) -> bool:
        return _asking_again.get() or is_left_open(getattr(caller, "request_route", None), self._open_routes)

    def _take(self, data: Body) -> PendingRequest:
        if not (turn := next(filter(None, (self._turns.pop(token, None) for token in _tokens(data))), None)):
            _refuse("ANNEAL has lost track of this request (send it again)", 503)
        return turn

    def _resume(
        self, owner: object, messages: list[Message], told: Body, mark: str | None, session: Any
    ) -> Conversation:
        """The run that gave the last assistant message here, or else a new one that reads the whole conversation."""
        heard = max((at + 1 for at, message in enumerate(messages) if message.get("role") == "assistant"), default=0)
        # Taken out while in use, so that two requests which branch from one message never share a run.
        conversation = self._resting.pop(fingerprint(owner, messages[:heard]), None)
        if conversation and (told.get("run") or mark in (None, conversation.governor.run.id)):
            conversation.governor.run._renew()  # as it would be on any other worker
            if told.get("context"):
                conversation.governor.run.update_context(told["context"])
            conversation.hear(messages[heard:])
            return conversation
        escalation = told.get("escalation") or sent_back(messages) or {}
        id = told.get("run") or escalation.get("run") or mark or derived_id(owner, session, messages)
        conversation = Conversation(Governor(self.interceptor.start(id, told.get("context")), on_escalate=_announce))
        at = heard - 1 if heard else len(messages)
        has_gone_on = heard and messages[at].get("tool_calls")  # a client may keep sending an escalation that is over
        conversation.recall([*messages[:at], *([] if has_gone_on else stopped_call(escalation)), *messages[at:]])
        return conversation

    async def _settle(self, turn: PendingRequest, answer: Body) -> Body:
        """The changes that make the model's answer one that the client may have."""
        api, governor = turn.form.api, turn.conversation.governor

        async def ask(messages: list[Message]) -> Message:
            nonlocal answer
            response = await _ask_again(turn, messages)
            with _reading_answer():
                return _draft(turn.form, answer := plain(response))

        with _reading_answer():
            draft = _draft(turn.form, answer)
        message = await turn.conversation.settle(turn.opening, draft, turn.tools, ask)
        drive(governor.notifying())
        if governor.escalation and api.wants_json(turn.request):
            message = {"role": "assistant", "content": None, "refusal": message["content"]}
        run = governor.run
        if turn.told.get("outcome"):
            run.finish(turn.told["outcome"])
        else:
            # Recorded now, or a worker that ends late would record an earlier state over another worker's.
            run._shared.record(run._run_log)
            self._resting[fingerprint(turn.owner, [*turn.messages, message])] = turn.conversation
        if len(self._resting) > MAX_CONVERSATIONS:
            del self._resting[next(iter(self._resting))]
        sent = message if turn.told.get("run") else marked(message, run.id)
        return api.answer(answer, sent, _news(governor.escalation) if governor.escalation else None)


async def _ask_again(turn: PendingRequest, messages: list[Message]) -> Any:
    """By the proxy's own routing, so that a team's models and fallbacks hold as they did the first time."""
    server, form = load_extra(_SERVER, "proxy"), turn.form
    request = turn.request | form.api.write(turn.request, messages) | {form.metadata: dict(turn.request[form.metadata])}
    token = _asking_again.set(True)
    try:
        return await (await server.route_request(request, server.llm_router, server.user_model, form.call_type))
    finally:
        _asking_again.reset(token)


def _draft(form: ChatForm, answer: Body) -> Message:
    draft = form.api.draft(answer)
    fingerprint(None, [draft])  # raises for a call that has no id or no function
    return draft


def _told(data: Body, form: ChatForm) -> Body:
    """What the client says about the run. Where `metadata` goes on to the provider, it is taken out."""
    notes = data.setdefault(form.metadata, {})
    if form.metadata != "metadata" and "anneal" in (data.get("metadata") or ()):
        notes["anneal"] = data["metadata"].pop("anneal")
        if not data["metadata"]:
            del data["metadata"]
    if isinstance(told := notes.get("anneal") or {}, str):
        with suppress(ValueError):
            told = json.loads(told)
    if not isinstance(told, dict) or told.keys() - {"run", "context", "outcome", "escalation"}:
        _refuse("metadata.anneal is not understood (it is an object with `run`, `context`, `outcome` or `escalation`)")
    for key in ("context", "escalation"):
        if not isinstance(told.get(key) or {}, dict):
            _refuse(f"metadata.anneal.{key} is not an object")
    if told.get("outcome") not in (None, "success", "failure"):
        _refuse('metadata.anneal.outcome is not understood (give "success" or "failure")')
    return told


def _repeatable(data: Body, form: ChatForm) -> Body:
    """The request, to ask again: not streamed, and without what LiteLLM keeps for one call's logs and budget."""
    notes = {key: value for key, value in data[form.metadata].items() if not key.endswith("budget_reservation")}
    kept = {key: value for key, value in data.items() if key not in _ONE_CALL and not key.startswith("_litellm_")}
    return kept | {form.metadata: notes}


def _tokens(data: Body) -> list[str]:
    notes = (data.get(key) for key in ("litellm_metadata", "metadata"))
    return [str(each["anneal_turn"]) for each in notes if isinstance(each, dict) and "anneal_turn" in each]


def _news(escalation: Escalation) -> Body:
    call: Body = {"approval": escalation.approval, "tool": escalation.tool, "args": escalation.args}
    if (wait := escalation.run._approvals.waiting()) and wait.sent:
        call["sent"] = {"tool": wait.sent[0], "args": wait.sent[1]}
    return {"run": escalation.run.id, "reason": escalation.reason} | (call if escalation.approval else {})


def _announce(escalation: Escalation) -> None:
    log.warning("escalated: %s: %s", escalation.run.id, escalation.reason)


@contextmanager
def _reading_request() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _refuse(str(error))
    except _UNREADABLE:
        _refuse("ANNEAL cannot read this request (each tool needs a name, and each call an id, a name and arguments)")


@contextmanager
def _reading_answer() -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        found = error if type(error) is ValueError else "of an unknown form"
        log.warning("an answer was withheld: %r", error)
        _refuse(f"ANNEAL has withheld an answer that it cannot judge ({found})", 502)


def _refuse(reason: str, status: int = 400) -> NoReturn:
    raise HTTPException(status, reason)
