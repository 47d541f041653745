"""The contents of Google's Gemini API, with keys in camel case as on the wire or in snake case as in Python."""

from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, Imported, call, first, present, result, said
from anneal.traces.formats import openai_chat
from anneal.traces.parts import Part, assembled, listed, paired_by_name, telling

_LISTS = ("messages", "contents", "history")
_SYSTEM = ("systemInstruction", "system_instruction")
_ROLES = {"model": "assistant", "function": "user", "tool": "user"}
_UNKEPT = {"inlinedata", "filedata", "thought", "thoughtsignature", "videometadata", "mediaresolution", "partmetadata"}
_CODE = "code_execution"


def fits(record: Data) -> bool:
    if isinstance(record.get("contents"), str) and "messages" not in record:
        return "model" in record
    return bool(reply(record)) or any(map(is_message, telling(first(record, *_LISTS))))


def is_message(message: Any) -> bool:
    parts = listed(message.get("parts")) if isinstance(message, dict) else []
    return bool(parts) and all(
        isinstance(p, str) or (isinstance(p, dict) and not p.keys() & {"type", "part_kind"}) for p in parts
    )


def reply(record: Data) -> list[Data]:
    for response in (record, record.get("response")):
        candidates = listed(response.get("candidates")) if isinstance(response, dict) else []
        if candidates and isinstance(candidates[0], dict) and is_message(candidates[0].get("content")):
            return [candidates[0]["content"] | {"role": "model"}]
    return []


def read(record: Data) -> Imported:
    return openai_chat.converted(record, conversation(record, {}), *_LISTS, *_SYSTEM)


def conversation(request: Data, response: Data) -> list[Data]:
    """Python's SDK calls functions by itself, and then gives the whole conversation with its last reply."""
    given = first(request, *_SYSTEM) or first(request.get("config") or {}, *_SYSTEM)
    system = text_of(given.get("parts") if isinstance(given, dict) else given)
    history = first(response, "automatic_function_calling_history", "automaticFunctionCallingHistory")
    contents = [*listed(history or first(request, *_LISTS)), *reply(response)]
    messages = [each for content in contents for each in messages_of(content)]
    return [said("system", system)] * bool(system) + paired_by_name(messages)


def messages_of(content: Any) -> list[Data]:
    if openai_chat.is_about_calls(content) and "role" in content:
        return [openai_chat.modern(content)]
    if not (isinstance(content, dict) and content.keys() & {"parts", "role"}):
        content = {"parts": content}
    role = str(content.get("role") or "user").lower()
    return assembled(_ROLES.get(role, role), map(part_of, listed(first(content, "parts", "content"))))


def part_of(given: Any) -> Part:
    if isinstance(given, str):
        return given
    part = {key.replace("_", "").lower(): value for key, value in given.items() if value is not None}
    if made := part.get("functioncall"):
        return call(made.get("id"), made["name"], first(made, "args") or {})
    if got := part.get("functionresponse"):
        return result(got.get("id"), *_answer(got.get("response"))) | present(name=got.get("name"))
    if code := part.get("executablecode"):
        return call(code.get("id"), _CODE, present(language=code.get("language"), code=code.get("code")))
    if ran := part.get("codeexecutionresult"):
        failed = ran.get("outcome") not in (None, "OUTCOME_OK")
        return result(ran.get("id"), ran.get("output") or "", failed or None) | {"name": _CODE}
    if unknown := [key for key in given if key.replace("_", "").lower() in part.keys() - _UNKEPT - {"text"}]:
        unread.note("content part", unknown[0])
    return None if part.get("thought") else part.get("text")


def _answer(response: Any) -> tuple[Any, bool | None]:
    """A response must be an object, so other values are put under `output` or `result`, and a failure under `error`."""
    if isinstance(response, dict) and len(response) == 1 and response.keys() <= {"output", "result", "error"}:
        [(key, value)] = response.items()
        return value, (key == "error" and bool(value)) or None
    return response, None
