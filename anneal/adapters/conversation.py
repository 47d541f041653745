"""A run that is seen only through chat requests, whose tools the client runs. It suits any proxy."""

import json
from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from typing import Any

from anneal.adapters.actions import AllowedCall, Handover, Lookup, Prompt, Refusal, new_call_id
from anneal.adapters.governor import Governor
from anneal.conditions.values import read_args, same
from anneal.errors import InputError
from anneal.model.trajectory import text_of

Message = dict[str, Any]

MAX_ASKS = 8  # for one request; refusals escalate sooner, unless the model finds a new rule to break each time


def fingerprint(owner: object, messages: Sequence[Message]) -> str:
    """The same for a conversation however a client has stored and sent back its messages."""
    gist = [
        (
            message.get("role"),
            text_of(message.get("content")),
            message.get("tool_call_id"),
            [(call["id"], *_asked(call)) for call in message.get("tool_calls") or ()],
        )
        for message in messages
    ]
    return sha256(json.dumps([owner, gist], sort_keys=True, default=str).encode()).hexdigest()


class Conversation:
    """Keeps the model's view, which has the refused calls and withheld messages that the client never saw."""

    def __init__(self, governor: Governor) -> None:
        self.governor = governor
        self._transcript: list[Message] = []
        self._out: dict[str, AllowedCall] = {}
        self._unsent: list[str] = []  # text that passed, and is on record as said, beside calls that did not

    def recall(self, messages: Sequence[Message]) -> None:
        """Begin with a conversation that another run may have seen. Its user's last messages are new."""
        known = max((at + 1 for at, m in enumerate(messages) if m.get("role") in ("assistant", "tool")), default=0)
        waiting: set[str] = set()
        for message in messages:
            if message.get("role") == "assistant":
                waiting = {call["id"] for call in message.get("tool_calls") or ()}
            waiting -= {message.get("tool_call_id")}
        if waiting:  # the client has these calls, so they may have run; they count only if something follows them
            if messages[-1].get("role") != "user":
                raise InputError("the conversation ends with a call that has no result", hint="send each call's result")
            known = len(messages)
        self.governor.hear(lambda: map(_as_history, messages[:known]))
        self._transcript += messages[:known]
        self.hear(messages[known:])

    def hear(self, messages: Sequence[Message]) -> None:
        """Take in the client's messages that are new to this run."""
        if list(map(_uncached, messages)) != list(messages):
            # A client moves its cache marks on with each request, and a provider takes only a few.
            self._transcript = [m if m.get("role") == "system" else _uncached(m) for m in self._transcript]
        self._transcript += messages
        for message in messages:
            role, text = message.get("role"), text_of(message.get("content"))
            if role == "user":
                self.governor.user_said(text)
            elif role == "tool" and (made := self._out.pop(message.get("tool_call_id", ""), None)):
                self.governor.record(made, text, bool(message.get("is_error")))
            elif role == "assistant":
                if text:
                    self.governor.run.agent_said(text)
                for call in message.get("tool_calls") or ():
                    tool, args = _asked(call)
                    self._out[call["id"]] = AllowedCall(tool, args if isinstance(args, dict) else {}, call["id"])

    def prompt(self, opening: Prompt) -> list[Message]:
        """The guidance follows the client's own instructions, which leaves their cached prefix whole."""
        messages = self._transcript
        at = next((i for i, m in enumerate(messages) if m.get("role") not in ("system", "developer")), len(messages))
        guidance = [{"role": "system", "content": opening.guidance}] if opening.guidance else []
        return [*messages[:at], *guidance, *messages[at:]]

    async def settle(
        self,
        opening: Prompt | AllowedCall | Handover,
        draft: Message,
        tools: Sequence[str],
        ask: Callable[[list[Message]], Awaitable[Message]],
    ) -> Message:
        """The message for the client. `draft` is the model's answer to `opening`, where that was a prompt."""
        asks = 1
        while not isinstance(opening, Handover):
            if isinstance(opening, AllowedCall):
                draft = {"role": "assistant", "content": None, "tool_calls": [_written(opening)]}
            if passed := self._judge(draft, tools):
                return self._with_unsent(passed)
            if asks == MAX_ASKS and not self.governor.escalation:
                self.governor.escalate(f"The agent was refused {MAX_ASKS} times in a row.")
            opening, asks = self.governor.before_model(tools), asks + 1
            if isinstance(opening, Prompt):
                draft = await ask(self.prompt(opening))
        self._transcript.append({"role": "assistant", "content": opening.text})
        return self._with_unsent(self._transcript[-1])

    def _with_unsent(self, message: Message) -> Message:
        texts, self._unsent = self._unsent, []
        return message | {"content": "\n\n".join(filter(None, [*texts, message["content"]]))} if texts else message

    def _judge(self, draft: Message, tools: Sequence[str]) -> Message | None:
        """The part of the draft that may go to the client, or None if the model must be asked again."""
        text, calls = text_of(draft.get("content")), draft.get("tool_calls") or []
        if objection := self.governor.judge_reply(text, final=not calls):
            if text:
                self._transcript.append({"role": "assistant", "content": text})
            self._transcript.append({"role": "user", "content": objection.text})
            return None
        passed: list[Message] = []
        refused: list[tuple[Message, str]] = []
        for call in calls:
            tool, args = _asked(call)
            id = call["id"] if call["id"] not in self._out else new_call_id()
            verdict = self.governor.judge_call(tool, call["function"].get("arguments") or "", call_id=id, tools=tools)
            if isinstance(verdict, Refusal):
                # Some providers refuse a history whose arguments are not JSON.
                refused.append((call if isinstance(args, dict) else _written(AllowedCall(tool, {}, id)), verdict.text))
                continue
            self._out[verdict.id] = verdict
            if isinstance(verdict, Lookup):
                refused.append((call, f"Not yet: {verdict.tool} comes first. Then make this call again."))
            unchanged = verdict.id == call["id"] and verdict.tool == tool and same(verdict.args, args)
            passed.append((call if unchanged else {}) | _written(verdict))
        if self.governor.escalation:  # nothing more is done once a person has the case
            for call in passed:
                self.governor.run.cancel(self._out.pop(call["id"]).id)
                refused.append((call, "Not made: the case was handed to a person."))
            passed = []
        if not calls:
            self._transcript.append(draft)
            return draft
        self._transcript.append(draft | {"tool_calls": [*(call for call, _ in refused), *passed]})
        self._transcript += [{"role": "tool", "tool_call_id": call["id"], "content": why} for call, why in refused]
        if passed:
            return draft | {"tool_calls": passed}
        if text:
            self._unsent.append(text)
        return None


def _as_history(message: Message) -> Message:
    kept: Message = {key: message[key] for key in ("role", "content", "tool_calls", "tool_call_id") if key in message}
    if message.get("role") == "tool":
        kept["content"] = text_of(message.get("content"))
    return kept | {"is_error": True} if message.get("is_error") else kept


def _uncached(part: Message) -> Message:
    """Without `cache_control`, here or in the parts that it lists."""
    return {
        key: [_uncached(each) if isinstance(each, dict) else each for each in value] if type(value) is list else value
        for key, value in part.items()
        if key != "cache_control"
    }


def _asked(call: Message) -> tuple[str, Any]:
    return call["function"]["name"], read_args(call["function"].get("arguments") or "")


def _written(call: AllowedCall) -> Message:
    return {"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": json.dumps(call.args)}}
