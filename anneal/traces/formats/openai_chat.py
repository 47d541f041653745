"""OpenAI chat messages: ANNEAL's own episodes, fine-tuning files, and logged requests with their responses."""

from typing import Any

from anneal.traces.builder import Data, Imported, call, fingerprint, first, present

_TELL_APART = ("task", "trial", "model", "time", "context", "metadata")


def fits(record: Data) -> bool:
    return "messages" in record or "choices" in record


def read(record: Data) -> Imported:
    """The record is kept as it is, apart from what it needs to be an episode."""
    if not isinstance(record.get("messages"), list):
        return Imported(record, record)
    messages = [modern(message) for message in record["messages"]]
    name = {} if "id" in record else {"id": f"chat-{fingerprint([messages, *map(record.get, _TELL_APART)])}"}
    return Imported(name | record | {"messages": messages}, record)


def conversation(request: Data, response: Data) -> list[Data]:
    replies = [choice["message"] for choice in response.get("choices") or ()][:1]
    return [modern(message) for message in (*request.get("messages", ()), *replies)]


def modern(message: Any) -> Any:
    """Convert older forms: `function_call`, the role `function`, and calls that have no `function` member."""
    if not isinstance(message, dict):
        return message
    if message.get("role") == "function":
        return message | {"role": "tool"}
    calls = message.get("tool_calls") or message.get("function_call")
    if isinstance(calls, dict):
        calls = [calls]
    if not isinstance(calls, list):
        return message
    return message | present(tool_calls=[_call(made) for made in calls])


def _call(made: Any) -> Any:
    if not isinstance(made, dict) or "function" in made:
        return made
    if "custom" in made:
        return call(made.get("id"), made["custom"]["name"], {"input": made["custom"].get("input")})
    return call(made.get("id"), made.get("name"), first(made, "arguments", "args"))
