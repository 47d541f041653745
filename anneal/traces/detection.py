"""The JSON formats, and how to tell them apart."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from anneal.traces import exchanges
from anneal.traces.builder import Data, Imported
from anneal.traces.formats import (
    ai_sdk,
    anthropic,
    bedrock,
    claude_code,
    codex,
    gemini,
    gemini_cli,
    langchain,
    langfuse,
    langsmith,
    openai_chat,
    openai_responses,
    otlp,
    pydantic_ai,
    swe_agent,
    tau_bench,
)

Piece = Imported | tuple[str, Any]
"""A whole episode, or a part of one under the key that it shares with the other parts."""


class RecordSource(NamedTuple):
    file: str
    envelope: Mapping[str, Any]


class JsonFormat(NamedTuple):
    name: str
    fits: Callable[[Data], bool]
    pieces: Callable[[Data, RecordSource], Iterable[Piece]]
    assemble: Callable[[list[Any]], Iterable[Imported]] = iter


def _api(
    name: str,
    fits: Callable[[Data], bool],
    conversation: exchanges.Conversation,
    read: Callable[[Data], Imported] | None = None,
    reply: Callable[[Data], list[Data]] | None = None,
) -> JsonFormat:
    """A model API's format, which comes as a finished conversation or as a log of exchanges."""

    def pieces(record: Data, _: RecordSource) -> list[Piece]:
        record = bedrock.as_exchange(record)
        if reply and reply(record) and "request" not in record:  # a request with the reply beside it
            record = record | {"request": record, "response": record.get("response") or record}
        is_reply = bool(reply(record)) if reply else "messages" not in record and fits(record)
        if read and not is_reply and not exchanges.bodies(record):
            return [read(record)]
        return [exchanges.part_of(record, conversation)]

    def fits_either(record: Data) -> bool:
        return any(map(fits, exchanges.bodies(bedrock.as_exchange(record)) or [record]))

    return JsonFormat(name, fits_either, pieces, exchanges.longest)


# The first that fits is taken, so those with the most distinctive keys come first.
JSON_FORMATS = (
    JsonFormat("codex", codex.fits, lambda record, at: codex.parts_of(record, at.file), codex.read),
    JsonFormat("gemini-cli", gemini_cli.fits, lambda record, at: gemini_cli.parts_of(record, at.file), gemini_cli.read),
    JsonFormat("tau-bench", tau_bench.fits, lambda record, _: [tau_bench.read(record)]),
    JsonFormat("tau2-bench", tau_bench.fits_tau2, lambda record, at: [tau_bench.read_tau2(record, at.envelope)]),
    JsonFormat("swe-agent", swe_agent.fits, lambda record, at: [swe_agent.read(record, at.file)]),
    JsonFormat("langsmith", langsmith.fits, lambda record, _: langsmith.parts_of(record), langsmith.read),
    JsonFormat("otel", otlp.fits, lambda record, at: otlp.parts_of(record, at.envelope), otlp.read),
    JsonFormat("langfuse", langfuse.fits, lambda record, _: langfuse.parts_of(record), langfuse.read),
    JsonFormat("claude-code", claude_code.fits, lambda record, _: claude_code.parts_of(record), claude_code.read),
    JsonFormat("langchain", langchain.fits, lambda record, _: [langchain.read(record)]),
    JsonFormat("pydantic-ai", pydantic_ai.fits, lambda record, _: [pydantic_ai.read(record)]),
    JsonFormat("ai-sdk", ai_sdk.fits, lambda record, _: [ai_sdk.read(record)]),
    _api("gemini", gemini.fits, gemini.conversation, gemini.read, gemini.reply),
    _api("anthropic", anthropic.fits, anthropic.conversation, anthropic.read),
    _api("bedrock", bedrock.fits, bedrock.conversation, bedrock.read, bedrock.reply),
    _api("openai-responses", openai_responses.fits, openai_responses.conversation),
    _api("openai-chat", openai_chat.fits, openai_chat.conversation, openai_chat.read),
)
LOG_FORMATS = (codex.LOG, gemini_cli.LOG)

_OTLP = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_LISTS = ("simulations", *_OTLP, "spans", "traces", "runs", "episodes", "data", "results")
_BESIDE = {**dict.fromkeys(_OTLP, _OTLP), "traces": ("observations", "scores"), "spans": ("logs",)}


def wraps(members: Mapping[str, Any], key: str, opened: str | None) -> bool:
    """Whether the object is only an envelope for the list of records under `key`, as for that under `opened`."""
    if opened:
        return key in _BESIDE.get(opened, ())
    return key in _LISTS and not any(own in members for own in ("messages", "traj", "trajectory", "observations"))


def is_message(record: Data) -> bool:
    """A file may be nothing but the messages of one conversation."""
    is_whole = "messages" in record or "stop_reason" in record
    others = (openai_responses.is_item, langchain.is_message, pydantic_ai.is_message, gemini.is_message)
    return not is_whole and ("role" in record or any(is_one(record) for is_one in others))


def conversation(messages: list[Data]) -> Data:
    return {"input" if any(map(openai_responses.is_item, messages)) else "messages": messages}
