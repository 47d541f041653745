"""Amazon Bedrock's Converse API, where a block has its kind as its one key."""

from typing import Any

from anneal.model.trajectory import text_of
from anneal.traces import unread
from anneal.traces.builder import Data, Imported, call, present, result, said
from anneal.traces.formats import openai_chat
from anneal.traces.parts import Part, assembled, listed, telling

_UNKEPT = (
    *("image", "document", "video", "audio", "cachePoint", "reasoningContent", "searchResult"),
    *("toolAddition", "toolRemoval"),
)
_OWN = {"toolUse", "toolResult", "guardContent", "citationsContent", *_UNKEPT}


def fits(record: Data) -> bool:
    return bool(reply(record)) or any(map(is_message, telling(record.get("messages"))))


def is_message(message: Any) -> bool:
    """Whether it has something that only this format has."""
    blocks = listed(message.get("content")) if isinstance(message, dict) else ()
    return any(isinstance(block, dict) and len(block) == 1 and block.keys() <= _OWN for block in blocks)


def has_calls(message: Data) -> bool:
    blocks = listed(message.get("content"))
    return any(isinstance(block, dict) and block.keys() & {"toolUse", "toolResult"} for block in blocks)


def as_exchange(record: Data) -> Data:
    """An entry of Bedrock's invocation log as a request with its response, in whichever API. Other records stay."""
    given = record.get("input")
    if not (isinstance(given, dict) and isinstance(request := given.get("inputBodyJson"), dict)):
        return record
    response = output.get("outputBodyJson") if isinstance(output := record.get("output"), dict) else None
    if isinstance(response, list):
        unread.note("reply in the chunks of a stream")
    named = present(id=record.get("requestId"), time=record.get("timestamp"), metadata=record.get("requestMetadata"))
    return record | named | {"request": present(model=record.get("modelId")) | request, "response": response}


def reply(record: Data) -> list[Data]:
    for response in (record, record.get("response")):
        output = response.get("output") if isinstance(response, dict) else None
        if isinstance(output, dict) and isinstance(output.get("message"), dict) and "role" in output["message"]:
            return [output["message"]]
    return []


def read(record: Data) -> Imported:
    named = present(model=record.get("modelId")) | record
    return openai_chat.converted(named, conversation(record, {}), "system")


def conversation(request: Data, response: Data) -> list[Data]:
    system = [said("system", text)] if (text := text_of(request.get("system"))) else []
    return system + [
        each for message in (*request.get("messages", ()), *reply(response)) for each in messages_of(message)
    ]


def messages_of(message: Data) -> list[Data]:
    if openai_chat.is_about_calls(message) and not has_calls(message):
        return [openai_chat.modern(message)]
    return assembled(message["role"], map(_part, listed(message.get("content"))))


def _part(block: Any) -> Part:
    if isinstance(block, str):
        return block
    if made := block.get("toolUse"):
        return call(made.get("toolUseId"), made["name"], made.get("input"))
    if got := block.get("toolResult"):
        return result(got.get("toolUseId"), _answer(got.get("content")), got.get("status") == "error" or None)
    if guarded := block.get("guardContent"):
        return text_of([guarded.get("text")])
    if cited := block.get("citationsContent"):
        return text_of(cited.get("content"))
    if "text" not in block and not block.keys() & _UNKEPT:
        unread.note("content part", block.get("type") or next(iter(block), None))
    return text_of([block])


def _answer(content: Any) -> Any:
    blocks = [block for block in listed(content) if isinstance(block, dict)]
    if not (values := [block["json"] for block in blocks if "json" in block]):
        return text_of(blocks) if blocks else content or ""
    values += filter(None, [text_of(blocks)])
    return values[0] if len(values) == 1 else values
