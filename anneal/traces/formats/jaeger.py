"""Jaeger's JSON, as its query API and its download button give it, turned into flat OpenTelemetry spans."""

from collections.abc import Iterator, Mapping
from typing import Any

from anneal.traces.builder import Data, first


def fits(record: Data) -> bool:
    return "traceID" in record and ("spans" in record or "operationName" in record)


def spans_of(record: Data, envelope: Mapping[str, Any]) -> Iterator[Data]:
    """The record is a trace, or one span of the trace that is its envelope."""
    processes = record.get("processes") or envelope.get("processes") or {}
    for span in (record["spans"] or ()) if "spans" in record else [record]:
        tags = _pairs(span.get("tags"))
        process = span.get("process") or processes.get(span.get("processID")) or {}
        parents = (each["spanID"] for each in span.get("references") or () if each.get("refType") == "CHILD_OF")
        failed = tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR"
        logs = (_pairs(log.get("fields")) for log in span.get("logs") or ())
        yield {
            "trace_id": span.get("traceID") or record["traceID"],
            "span_id": span["spanID"],
            "parent_id": next(parents, span.get("parentSpanID")),
            "name": span.get("operationName"),
            "start_time": span["startTime"] / 1e6,
            "end_time": (span["startTime"] + (span.get("duration") or 0)) / 1e6,
            "status": {"code": "ERROR" if failed else "OK", "message": tags.get("otel.status_description")},
            "attributes": tags,
            "events": [{"name": first(fields, "event", "message"), "attributes": fields} for fields in logs],
            "resource": {"attributes": {"service.name": process.get("serviceName")} | _pairs(process.get("tags"))},
        }


def _pairs(tags: list[Data] | None) -> Data:
    return {tag["key"]: tag.get("value") for tag in tags or ()}
