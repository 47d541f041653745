"""Pydantic AI's `message_history` as OpenAI chat messages."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse, RetryPromptPart, ToolReturnPart, UserPromptPart

from anneal.adapters.pydantic_ai.state import KEY
from anneal.model.effects import DecisionKind
from anneal.runtime.feedback import Rewritten, recognised, refusal_text
from anneal.runtime.snapshot import as_json, as_text


def prompt_text(prompt: str | Sequence[Any]) -> str:
    texts = [prompt] if isinstance(prompt, str) else [getattr(part, "content", part) for part in prompt]
    return "\n".join(text for text in texts if isinstance(text, str))


def result_text(part: ToolReturnPart) -> str:
    return part.model_response_str(wrap_if_error=False)


def chat_messages(history: Sequence[ModelMessage]) -> Iterator[dict[str, Any]]:
    """A call is given as it really ran, where the history has kept that."""
    calls: dict[str, dict[str, str]] = {}
    chat: list[dict[str, Any]] = []
    for message in history:
        if isinstance(message, ModelResponse):
            calls = {
                c.tool_call_id: {"name": c.tool_name, "arguments": c.args_as_json_str()} for c in message.tool_calls
            }
            for id, kept in (message.metadata or {}).get(KEY, {}).items():
                if id in calls and "made" in kept:
                    calls[id].update(_function(kept["made"]))
            listed = [{"id": id, "type": "function", "function": function} for id, function in calls.items()]
            chat.append({"role": "assistant", "content": message.text, "tool_calls": listed})
            continue
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                chat.append({"role": "user", "content": prompt_text(part.content)})
            elif isinstance(part, RetryPromptPart) and part.tool_call_id in calls:
                chat.append(_reply(part.tool_call_id, as_text(part.content), is_error=True))
            elif isinstance(part, ToolReturnPart) and part.tool_call_id in calls and part.outcome != "interrupted":
                chat.append(_outcome(part, calls[part.tool_call_id]))  # one that was interrupted may have run
    return iter(chat)


def _outcome(part: ToolReturnPart, function: dict[str, str]) -> dict[str, Any]:
    text = result_text(part)
    if part.outcome in ("denied", "skipped"):
        return _reply(part.tool_call_id, refusal_text(DecisionKind.BLOCK, text), is_error=False)
    if isinstance(part.metadata, dict) and (made := part.metadata.get(KEY)):
        function.update(_function(made))
        if "result" in made:
            text = made["result"]
        elif isinstance(noted := recognised(text), Rewritten):
            text = noted.result
    return _reply(part.tool_call_id, text, is_error=part.outcome != "success")


def _function(made: dict[str, Any]) -> dict[str, str]:
    return {"name": made["tool"], "arguments": as_json(made["args"])}


def _reply(id: str, text: str, *, is_error: bool) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": id, "content": text} | ({"is_error": True} if is_error else {})
