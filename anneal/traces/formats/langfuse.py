"""Langfuse exports: traces with their observations and scores inside, or each of the three as rows of its own."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from anneal.conditions.values import get, read_result
from anneal.traces import spans
from anneal.traces.builder import Data, Imported, first
from anneal.traces.dialects import arguments_in, messages_in, result_in
from anneal.traces.spans import Span, seconds

Part = tuple[str, str, Any]
"""A trace's id, and then `observation` with a span, or `trace`, `root` or `score` with fields."""

_OF_TRACE = {"htmlPath", "projectId", "bookmarked", "observations"}


def fits(record: Data) -> bool:
    if "messages" in record:
        return False
    fields = _camel(record).keys()
    is_row = "traceId" in fields and (fields >= {"type", "startTime"} or fields >= {"name", "value"})
    return is_row or isinstance(record.get("trace"), dict) or ("id" in fields and bool(fields & _OF_TRACE))


def _camel(record: Data) -> Data:
    """The web API spells its keys in camel case, and the Python SDK in snake case."""
    return {re.sub(r"_([a-z])", lambda letter: letter[1].upper(), key): value for key, value in record.items()}


def parts_of(record: Data) -> Iterator[tuple[str, Part]]:
    record = _camel(record)
    if "traceId" in record:
        id = str(record["traceId"])
        observations, scores = ([record], []) if "startTime" in record else ([], [record])
    else:
        trace = _camel(record.get("trace") or record)
        id = str(trace["id"])
        observations = record.get("observations") or trace.get("observations") or []
        scores = record.get("scores") or trace.get("scores") or []
        yield id, (id, "trace", {key: value for key, value in trace.items() if key not in ("observations", "scores")})
    # The API's list of traces gives only the ids of their observations and scores.
    for observation in (_camel(each) for each in observations if isinstance(each, dict)):
        yield id, (id, "observation", _span(observation))
        if not observation.get("parentObservationId"):
            yield id, (id, "root", {key: observation.get(key) for key in ("metadata", "userId", "sessionId")})
    for score in (_camel(each) for each in scores if isinstance(each, dict)):
        keys = ("stringValue", "value") if score.get("dataType") == "CATEGORICAL" else ("value", "stringValue")
        if not score.get("observationId"):
            yield id, (id, "score", {score["name"]: first(score, *keys)})


def read(parts: list[Part]) -> Iterator[Imported]:
    def merged(wanted: str) -> Data:
        return {key: value for _, kind, part in parts if kind == wanted for key, value in part.items()}

    trace = merged("root") | {key: value for key, value in merged("trace").items() if value is not None}
    found = [span for _, kind, span in parts if kind == "observation"]
    if not any(span.inputs or span.outputs for span in found):
        start = min((span.start for span in found), default=seconds(trace.get("timestamp")))
        end = max((span.end for span in found), default=start)
        inputs, outputs = messages_in(trace.get("input"), "user"), messages_in(trace.get("output"), "assistant")
        words = [m | {"tool_calls": None} for m in outputs if m["role"] == "assistant" and m["content"]][-1:]
        found.append(Span(id=None, parent=None, start=start, end=end, kind="agent", inputs=inputs, outputs=words))
    if episode := spans.episode_of(parts[0][0], found):
        yield Imported(episode, trace | {"scores": merged("score")})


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
    given, got = observation.get("input"), observation.get("output")
    match str(observation.get("type")).upper():
        case "GENERATION":
            model = first(observation, "model", "providedModelName")
            inputs, outputs = messages_in(given, "user"), messages_in(got, "assistant")
            return replace(span, kind="model", name=model, inputs=inputs, outputs=outputs)
        case "TOOL":
            id = get(read_result(got), "tool_call_id")
            call_id = id if isinstance(id, str) else None
            return replace(span, kind="tool", call_id=call_id, arguments=arguments_in(given), result=result_in(got))
        case "AGENT":
            return replace(span, kind="agent")
    return span
