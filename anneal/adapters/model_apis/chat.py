"""OpenAI's chat completions."""

from collections.abc import Iterator, Sequence

from anneal.adapters.conversation import Message
from anneal.adapters.model_apis.base import ESCALATION, Body, ModelApi, unknown_part

_ROLES = ("system", "developer", "user", "assistant", "tool")


class ChatApi(ModelApi):
    unjudged = ("functions", "audio", "web_search_options", "mcp_servers", "container", "previous_response_id")

    def tool_name(self, tool: Body) -> str | None:
        return (tool.get("function") or {}).get("name") if tool.get("type", "function") == "function" else None

    def wants_json(self, request: Body) -> bool:
        return (request.get("response_format") or {}).get("type") == "json_schema"

    def read(self, request: Body) -> list[Message]:
        messages: list[Message] = request.get("messages") or []
        for message in messages:
            if message.get("role") not in _ROLES or message.get("function_call"):
                raise unknown_part("function_call" if message.get("function_call") else message.get("role"))
        return messages

    def write(self, request: Body, messages: Sequence[Message]) -> Body:
        return {"messages": [_for_model(message) for message in messages]}

    def draft(self, answer: Body) -> Message:
        message = {key: value for key, value in answer["choices"][0]["message"].items() if value is not None}
        if message.pop("function_call", None) or message.get("audio"):
            raise ValueError("a legacy function call, or audio")
        return {"content": None} | message

    def answer(self, last: Body, message: Message, escalation: Body | None) -> Body:
        if escalation:
            message = message | {"provider_specific_fields": {ESCALATION: escalation}}
        reason = last["choices"][0]["finish_reason"]
        reason = "tool_calls" if message.get("tool_calls") else "stop" if reason == "tool_calls" else reason
        return {"choices": [{"index": 0, "finish_reason": reason, "message": message}]}

    def events(self, answer: Body) -> Iterator[Body]:
        head, [choice] = {key: answer[key] for key in ("id", "created", "model")}, answer["choices"]
        delta = dict(choice["message"])
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        yield head | {"choices": [{"index": 0, "delta": delta}]}
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if answer.get("usage"):
            yield head | {"choices": [], "usage": answer["usage"]}


def _for_model(message: Message) -> Message:
    if ESCALATION not in (message.get("provider_specific_fields") or ()):
        return message
    return {"role": "assistant", "content": message.get("content") or message.get("refusal")}
