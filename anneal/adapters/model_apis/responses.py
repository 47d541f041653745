"""OpenAI's Responses API, for clients that send the whole conversation with each request."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from uuid import uuid4

from anneal.adapters.conversation import Message
from anneal.adapters.model_apis.base import ESCALATION, NATIVE, Body, ModelApi, tool_call, unknown_part
from anneal.adapters.run_ids import bare_id
from anneal.model.trajectory import text_of


class ResponsesApi(ModelApi):
    unjudged = ("previous_response_id", "conversation", "background", "prompt", "context_management")

    def tool_name(self, tool: Body) -> str | None:
        return tool.get("name") if tool.get("type") == "function" else None

    def wants_json(self, request: Body) -> bool:
        return ((request.get("text") or {}).get("format") or {}).get("type") == "json_schema"

    def read(self, request: Body) -> list[Message]:
        given = request.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        messages: list[Message] = []
        for is_models, group in groupby(items, _is_models):
            adjacent = list(group)
            messages += [_turn(adjacent)] if is_models else map(_clients, adjacent)
        return messages

    def write(self, request: Body, messages: Sequence[Message]) -> Body:
        return {"input": [item for message in messages for item in _items(message)]}

    def draft(self, answer: Body) -> Message:
        if answer.get("error"):
            raise ValueError("an error")
        if unknown := [item.get("type") for item in answer["output"] if not _is_models(item)]:
            raise ValueError(f"an item of the type {unknown[0]}")
        return _turn([{key: value for key, value in item.items() if value is not None} for item in answer["output"]])

    def answer(self, last: Body, message: Message, escalation: Body | None) -> Body:
        ending = {key: last.get(key) for key in ("status", "incomplete_details")}
        output = [_as_output(item) for item in _items(message)]
        if "output_text" in last:  # some providers repeat the text here
            ending["output_text"] = _text(output)
        return ending | {"output": output} | ({ESCALATION: escalation} if escalation else {})

    def events(self, answer: Body) -> Iterator[Body]:
        begun: Body = answer | {"status": "in_progress", "output": [], "usage": None}
        events: list[Body] = [{"type": f"response.{stage}", "response": begun} for stage in ("created", "in_progress")]
        for index, item in enumerate(answer["output"]):
            events += [event | {"output_index": index} for event in _item_events(item)]
        ending = "incomplete" if answer.get("status") == "incomplete" else "completed"
        events.append({"type": f"response.{ending}", "response": answer})
        return (event | {"sequence_number": number} for number, event in enumerate(events))


def _kind(item: Body) -> str:
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _is_models(item: Body) -> bool:
    return _kind(item) in ("function_call", "reasoning") or (_kind(item), item.get("role")) == ("message", "assistant")


def _text(items: Sequence[Body]) -> str:
    return "\n".join(filter(None, (text_of(item.get("content")) for item in items if _kind(item) == "message")))


def _turn(items: list[Body]) -> Message:
    calls = [tool_call(i["call_id"], i["name"], i["arguments"]) for i in items if _kind(i) == "function_call"]
    message = {"role": "assistant", "content": _text(items) or None, NATIVE: items}
    return message | {"tool_calls": calls} if calls else message


def _clients(item: Body) -> Message:
    if _kind(item) == "message":
        return {"role": item["role"], "content": text_of(item.get("content")), NATIVE: [item]}
    if _kind(item) != "function_call_output":
        raise unknown_part(_kind(item))
    message = {"role": "tool", "tool_call_id": item["call_id"], "content": text_of(item["output"]), NATIVE: [item]}
    return message | {"is_error": True} if item.get("status") in ("incomplete", "failed") else message


def _items(message: Message) -> list[Body]:
    """The message as it was read, but for the text and calls that have been changed since."""
    native: list[Body] = message.get(NATIVE, [])
    role, text = message["role"], message.get("content") or ""
    if role == "tool":
        result = native[0] if native else {"type": "function_call_output", "output": text}
        return [result | {"call_id": message["tool_call_id"]}]
    if role != "assistant":
        return native or [{"role": role, "content": text}]
    if refusal := message.get("refusal"):
        return [{"role": role, "content": [{"type": "refusal", "refusal": refusal}]}]
    items = [item for item in native if _kind(item) != "function_call"]
    if text != _text(native):
        items = [*(item for item in items if _kind(item) != "message"), {"role": role, "content": text}]
    asked = [item for item in native if _kind(item) == "function_call"]
    for call in message.get("tool_calls") or ():
        # A provider pairs its reasoning with the item's own id.
        item = next((item for item in asked if bare_id(item["call_id"]) == bare_id(call["id"])), {})
        asked = [other for other in asked if other is not item]
        items.append(item | {"type": "function_call", "call_id": call["id"]} | call["function"])
    return items


def _as_output(item: Body) -> Body:
    if _kind(item) == "reasoning":
        return item
    if isinstance(text := item.get("content"), str):
        item = item | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
    id = f"{'msg' if _kind(item) == 'message' else 'fc'}_{uuid4().hex}"
    return {"type": _kind(item), "id": id, "status": "completed"} | item


def _item_events(item: Body) -> Iterator[Body]:
    about = {"item_id": item.get("id")}
    empty: dict[str, Body] = {"message": {"content": []}, "function_call": {"arguments": ""}}
    yield {"type": "response.output_item.added", "item": item | empty.get(item["type"], {})}
    if item["type"] == "function_call":
        yield about | {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        yield about | {"type": "response.function_call_arguments.done"} | {k: item[k] for k in ("name", "arguments")}
    for index, part in enumerate(item["content"] if item["type"] == "message" else ()):
        place, key = about | {"content_index": index}, "refusal" if part["type"] == "refusal" else "text"
        yield place | {"type": "response.content_part.added", "part": part | {key: ""}}
        yield place | {"type": f"response.{part['type']}.delta", "delta": part.get(key) or "", "logprobs": []}
        yield place | {"type": f"response.{part['type']}.done", key: part.get(key) or "", "logprobs": []}
        yield place | {"type": "response.content_part.done", "part": part}
    yield {"type": "response.output_item.done", "item": item}


def final_response(events: Sequence[Body]) -> Body:
    """The answer with which a stream ends."""
    for event in reversed(events):
        if event.get("type") in ("response.completed", "response.incomplete"):
            return dict(event["response"])
    raise ValueError("a stream that broke off")
