"""One conversation from the spans of a trace: which spans are its steps, in what order, and whose."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from anneal.conditions.values import instant
from anneal.traces import unread
from anneal.traces.builder import Data, present
from anneal.traces.payloads import prompt_in, reply_in, steps_in
from anneal.traces.repeats import Retelling, SeenCall, Speaker

Kind = Literal["model", "tool", "agent", "other"]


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


def episode_of(id: str, spans: list[Span], given: Any = None, got: Any = None) -> Data | None:
    """None for a trace in which no model or tool did anything.

    `given` and `got` are the input and output of the whole trace, which are read only if no span has messages.
    """
    spans = sorted({span.id or n: span for n, span in enumerate(spans)}.values(), key=lambda s: (s.start, s.end))
    if spans and not any(span.inputs or span.outputs for span in spans):
        start, end = spans[0].start, max(span.end for span in spans)
        inputs, outputs = prompt_in(given), reply_in(got)
        spans.append(Span(id=None, parent=None, start=start, end=end, kind="agent", inputs=inputs, outputs=outputs))
    if not (messages := _messages_of(spans)):
        unread.note("trace without a message or a tool call")
        return None
    model = next((span.name for span in spans if span.kind == "model" and span.name), None)
    time = datetime.fromtimestamp(spans[0].start, UTC).isoformat() if spans[0].start else None
    return present(id=id, messages=messages, model=model, time=time)


def _messages_of(spans: list[Span]) -> list[Data]:
    # Some tracers give a tool's span no type. It is known by its name, and only ever completes a model's call.
    untyped = _called(spans) - {span.name for span in spans if span.kind == "tool"}
    spans = [replace(s, kind="tool") if s.kind == "other" and s.name in untyped else s for s in spans]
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
            speaker = Speaker(agent, is_delegate=bool(callers))
        else:
            speaker = Speaker(callers[0].name if callers else None, is_delegate=bool(callers))
        events.append((span.start, number, False, span, speaker))
        if span.kind == "tool":
            events.append((max(span.start, span.end), number, True, span, speaker))

    told = Retelling()
    running: dict[int, SeenCall] = {}
    for _, number, is_end, span, speaker in sorted(events, key=lambda event: event[:3]):
        name = span.name or "unknown"
        if span.kind != "tool":
            told.add(span.inputs, speaker)
            told.add(span.outputs, speaker, is_output=True)
        elif is_end and number in running:
            content = span.error if span.result is None else span.result
            told.answer(running.pop(number), content, bool(span.error) or None)
        elif not is_end and (name not in untyped or told.pending(name, span.call_id, span.arguments)):
            running[number] = told.start_call(name, span.call_id, span.arguments, speaker)
    return told.messages


def _called(spans: list[Span]) -> set[str | None]:
    replies = (message for span in spans if span.kind == "model" for message in span.outputs)
    return {made["function"]["name"] for message in replies for made in message.get("tool_calls") or ()} - {None}


def _steps(spans: list[tuple[Span, list[Span]]]) -> list[tuple[Span, list[Span]]]:
    """Two layers may each trace the same step. Keep one of the model spans, and the outer tool span."""
    with_content = [(s, above) for s, above in spans if s.kind == "model" and (s.inputs or s.outputs)]
    doubles = _doubles(with_content)
    steps: dict[object, tuple[Span, list[Span]]] = {}
    merged: dict[int, int] = {}
    for span, above in sorted(spans, key=lambda entry: len(entry[1])):
        if span.kind == "tool":
            outer = next((outer for outer in above if outer.kind != "other"), None)
            if outer and id(outer) in merged and _is_same_call(outer, span):
                kept, ancestors = steps[merged.setdefault(id(span), merged[id(outer)])]
                lacking = (key for key in ("arguments", "result", "error") if getattr(kept, key) is None)
                steps[merged[id(span)]] = replace(kept, **{key: getattr(span, key) for key in lacking}), ancestors
            else:
                steps[merged.setdefault(id(span), id(span))] = span, above
        # An agent's span sums up its model calls, and is needed only where those have no content.
        elif (span.inputs or span.outputs) and (id(span) not in doubles if span.kind == "model" else not with_content):
            if span.kind == "agent":
                steps[id(span), "end"] = _summary(span), [span, *above]
                span, above = replace(span, outputs=(), end=span.start), [span, *above]
            steps[id(span), "start"] = span, above
    return sorted(steps.values(), key=_order)


def _order(step: tuple[Span, list[Span]]) -> tuple[float, int, float]:
    """At one instant, a model comes before the tools that it calls, and an agent's summary after them."""
    span, _ = step
    if span.kind == "tool":
        return span.start, 1, span.end
    return span.start, 2 if span.kind == "agent" and span.end < span.start else 0, 0


def _summary(agent: Span) -> Span:
    """The end of an agent's span. Its output may tell the whole run again, of which only the last words are new."""
    last = agent.outputs[-1:] if agent.outputs and not agent.outputs[-1].get("tool_calls") else []
    words = [message for message in last if message["role"] == "assistant"]
    history = agent.outputs[: len(agent.outputs) - len(words)]
    return replace(agent, inputs=history, outputs=words, start=agent.end, end=-1)


def _is_same_call(outer: Span, inner: Span) -> bool:
    if outer.call_id and inner.call_id:
        return outer.call_id == inner.call_id
    return outer.name == inner.name


def _doubles(models: list[tuple[Span, list[Span]]]) -> set[int]:
    """Of a model span inside another, the outer only sums up, unless it has calls that the only inner one lost."""
    inner: defaultdict[int, list[Span]] = defaultdict(list)
    for span, above in models:
        for outer in above:
            if outer.kind == "tool":  # a model that a tool asks is not the one that called the tool
                break
            inner[id(outer)].append(span)
    doubles = set()
    for outer, _ in models:
        below = inner[id(outer)]
        if len(below) == 1 and steps_in([*outer.inputs, *outer.outputs]) > steps_in(
            [*below[0].inputs, *below[0].outputs]
        ):
            doubles.add(id(below[0]))
        elif any(span.outputs for span in below):
            doubles.add(id(outer))
    return doubles


def _agent(ancestors: list[Span]) -> str | None:
    return next((span.name for span in ancestors if span.kind == "agent" and span.name), None)
