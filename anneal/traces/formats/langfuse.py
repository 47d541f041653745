"""Langfuse exports: traces with their observations and scores inside, or each of the three as rows of its own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from anneal.conditions.values import read_result
from anneal.traces import spans, unread
from anneal.traces.attributes import attributes_of
from anneal.traces.builder import Data, Imported, call, first, present, turn
from anneal.traces.formats import conventions
from anneal.traces.payloads import fullest, pass_on, prompt_in, reply_in, tool_fields
from anneal.traces.spans import Span, seconds

Part = tuple[str, str, Any]
"""A trace's id, and then `observation` with a span, `listed` with the ids of such, or another kind with fields."""

_OF_TRACE = {"htmlPath", "projectId", "bookmarked", "observations"}
_SHARED = ("userId", "sessionId", "tags", "environment", "release", "version", "traceName")
"""What the API of observations repeats of their trace."""
_WITHOUT_STEPS = ("SPAN", "EVENT", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")


def fits(record: Data) -> bool:
    if "messages" in record:
        return False
    fields = _camel(record)
    if ("traceId" in fields and fields.keys() >= {"type", "startTime"}) or _is_score(fields):
        return True
    is_trace = isinstance(record.get("trace"), dict) or ("id" in fields and bool(fields.keys() & _OF_TRACE))
    return is_trace or any("traceId" in row for row in _rows(record.get("observations"))[:1])


def _is_score(fields: Data) -> bool:
    has_value = "name" in fields and bool(fields.keys() & {"value", "stringValue"})
    return has_value and bool(fields.keys() & {"traceId", "subject", "dataType"})


def _camel(record: Data) -> Data:
    """The web API spells its keys in camel case, and the Python SDK in snake case."""
    return {re.sub(r"_([a-z])", lambda letter: letter[1].upper(), key): value for key, value in record.items()}


def _rows(listed: Any) -> list[Data]:
    """The API's list of traces gives only the ids of their observations and scores."""
    return [_camel(each) for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def parts_of(record: Data) -> Iterator[tuple[str, Part]]:
    return ((part[0], part) for part in _parts(_camel(record)))


def _parts(record: Data) -> Iterator[Part]:
    if _is_score(record):
        yield from _score(record, None)
        return
    if "traceId" in record and "startTime" in record:
        yield from _observation(record, str(record["traceId"]))
        return
    id, trace = None, _camel(record.get("trace") or record)
    if "id" in trace or not record.keys() & {"traces", "observations"}:
        id = str(trace["id"])
        yield id, "trace", {key: value for key, value in trace.items() if key not in ("observations", "scores")}
    for each in _rows(record.get("traces")):
        yield from _parts(each)
    observations = record.get("observations") or trace.get("observations") or []
    if any(isinstance(each, str) for each in observations):
        yield str(id), "listed", observations
    for observation in _rows(observations):
        yield from _observation(observation, id or str(observation["traceId"]))
    for score in _rows(record.get("scores") or trace.get("scores")):
        yield from _score(score, id)


def _observation(observation: Data, trace: str) -> Iterator[Part]:
    span = _span(observation)
    yield trace, "observation", span
    yield trace, "shared", {key: value for key in _SHARED if (value := observation.get(key)) not in (None, "")}
    if not span.parent or span.parent == f"t-{trace}" or observation.get("isRootObservation"):
        fields = present(metadata=observation.get("metadata"), root=span.id)
        if span.kind in ("agent", "other"):
            fields |= present(input=observation.get("input"), output=observation.get("output"))
        yield trace, "root", fields


def _score(score: Data, trace: str | None) -> Iterator[Part]:
    subject = _camel(score.get("subject") or {})
    kind = subject.get("kind")
    trace = subject["id"] if kind == "trace" else subject.get("traceId") or score.get("traceId") or trace
    if not trace:
        unread.note("score that names no trace", kind or ("session" if score.get("sessionId") else None))
        return
    keys = ("stringValue", "value") if score.get("dataType") in ("CATEGORICAL", "TEXT") else ("value", "stringValue")
    fields = {"name": score["name"], "value": first(score, *keys), "time": seconds(score.get("timestamp"))}
    yield str(trace), "score", fields | {"of": subject["id"] if kind == "observation" else score.get("observationId")}


def read(parts: list[Part]) -> Iterator[Imported]:
    def listed(wanted: str) -> list[Any]:
        return [part for _, kind, part in parts if kind == wanted]

    id, found = parts[0][0], listed("observation")
    trace = present(**{key: value for part in listed("shared") + listed("root") for key, value in part.items()})
    for part in listed("trace"):
        trace |= present(**part)
    if not found and not listed("trace"):
        for _ in listed("score"):
            unread.note("score of a trace that is not in the files")
        return
    for _ in {each for ids in listed("listed") for each in ids if isinstance(each, str)} - {span.id for span in found}:
        unread.note("observation that is given only by its id")
    # A trace that began in another service has a root whose parent is elsewhere.
    ids = {span.id for span in found}
    tops = {span.id for span in found if span.parent not in ids}
    roots = {part.get("root") for part in listed("root")} or (tops if len(tops) == 1 else set())
    start = seconds(trace.get("timestamp"))
    found = found or [Span(id=None, parent=None, start=start, end=start)]
    if episode := spans.episode_of(id, found, trace.get("input"), trace.get("output")):
        named = present(name=trace.get("traceName"))
        yield Imported(episode, named | trace | {"scores": _scores(listed("score"), roots)})


def _scores(scores: list[Data], roots: set[Any]) -> Data:
    """The latest under each name, and one of the trace before one of its root."""
    values = {}
    for score in sorted(scores, key=lambda score: (not score["of"], score["time"])):
        if not score["of"] or score["of"] in roots:
            values[score["name"]] = score["value"]
        else:
            unread.note("score of a single step")
    return values


def _span(observation: Data) -> Span:
    start = seconds(observation.get("startTime"))
    span = Span(
        id=observation.get("id"),
        parent=observation.get("parentObservationId"),
        start=start,
        end=seconds(observation.get("endTime")) or start,
        name=observation.get("name"),
        error=(observation.get("statusMessage") or "Error") if observation.get("level") == "ERROR" else None,
    )
    return replace(span, **_fields(observation))


def _fields(observation: Data) -> Data:
    """An observation that came by OpenTelemetry keeps its attributes, which may say more than Langfuse made of them."""
    kind, name = str(observation.get("type")).upper(), str(observation.get("name") or "")
    given, got = observation.get("input"), observation.get("output")
    metadata = read_result(observation.get("metadata"))
    metadata = metadata if isinstance(metadata, dict) else {}
    kept = read_result(metadata.get("attributes"))
    attributes = attributes_of(metadata | {"attributes": kept if isinstance(kept, dict) else None})
    with unread.collecting() as noted:
        own = conventions.span_fields(name, present(**{"input.value": given, "output.value": got}) | attributes, [])
    if own.get("kind") == "other":
        return {"name": None}
    if kind == "TOOL" or own.get("kind") == "tool":
        fields = tool_fields(name, given, got, metadata.get("tool_call_id"))
        return fields | present(**own) if own.get("kind") == "tool" else fields
    if kind == "GENERATION" or (kind == "SPAN" and own.get("kind") == "model" and own["outputs"]):
        inputs = fullest(lambda: prompt_in(given), lambda: own.get("inputs", ()))
        outputs = fullest(lambda: reply_in(got), lambda: own.get("outputs", ()), lambda: _calls(observation))
        if inputs is own.get("inputs") or outputs is own.get("outputs"):
            pass_on(noted)
        model = first(observation, "model", "providedModelName") or own.get("name")
        return {"kind": "model", "name": model, "inputs": inputs, "outputs": outputs}
    if kind == "AGENT":
        return {"kind": "agent"}
    if kind not in _WITHOUT_STEPS:
        unread.note("observation of the type", kind)
    fields = tool_fields(name, given, got)
    # It may prove to be a tool's span. One that passes on the state of a graph is not, and would take much room.
    is_step = kind == "SPAN" and "messages" not in (fields["arguments"] or ())
    return fields | {"kind": "other"} if is_step else {"name": None}


def _calls(observation: Data) -> list[Data]:
    """The calls that Langfuse found in the output. It keeps them apart, so they are there even when that is not."""
    listed = map(read_result, observation.get("toolCalls") or ())
    named = zip(observation.get("toolCallNames") or (), listed, strict=False)
    calls = [call(made.get("id"), name, made.get("arguments")) for name, made in named if isinstance(made, dict)]
    return [turn(None, calls)] if calls else []
