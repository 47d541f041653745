"""LangSmith runs: each a row of its own, or a tree under `child_runs`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from anneal.conditions.values import read_result
from anneal.traces import spans, unread
from anneal.traces.builder import Data, Imported, first, present
from anneal.traces.dialects import arguments_in
from anneal.traces.payloads import prompt_in, reply_in, tool_fields
from anneal.traces.spans import Span, seconds

Part = tuple[str, Span, Data]
"""A trace's id, a run, and what a root run says of the whole trace."""

_WITHOUT_STEPS = ("chain", "retriever", "embedding", "prompt", "parser")
_TRACEBACK = "Traceback (most recent call last)"


def fits(record: Data) -> bool:
    is_run = "run_type" in record and bool(record.keys() & {"inputs", "trace_id", "dotted_order", "child_runs"})
    return is_run and "messages" not in record


def parts_of(record: Data) -> Iterator[tuple[str, Part]]:
    trace = _trace_of(record)
    runs = [(record, record.get("parent_run_id"))]
    for run, parent in runs:
        id = first(run, "id", "run_id")
        runs += [(child, id) for child in run.get("child_runs") or ()]
        start = seconds(run.get("start_time"))
        error = str(run.get("error") or "Error") if run.get("error") or run.get("status") == "error" else None
        place: Data = {"id": id, "parent": parent, "start": start, "end": seconds(run.get("end_time")) or start}
        reason = error and (error.partition(_TRACEBACK)[0].strip() or error)
        span = replace(Span(**place, error=reason), **span_fields(run))
        yield trace, (trace, span, {} if parent else _root(run))


def read(parts: list[Part]) -> Iterator[Imported]:
    root = {key: value for _, _, fields in parts for key, value in fields.items()}
    if episode := spans.episode_of(
        parts[0][0], [span for _, span, _ in parts], root.get("inputs"), root.get("outputs")
    ):
        yield Imported(episode, root)


def span_fields(run: Data) -> Data:
    """The fields of a `Span`."""
    kind, extra = str(run["run_type"]).lower(), _object(run.get("extra"))
    given, got = read_result(run.get("inputs")), read_result(run.get("outputs"))
    if isinstance(got, dict) and got.keys() == {"output"}:  # a run's outputs are always an object
        got = got["output"]
    if kind in ("llm", "chat_model"):
        settings = _object(extra.get("invocation_params")) | _object(extra.get("metadata"))
        model = first(settings, "ls_model_name", "model", "model_name")
        return {"kind": "model", "name": model, "inputs": prompt_in(given), "outputs": reply_in(got)}
    if kind == "tool":
        if isinstance(given, dict) and given.keys() == {"input"} and isinstance(given["input"], str):
            given = arguments_in(given["input"]) or given  # LangChain may print the arguments into one text
        return tool_fields(run.get("name"), given, got, extra.get("tool_call_id"))
    if kind not in _WITHOUT_STEPS:
        unread.note("run of the type", kind)
    return {}


def _trace_of(run: Data) -> str:
    if trace := run.get("trace_id") or str(run.get("dotted_order") or "").partition(".")[0].partition("Z")[2]:
        return str(trace)
    if run.get("parent_run_id"):
        raise KeyError("trace_id")
    return str(run.get("run_id") or run["id"])


def _root(run: Data) -> Data:
    scores = {name: _score(_object(stats)) for name, stats in _object(run.get("feedback_stats")).items()}
    fields = {key: run.get(key) for key in ("name", "tags", "inputs", "outputs", "session_id", "session_name")}
    return present(**fields, metadata=_object(run.get("extra")).get("metadata"), scores=present(**scores))


def _score(stats: Data) -> Any:
    """The mean of a run's feedback under one key, or the word that it was given most often."""
    words = _object(stats.get("values"))
    return max(words, key=words.__getitem__, default=None) if stats.get("avg") is None else stats["avg"]


def _object(value: Any) -> Data:
    """A bulk export has objects as JSON text."""
    value = read_result(value)
    return value if isinstance(value, dict) else {}
