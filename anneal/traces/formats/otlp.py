"""Spans as OpenTelemetry exports them: OTLP JSON, a flat list with attributes as an object, or through Jaeger."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from anneal.traces import spans, unread
from anneal.traces.attributes import attributes_of
from anneal.traces.builder import Data, Imported, first, present
from anneal.traces.formats import conventions, jaeger, otel_logs
from anneal.traces.formats.otel_logs import LoggedContent
from anneal.traces.spans import Span, seconds

_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_ID = ("spanId", "span_id", "context.span_id", "id")
_TRACE = ("traceId", "trace_id", "context.trace_id")
_PARENT = ("parentSpanId", "parent_span_id", "parent_id", "parentId")
_START = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_END = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_CONTENT = (
    *("llm.", "input.", "output.", "gen_ai.input", "gen_ai.output", "gen_ai.prompt", "gen_ai.completion"),
    *("langfuse.observation.input", "langfuse.observation.output", "gcp.vertex.agent.llm_"),
)
_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")

Part = tuple[str, Span | LoggedContent, Data]
"""A trace's id, a span or a log record of it, and the attributes that are not content."""


def fits(record: Data) -> bool:
    if "messages" in record:
        return False
    if any(key in record for key in _SCOPES) or _resources(record) or jaeger.fits(record) or otel_logs.fits(record):
        return True
    return any(key in record for key in (*_ID[:3], "context")) and any(key in record for key in _START)


def _resources(record: Data) -> list[Data]:
    """The entries of a whole document, which Tempo's API puts under `trace`, and Jaeger's under `result`."""
    documents = (each for each in (record, record.get("trace"), record.get("result")) if isinstance(each, dict))
    return [entry for each in documents for key in _RESOURCES if isinstance(each.get(key), list) for entry in each[key]]


def parts_of(record: Data, envelope: Mapping[str, Any]) -> Iterator[tuple[str, Part]]:
    for entry in _resources(record) or (jaeger.spans_of(record, envelope) if jaeger.fits(record) else [record]):
        resource = attributes_of(entry.get("resource") or {})
        if otel_logs.fits(entry):
            yield from ((trace, (trace, content, resource)) for trace, content in otel_logs.contents_of(entry))
            continue
        listed = [entry]
        if any(key in entry for key in _SCOPES) or entry.keys() <= {"resource", "schemaUrl"}:
            listed = [span for scope in first(entry, *_SCOPES) or () for span in scope.get("spans") or ()]
        for given in listed:
            given = (given.get("context") or {}) | given
            if not (trace := first(given, *_TRACE) or first(envelope, *_TRACE)):
                raise KeyError("trace_id")
            attributes = attributes_of(given)
            metadata = {key: value for key, value in attributes.items() if not key.startswith(_CONTENT)}
            yield str(trace), (str(trace), _span(given, attributes), resource | metadata)


def read(parts: list[Part]) -> Iterator[Imported]:
    """Where spans disagree about an attribute, the one that began first, usually the root, wins."""
    found = [part for _, part, _ in parts if isinstance(part, Span)]
    logged = [part for _, part, _ in parts if isinstance(part, LoggedContent)]
    if episode := spans.episode_of(parts[0][0], list(otel_logs.joined(found, logged))):
        latest_first = sorted(parts, key=lambda part: -part[1].start if isinstance(part[1], Span) else -float("inf"))
        yield Imported(episode, {key: value for _, _, metadata in latest_first for key, value in metadata.items()})


def _span(given: Data, attributes: Data) -> Span:
    events = [
        (e.get("name", e.get("event_name")), attributes_of(e)) for e in first(given, "events", "span_events") or ()
    ]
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
    kind = present(**{"openinference.span.kind": given.get("span_kind")})  # a column of Phoenix's tables
    fields = conventions.span_fields(name, kind | attributes, events)
    if not fields and attributes.keys() & {"tool.name", "tool_name"} and "openinference.span.kind" not in attributes:
        unread.note("span of a tool in unknown conventions", name)
    return replace(bare, **fields)
