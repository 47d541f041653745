"""The content of spans, where OpenTelemetry sends it apart from them as log records."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from anneal.conditions.values import read_result
from anneal.traces import unread
from anneal.traces.attributes import attributes_of, untagged
from anneal.traces.builder import Data, fingerprint, first
from anneal.traces.formats import genai
from anneal.traces.spans import Span, seconds

SCOPES = ("scopeLogs", "scope_logs")
_TIMES = ("timeUnixNano", "time_unix_nano", "timestamp")
_TIMES_OBSERVED = ("observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp")
_WHOLE_CALL = "gen_ai.client.inference.operation.details"


class LoggedContent(NamedTuple):
    span: str | None
    time: float
    events: genai.Events


def fits(record: Data) -> bool:
    is_flat = "body" in record and any(key in record for key in (*_TIMES[:2], *_TIMES_OBSERVED))
    return is_flat or any(key in record for key in SCOPES)


def contents_of(record: Data) -> Iterator[tuple[str, LoggedContent]]:
    """Each record that has content, under the id of its trace."""
    listed = [record]
    if any(key in record for key in SCOPES):
        listed = [
            log for scope in first(record, *SCOPES) or () for log in first(scope, "logRecords", "log_records") or ()
        ]
    for log in listed:
        attributes = attributes_of(log)
        name = log.get("eventName") or log.get("event_name") or attributes.get("event.name")
        trace = str(first(log, "traceId", "trace_id") or "")
        if not (events := _events(name, attributes, read_result(untagged(log.get("body"))))):
            unread.note("log record", name)
        elif not trace.strip("0x"):
            unread.note("log record outside any trace", name)
        else:
            time = seconds(first(log, *_TIMES)) or seconds(first(log, *_TIMES_OBSERVED))
            yield trace, LoggedContent(first(log, "spanId", "span_id"), time, events)


def _events(name: Any, attributes: Data, body: Any) -> genai.Events:
    fields = body if isinstance(body, dict) else {} if body in (None, "") else {"content": body}
    if name in genai.EVENTS or (fields | attributes).keys() & {"gen_ai.input.messages", "gen_ai.output.messages"}:
        return [(name if name in genai.EVENTS else _WHOLE_CALL, attributes | fields)]
    # AWS's distribution gathers the events of a span into one record.
    given, got = (
        part.get("messages") if isinstance(part, dict) else None for part in map(fields.get, ("input", "output"))
    )
    named = [(f"gen_ai.{m['role']}.message", m) for m in given or ()] + [("gen_ai.choice", m) for m in got or ()]
    return [(event, m["content"] if isinstance(m.get("content"), dict) else m) for event, m in named]


def joined(spans: list[Span], logged: list[LoggedContent]) -> Iterator[Span]:
    """The spans with their content. A model's becomes a span inside its own, so that it needs none."""
    by_span: defaultdict[str | None, list[LoggedContent]] = defaultdict(list)
    for content in sorted({fingerprint(each): each for each in logged}.values(), key=lambda each: each.time):
        by_span[content.span].append(content)
    known = {span.id: span for span in spans}
    for span in spans:
        if span.kind in ("tool", "agent") and span.id in by_span:
            events = [event for content in by_span[span.id] for event in content.events]
            operation = "execute_tool" if span.kind == "tool" else "invoke_agent"
            fields = genai.span_fields("", {"gen_ai.operation.name": operation}, events)
            span = replace(span, **{key: new for key, new in fields.items() if getattr(span, key) in (None, [], ())})
        yield span
    for id, contents in by_span.items():
        outer = known.get(id)
        if outer and outer.kind in ("tool", "agent"):
            continue
        for number, call in enumerate(_calls(contents)):
            start = outer.start if outer and outer.kind == "model" and not number else call[0].time
            fields = genai.span_fields("", {}, [event for content in call for event in content.events])
            yield Span(id=None, parent=id, start=start, end=call[-1].time, **fields)


def _calls(contents: list[LoggedContent]) -> list[list[LoggedContent]]:
    """One span may hold several calls of a model. Each ends with its reply."""
    calls: list[list[LoggedContent]] = []
    last = _WHOLE_CALL
    for content in contents:
        if last == _WHOLE_CALL or (last == "gen_ai.choice" and content.events[0][0] != last):
            calls.append([])
        calls[-1].append(content)
        last = content.events[-1][0]
    return calls
