"""A conversation that is told again and again.

A call can appear three times: in a model's output, as a tool span, and in the input of every later model call.
Each occurrence is matched with the call that it repeats, and adds only what was not known yet.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from anneal.conditions.values import read_args
from anneal.traces import unread
from anneal.traces.builder import Data, call, delegated, present, result
from anneal.traces.dialects import unwrap_mcp

_DIFFERENT, _UNKNOWN, _SAME = 0, 1, 2  # how well two occurrences of a call match


@dataclass(frozen=True)
class Speaker:
    agent: str | None
    is_delegate: bool
    """It was called by another agent, whose prompt is not the user's words. After a handoff it is False."""

    def label(self, message: Data) -> Data:
        if not self.agent:
            return message
        return delegated(message, self.agent) if self.is_delegate else message | {"agent": self.agent}


@dataclass(eq=False)
class SeenCall:
    given_id: str | None
    made: Data
    speaker: Speaker
    asked: bool = False
    """It is in the output of a model of this trace, and not only in the history that the trace began with."""
    ran: bool = False
    answer: Data | None = None

    def likeness(self, id: str | None, arguments: Any) -> int:
        """Compares the ids if both are known, and otherwise the arguments."""
        if id and self.given_id:
            return _SAME if id == self.given_id else _DIFFERENT
        own, other = read_args(self.made["function"]["arguments"]), read_args(arguments)
        if not (isinstance(own, dict) and isinstance(other, dict)):
            return _UNKNOWN
        return _SAME if other in (own, {"input": own}) else _DIFFERENT

    def is_named(self, id: str | None, arguments: Any) -> bool:
        """Whether the id is this call's. Ids may repeat, so the arguments must not say otherwise."""
        return bool(id) and id == self.given_id and self.likeness(None, arguments) != _DIFFERENT

    def complete(self, id: str | None, arguments: Any) -> None:
        self.given_id = self.given_id or id
        if self.made["function"]["arguments"] is None:
            self.made["function"]["arguments"] = arguments


@dataclass
class Retelling:
    messages: list[Data] = field(default_factory=list)
    calls: defaultdict[str, list[SeenCall]] = field(default_factory=lambda: defaultdict(list))
    texts: Counter[tuple[str, str]] = field(default_factory=Counter)
    ids: Counter[str] = field(default_factory=Counter)
    by_id: defaultdict[str | None, list[SeenCall]] = field(default_factory=lambda: defaultdict(list))
    orphans: set[str | None] = field(default_factory=set)

    def add(self, messages: Sequence[Data], speaker: Speaker, *, is_output: bool = False) -> None:
        """Add the new messages of a model's input, or all those of its output.

        Repeats are counted: a user may say "yes" twice, and an agent may make the same call twice.
        """
        texts: Counter[tuple[str, str]] = Counter()
        claimed: set[SeenCall] = set()
        unanswered: list[SeenCall] = []
        for message in self._relabel_prompts(messages):
            if message["role"] == "tool":
                self._add_result(message, unanswered)
                continue
            text, new = None, []
            if message.get("content"):
                texts[key := (message["role"], str(message["content"]).strip())] += 1
                if is_output or texts[key] > self.texts[key]:
                    self.texts[key] += 1
                    text = message["content"]
            for made in message.get("tool_calls") or ():
                id, tool, arguments = made.get("id"), made["function"]["name"], made["function"]["arguments"]
                earlier = [c for c in self.calls[tool] if c not in claimed]
                if known := _repeated(earlier, id, arguments, is_output):
                    known.complete(id, arguments)
                else:
                    known = self._new(id, tool, arguments, speaker)
                    new.append(known.made)
                known.asked |= is_output
                claimed.add(known)
                unanswered.append(known)
            last = self.messages[-1] if self.messages else {}
            if is_output and not new and (last.get("role"), last.get("content")) == (message["role"], text):
                continue  # the same reply, as a second tracer saw it
            if text or new:
                self.messages.append(
                    speaker.label({"role": message["role"], "content": text} | present(tool_calls=new or None))
                )

    def _add_result(self, message: Data, unanswered: list[SeenCall]) -> None:
        """Where the provider keeps the history, an input has a result without the call that it answers."""
        id = message.get("tool_call_id")
        asked = next((c for c in unanswered if not id or c.given_id in (id, None)), None)
        if asked:
            unanswered.remove(asked)
        elif id and (named := self.by_id[id]):
            asked = next((c for c in named if not c.answer), named[-1])
        if asked:
            self.answer(asked, message["content"], message.get("is_error"))
        elif id not in self.orphans and (id or not self.ids):
            self.orphans.add(id)
            unread.note("result of a call that is not in the trace")

    def _relabel_prompts(self, messages: Sequence[Data]) -> Sequence[Data]:
        """Mark as `developer` the generated prompt of a workflow's later stage, which only quotes the user."""
        opening = next((m["content"] for m in self.messages if m["role"] == "system"), None)
        instructions = [m["content"] for m in messages if m["role"] == "system"]
        asked = [str(m["content"]).strip() for m in messages if m["role"] == "user"]
        if not instructions or opening in instructions or len(asked) != 1 or ("user", asked[0]) in self.texts:
            return messages
        if not any(role == "user" and text in asked[0] for role, text in self.texts):
            return messages
        return [m | {"role": "developer"} if m["role"] == "user" else m for m in messages]

    def pending(self, name: str, id: str | None, arguments: Any) -> SeenCall | None:
        """The call that a tool span carries out, even one with other arguments: a framework may add defaults."""
        own = self.calls[name]
        if waiting := [c for c in own if not c.ran and not c.answer]:
            return max(waiting, key=lambda c: (c.likeness(id, arguments), c.likeness(None, arguments)))
        # A coarse clock may put a quick tool after the model call that has its result, and two tracers may see one run.
        late = (c for c in own if c.asked and not c.ran and c.likeness(id, arguments) == _SAME)
        twice = (c for c in own if not c.answer and c.is_named(id, arguments))
        if found := next(late, None) or next(twice, None):
            return found
        # The span's name may be the tool's with more words around it.
        words = {*re.split(r"[\s:./\[\]()]+", name)} & self.calls.keys()
        others = [c for word in sorted(words) for c in self.calls[word] if c.likeness(id, arguments)]
        return next((c for c in (*(self.by_id[id] if id else ()), *others) if not c.ran and not c.answer), None)

    def start_call(self, name: str, id: str | None, arguments: Any, speaker: Speaker) -> SeenCall:
        if found := self.pending(name, id, arguments):
            found.complete(id, arguments)
        else:
            found = self._new(id, name, arguments, speaker)
            self.messages.append(speaker.label({"role": "assistant", "content": None, "tool_calls": [found.made]}))
        found.ran = True
        return found

    def answer(self, asked: SeenCall, content: Any, error: bool | None) -> None:
        content, error = unwrap_mcp(content, error)
        if not asked.answer:
            asked.answer = asked.speaker.label(result(asked.made["id"], content, error))
            self.messages.append(asked.answer)
            return
        if asked.answer["content"] is None:
            asked.answer["content"] = content
        if error:
            asked.answer["is_error"] = True

    def _new(self, id: str | None, tool: str, arguments: Any, speaker: Speaker) -> SeenCall:
        """Results come in the order that calls end, so each call needs an id of its own."""
        self.ids[stem := id or "call"] += 1
        own = id if id and self.ids[stem] == 1 else f"{stem}-{self.ids[stem]}"
        seen = SeenCall(id, call(own, tool, arguments), speaker)
        self.calls[tool].append(seen)
        self.by_id[id].append(seen)
        return seen


def _repeated(earlier: list[SeenCall], id: str | None, arguments: Any, is_output: bool) -> SeenCall | None:
    if is_output:  # a new call, unless a second tracer saw it too, or its tool span began first
        return next((c for c in earlier if c.is_named(id, arguments) and not c.answer), None) or next(
            (c for c in earlier if c.is_named(id, arguments) and c.ran and not c.asked), None
        )
    # History may give a call another id, such as its Responses item's, so equal arguments also match.
    alike = (c for c in earlier if c.likeness(None, arguments) == _SAME)
    named = (c for c in earlier if c.is_named(id, arguments))
    return next(named, None) or next((c for c in earlier if c.likeness(id, arguments)), None) or next(alike, None)
