"""Spans as OpenTelemetry exports them: OTLP JSON, or a flat list with attributes as an object."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from anneal.traces import spans
from anneal.traces.builder import Data, Imported, first
from anneal.traces.formats import genai, openinference
from anneal.traces.spans import Span, seconds

_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_ID = ("spanId", "span_id", "context.span_id", "id")
_TRACE = ("traceId", "trace_id", "context.trace_id")
_PARENT = ("parentSpanId", "parent_span_id", "parent_id", "parentId")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_CONTENT = ("llm.", "input.", "output.", "gen_ai.input", "gen_ai.output", "gen_ai.prompt", "gen_ai.completion")


def fits(record: Data) -> bool:
    if any(key in record for key in _SCOPES):
        return True
    is_placed = any(key in record for key in (*_ID[:3], "context")) and any(key in record for key in _START)
    return is_placed and "messages" not in record


def parts_of(record: Data, envelope: Mapping[str, Any]) -> Iterator[tuple[str, tuple[str, Span, Data]]]:
    resource = _attributes(record.get("resource") or {})
    if any(key in record for key in _SCOPES):
        listed = [span for scope in first(record, *_SCOPES) or () for span in scope.get("spans") or ()]
    else:
        listed = [record]
    for given in listed:
        given = (given.get("context") or {}) | given
        if not (trace := first(given, *_TRACE) or first(envelope, *_TRACE)):
            raise KeyError("trace_id")
        attributes = _attributes(given)
        metadata = {key: value for key, value in attributes.items() if not key.startswith(_CONTENT)}
        yield str(trace), (str(trace), _span(given, attributes), resource | metadata)


def read(parts: list[tuple[str, Span, Data]]) -> Iterator[Imported]:
    """Where spans disagree about an attribute, the one that began first, usually the root, wins."""
    if episode := spans.episode_of(parts[0][0], [span for _, span, _ in parts]):
        latest_first = sorted(parts, key=lambda part: -part[1].start)
        yield Imported(episode, {key: value for _, _, metadata in latest_first for key, value in metadata.items()})


def _span(given: Data, attributes: Data) -> Span:
    events = [(e.get("name", e.get("event_name")), _attributes(e)) for e in first(given, "events", "span_events") or ()]
    status = given["status"] if isinstance(given.get("status"), dict) else given | {"code": given.get("status")}
    error = None
    if str(first(status, "status_code", "code")).upper().endswith(("2", "ERROR")) or attributes.get("error.type"):
        thrown = next((data.get("exception.message") for name, data in events if name == "exception"), None)
        reasons = status.get("message"), status.get("description"), status.get("status_message"), thrown
        error = str(next(filter(None, reasons), attributes.get("error.type") or "Error"))
    start = seconds(first(given, *_START))
    end = seconds(first(given, *_END)) or start
    bare = Span(id=first(given, *_ID), parent=first(given, *_PARENT), start=start, end=end, error=error)
    name = str(given.get("name") or "")
    if kind := attributes.get("openinference.span.kind") or given.get("span_kind"):
        span = replace(bare, **openinference.span_fields(str(kind), name, attributes))
        if span.kind != "other":
            return span
    return replace(bare, **genai.span_fields(name, attributes, events))


def _attributes(holder: Data) -> Data:
    """With dotted keys, whether they come as OTLP's pairs, as nested objects, or as columns of a table."""
    given = holder.get("attributes") or {}
    if isinstance(given, list):
        return _pairs(given)
    columns = {key.removeprefix("attributes."): v for key, v in holder.items() if key.startswith("attributes.")}
    return dict(_dotted({key: value for key, value in (given | columns).items() if value is not None}, ""))


def _dotted(data: Data, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        yield prefix + key, value
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")


def _pairs(pairs: list[Data]) -> Data:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs}


def _value(tagged: Any) -> Any:
    if not isinstance(tagged, dict):
        return tagged
    if not tagged:
        return None
    tag, value = next(iter(tagged.items()))
    if tag.startswith("array"):
        return [_value(item) for item in value.get("values") or ()]
    if tag.startswith("kvlist"):
        return _pairs(value.get("values") or [])
    return int(value) if tag.startswith("int") else value  # 64-bit integers travel as text
