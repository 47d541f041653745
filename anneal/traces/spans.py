"""One conversation from the spans of a trace.

A call can appear three times: in a model's output, as a tool span, and in the input of every later model call.
Each occurrence is matched with the call that it repeats, and adds only what was not known yet.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from anneal.conditions.values import instant, read_args
from anneal.traces.builder import Data, call, delegated, present, result
from anneal.traces.dialects import unwrap_mcp

Kind = Literal["model", "tool", "agent", "other"]
_DIFFERENT, _UNKNOWN, _SAME = 0, 1, 2  # how well two occurrences of a call match


@dataclass(frozen=True, kw_only=True)
class Span:
    id: str | None
    parent: str | None
    start: float
    end: float
    kind: Kind = "other"
    name: str | None = None
    """Of the model, the tool or the agent."""
    inputs: Sequence[Data] = ()
    outputs: Sequence[Data] = ()
    call_id: str | None = None
    arguments: Data | None = None
    result: Any = None
    error: str | None = None


def seconds(moment: Any) -> float:
    """From ISO 8601, from Unix time in seconds down to nanoseconds, or from `[seconds, nanoseconds]`."""
    if isinstance(moment, list):
        return float(moment[0] + moment[1] / 1e9)
    if not str(moment).isdigit() and (parsed := instant(moment)):
        return parsed.timestamp()
    number = float(moment or 0)
    return next((number / unit for unit in (1, 1e3, 1e6) if number / unit < 1e11), number / 1e9)


def episode_of(id: str, spans: list[Span]) -> Data | None:
    """None for a trace in which no model or tool did anything."""
    spans = sorted({span.id or n: span for n, span in enumerate(spans)}.values(), key=lambda s: (s.start, s.end))
    if not (messages := _messages_of(spans)):
        return None
    model = next((span.name for span in spans if span.kind == "model" and span.name), None)
    time = datetime.fromtimestamp(spans[0].start, UTC).isoformat() if spans[0].start else None
    return present(id=id, messages=messages, model=model, time=time)


def _messages_of(spans: list[Span]) -> list[Data]:
    by_id = {span.id: span for span in spans if span.id}

    def above(span: Span) -> Iterator[Span]:
        for _ in by_id:  # a bound, in case the parents form a cycle
            if span.parent not in by_id:
                return
            yield (span := by_id[span.parent])

    steps = _steps([(span, list(above(span))) for span in spans if span.kind != "other"])
    main_agent = next((_agent(ancestors) for _, ancestors in steps), None)
    tools = [span for span, _ in steps if span.kind == "tool"]
    events = []
    for number, (span, ancestors) in enumerate(steps):
        agent = _agent(ancestors)
        callers = [outer for outer in ancestors if outer.kind == "tool"]
        if agent != main_agent:  # some tracers put a sub-agent beside the call that runs it
            callers += [tool for tool in tools if tool.start < span.start and span.end < tool.end]
            speaker = _Speaker(agent, is_delegate=bool(callers))
        else:
            speaker = _Speaker(callers[0].name if callers else None, is_delegate=bool(callers))
        events.append((span.start, number, False, span, speaker))
        if span.kind == "tool":
            events.append((max(span.start, span.end), number, True, span, speaker))

    conversation = _Conversation()
    running: dict[int, _Call] = {}
    for _, number, is_end, span, speaker in sorted(events, key=lambda event: event[:3]):
        if is_end:
            content = span.error if span.result is None else span.result
            conversation.answer(running.pop(number), content, bool(span.error) or None)
        elif span.kind == "tool":
            running[number] = conversation.start_call(span, speaker)
        else:
            conversation.add(span.inputs, speaker)
            conversation.add(span.outputs, speaker, is_output=True)
    return conversation.messages


def _steps(spans: list[tuple[Span, list[Span]]]) -> list[tuple[Span, list[Span]]]:
    """Two layers may each trace the same step. Keep the inner model span, and the outer tool span."""
    with_content = [(s, above) for s, above in spans if s.kind == "model" and (s.inputs or s.outputs)]
    wrappers = {outer.id for span, above in with_content if span.outputs for outer in above}
    steps: dict[object, tuple[Span, list[Span]]] = {}
    for span, above in sorted(spans, key=lambda entry: len(entry[1])):
        if span.kind == "tool":
            outer = next((outer for outer in above if outer.kind != "other"), None)
            if outer and outer.name == span.name and id(outer) in steps:
                filled = {key: getattr(span, key) for key in ("arguments", "result") if getattr(outer, key) is None}
                steps[id(outer)] = replace(outer, **filled), steps[id(outer)][1]
            else:
                steps[id(span)] = span, above
        # An agent's span sums up its model calls, and is needed only where those have no content.
        elif (span.inputs or span.outputs) and (span.id not in wrappers if span.kind == "model" else not with_content):
            if span.kind == "agent":
                steps[id(span), "end"] = replace(span, inputs=(), start=span.end), [span, *above]
                span, above = replace(span, outputs=(), end=span.start), [span, *above]
            steps[id(span), "start"] = span, above
    return sorted(steps.values(), key=lambda step: (step[0].start, step[0].kind == "tool" and step[0].end))


def _agent(ancestors: list[Span]) -> str | None:
    return next((span.name for span in ancestors if span.kind == "agent" and span.name), None)


@dataclass(frozen=True)
class _Speaker:
    agent: str | None
    is_delegate: bool
    """It was called by another agent, whose prompt is not the user's words. After a handoff it is False."""

    def label(self, message: Data) -> Data:
        if not self.agent:
            return message
        return delegated(message, self.agent) if self.is_delegate else message | {"agent": self.agent}


@dataclass(eq=False)
class _Call:
    given_id: str | None
    made: Data
    speaker: _Speaker
    ran: bool = False
    answer: Data | None = None

    def likeness(self, id: str | None, arguments: Any) -> int:
        """Compares the ids if both are known, and otherwise the arguments."""
        if id and self.given_id:
            return _SAME if id == self.given_id else _DIFFERENT
        own, other = read_args(self.made["function"]["arguments"]), read_args(arguments)
        if not (isinstance(own, dict) and isinstance(other, dict)):
            return _UNKNOWN
        return _SAME if own == other else _DIFFERENT

    def complete(self, id: str | None, arguments: Any) -> None:
        self.given_id = self.given_id or id
        if self.made["function"]["arguments"] is None:
            self.made["function"]["arguments"] = arguments


@dataclass
class _Conversation:
    messages: list[Data] = field(default_factory=list)
    calls: defaultdict[str, list[_Call]] = field(default_factory=lambda: defaultdict(list))
    texts: Counter[tuple[str, str]] = field(default_factory=Counter)
    ids: Counter[str] = field(default_factory=Counter)

    def add(self, messages: Sequence[Data], speaker: _Speaker, *, is_output: bool = False) -> None:
        """Add the new messages of a model's input, or all those of its output.

        Repeats are counted: a user may say "yes" twice, and an agent may make the same call twice.
        """
        texts: Counter[tuple[str, str]] = Counter()
        claimed: set[_Call] = set()
        unanswered: list[_Call] = []
        for message in self._relabel_prompts(messages):
            if message["role"] == "tool":
                id = message.get("tool_call_id")
                if asked := next((c for c in unanswered if not id or c.given_id in (id, None)), None):
                    unanswered.remove(asked)
                    self.answer(asked, message["content"], message.get("is_error"))
                continue
            text, new = None, []
            if message.get("content"):
                texts[key := (message["role"], str(message["content"]).strip())] += 1
                if is_output or texts[key] > self.texts[key]:
                    self.texts[key] += 1
                    text = message["content"]
            for made in message.get("tool_calls") or ():
                id, tool, arguments = made.get("id"), made["function"]["name"], made["function"]["arguments"]
                earlier = [] if is_output else [c for c in self.calls[tool] if c not in claimed]
                # History may give a call another id, such as its Responses item's, so equal arguments also match.
                alike = (c for c in earlier if c.likeness(None, arguments) == _SAME)
                if known := next((c for c in earlier if c.likeness(id, arguments)), None) or next(alike, None):
                    known.complete(id, arguments)
                else:
                    known = self._new(id, tool, arguments, speaker)
                    new.append(known.made)
                claimed.add(known)
                unanswered.append(known)
            if text or new:
                self.messages.append(
                    speaker.label({"role": message["role"], "content": text} | present(tool_calls=new or None))
                )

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

    def start_call(self, span: Span, speaker: _Speaker) -> _Call:
        """Match a tool span to a pending call, even one with other arguments: a framework may add defaults."""
        tool, id = span.name or "unknown", span.call_id
        waiting = [c for c in self.calls[tool] if not c.ran and not c.answer]
        found = max(
            waiting, key=lambda c: c.likeness(id, span.arguments) or c.likeness(None, span.arguments), default=None
        )
        if found:
            found.complete(id, span.arguments)
        else:
            found = self._new(id, tool, span.arguments, speaker)
            self.messages.append(speaker.label({"role": "assistant", "content": None, "tool_calls": [found.made]}))
        found.ran = True
        return found

    def answer(self, asked: _Call, content: Any, error: bool | None) -> None:
        content, error = unwrap_mcp(content, error)
        if not asked.answer:
            asked.answer = asked.speaker.label(result(asked.made["id"], content, error))
            self.messages.append(asked.answer)
        elif asked.answer["content"] is None:
            asked.answer["content"] = content

    def _new(self, id: str | None, tool: str, arguments: Any, speaker: _Speaker) -> _Call:
        """Results come in the order that calls end, so each call needs an id of its own."""
        self.ids[stem := id or "call"] += 1
        own = id if id and self.ids[stem] == 1 else f"{stem}-{self.ids[stem]}"
        self.calls[tool].append(_Call(id, call(own, tool, arguments), speaker))
        return self.calls[tool][-1]
