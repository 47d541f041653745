"""The Vercel AI SDK's messages: those for the model and those for the UI, from version 4 on."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, Imported, call, first, result, said
from anneal.traces.formats import openai_chat
from anneal.traces.parts import Part, assembled, listed, telling

_UNKEPT = (
    *("reasoning", "redacted-reasoning", "reasoning-file", "file", "image", "step-start"),
    *("source", "source-url", "source-document", "tool-approval-request", "tool-approval-response"),
)
_UNFINISHED = ("partial-call", "input-streaming")
_FAILURES = ("error-text", "error-json", "execution-denied")


def fits(record: Data) -> bool:
    return isinstance(record.get("messages"), list) and any(map(is_message, telling(_all(record))))


def is_message(message: Any) -> bool:
    """Whether it has something that only this format has."""
    if not isinstance(message, dict) or "role" not in message:
        return False
    shown = (part for part in listed(message.get("parts")) if isinstance(part, dict))
    return has_calls(message) or any({"type", "text"} <= part.keys() for part in shown)


def has_calls(message: Data) -> bool:
    parts = (part for key in ("content", "parts") for part in listed(message.get(key)) if isinstance(part, dict))
    return bool(message.get("toolInvocations")) or any(part.keys() & {"toolCallId", "toolInvocation"} for part in parts)


def _all(record: Data) -> list[Any]:
    """A prompt may be saved beside the `response` that `generateText` gave."""
    response = record.get("response")
    return [*record["messages"], *(listed(response.get("messages")) if isinstance(response, dict) else ())]


def read(record: Data) -> Imported:
    system = [said("system", record["system"])] if record.get("system") else []
    messages = [each for message in _all(record) for each in messages_of(message)]
    return openai_chat.converted(record, system + messages, "system", "response")


def messages_of(message: Data) -> list[Data]:
    role = message["role"]
    if openai_chat.is_about_calls(message) and not has_calls(message):
        return [openai_chat.modern(message)]
    if role == "data":  # for the UI alone
        return []
    if message.get("parts"):
        return assembled(role, _steps(message["parts"]))
    parts = []
    for _, step in groupby(message.get("toolInvocations") or (), lambda invocation: invocation.get("step")):
        parts += [*({"type": "tool-invocation", "toolInvocation": each} for each in step), {"type": "step-start"}]
    return assembled(role, _steps([*parts, *listed(message.get("content"))]))


def _steps(parts: list[Any]) -> Iterator[Part]:
    """A UI part is a call and its result in one. The calls of one step were all made before any was answered."""
    results: list[Data] = []
    for part in parts:
        kind = str(part.get("type")) if isinstance(part, dict) else "text"
        if kind in ("step-start", "text"):
            yield from results
            results.clear()
        if kind == "text":
            yield part["text"] if isinstance(part, dict) else str(part)
        elif kind == "tool-invocation" or ("state" in part and "toolCallId" in part):
            made, answer = _invocation(part.get("toolInvocation") or part, kind)
            yield made
            results += filter(None, [answer])
        elif kind == "tool-call":
            yield call(part.get("toolCallId"), part["toolName"], first(part, "input", "args"))
        elif kind == "tool-result":
            yield result(part.get("toolCallId"), *_output(part))
        elif kind == "tool-error":
            yield result(part.get("toolCallId"), part.get("error"), True)
        elif kind not in _UNKEPT and not kind.startswith("data-"):
            unread.note("content part", kind)
    yield from results


def _invocation(part: Data, kind: str) -> tuple[Data | None, Data | None]:
    id, state = part.get("toolCallId"), part.get("state")
    if state in _UNFINISHED:
        unread.note("call that was still being written")
        return None, None
    made = call(id, part.get("toolName") or kind.removeprefix("tool-"), first(part, "input", "args", "rawInput"))
    if state in ("output-error", "output-denied"):
        return made, result(id, part.get("errorText") or (part.get("approval") or {}).get("reason") or "", True)
    is_answered = (state == "output-available" and not part.get("preliminary")) or "result" in part
    return made, result(id, first(part, "output", "result")) if is_answered else None


def _output(part: Data) -> tuple[Any, bool | None]:
    output = part.get("output")
    kind = output.get("type") if isinstance(output, dict) else None
    if not isinstance(output, dict) or kind not in ("text", "json", "content", *_FAILURES):
        return first(part, "output", "result"), part.get("isError") or None
    value = first(output, "value", "reason")
    return text_of(value) if kind == "content" else value, kind in _FAILURES or None
