"""What a span means under OpenTelemetry's GenAI conventions.

Content is kept in one of three places, all still in use: `gen_ai.input.messages`, an event for each message,
and numbered `gen_ai.prompt` attributes.
"""

from typing import Any

from anneal.conditions.values import read_result
from anneal.traces.attributes import list_under
from anneal.traces.builder import Data, first, present
from anneal.traces.dialects import arguments_in, messages_in, result_in

Events = list[tuple[str, Data]]

_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_TOOL = ("gen_ai.tool.name", "ai.toolCall.name", "traceloop.entity.name")
# The conventions' own name first, then those of Pydantic AI, Google's ADK, the AI SDK and OpenLLMetry.
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "traceloop.entity.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", "traceloop.entity.output"),
)


def span_fields(name: str, attributes: Data, events: Events) -> Data:
    """The fields of a `Span`."""
    for _, carried in events:  # content may be on an event, under the same names
        attributes = {key: value for key, value in carried.items() if key.startswith("gen_ai.")} | attributes
    operation = first(attributes, "gen_ai.operation.name", "traceloop.span.kind") or name.partition(" ")[0]
    if operation in ("execute_tool", "tool", "ai.toolCall") or (
        "gen_ai.tool.name" in attributes and "gen_ai.operation.name" not in attributes
    ):
        return _tool(name, attributes, dict(events))
    if operation in ("embeddings", "create_agent") or attributes.get("llm.request.type") == "embedding":
        return {}
    inputs, outputs = _inputs(attributes, events), _outputs(attributes, events)
    if operation in ("invoke_agent", "agent"):
        agent = first(attributes, "gen_ai.agent.name", "traceloop.entity.name") or name.partition(" ")[2]
        words = [m | {"tool_calls": None} for m in outputs if m["role"] == "assistant" and m["content"]]
        return {"kind": "agent", "name": agent, "inputs": inputs, "outputs": words}
    if not (model := first(attributes, "gen_ai.response.model", "gen_ai.request.model")) and not inputs + outputs:
        return {}
    return {"kind": "model", "name": model, "inputs": inputs, "outputs": outputs}


def _tool(name: str, attributes: Data, events: dict[str, Data]) -> Data:
    if name == "execute_tool (merged)":  # ADK's summary of parallel calls, which have spans of their own
        return {}
    asked, answered = events.get("gen_ai.tool.message", {}), events.get("gen_ai.choice", {})
    return {
        "kind": "tool",
        "name": first(attributes, *_TOOL) or name.removeprefix("execute_tool "),
        "call_id": first(attributes, "gen_ai.tool.call.id", "ai.toolCall.id"),
        "arguments": arguments_in(first(asked | attributes, *_ARGUMENTS, "content")),
        "result": result_in(_parts(first(answered | attributes, *_RESULT, "message"))),
    }


def _inputs(attributes: Data, events: Events) -> list[Data]:
    from_events = [_event(data, _MESSAGE_EVENTS[name]) for name, data in events if name in _MESSAGE_EVENTS]
    given = list_under(attributes, "gen_ai.input.messages") or list_under(attributes, "gen_ai.prompt") or from_events
    system = {"role": "system", "content": _parts(attributes.get("gen_ai.system_instructions"))}
    return messages_in(system, "system") + messages_in(given or attributes.get("ai.prompt.messages"), "user")


def _outputs(attributes: Data, events: Events) -> list[Data]:
    choices = [_event(data, "assistant") for name, data in events if name == "gen_ai.choice"]
    given = (
        list_under(attributes, "gen_ai.output.messages") or list_under(attributes, "gen_ai.completion") or choices[:1]
    )
    return messages_in(given, "assistant")


def _event(data: Data, role: str) -> Data:
    if isinstance(body := read_result(data.get("gen_ai.event.content")), dict):
        data = body
    if isinstance(message := read_result(data.get("message")), dict):
        data = message
    return data | present(role=role, content=_parts(first(data, "content", "message")))


def _parts(content: Any) -> Any:
    """An attribute cannot hold objects, so a list of parts comes as JSON text."""
    parts = read_result(content)
    return parts if isinstance(parts, list) and parts and all(isinstance(p, dict) for p in parts) else content
