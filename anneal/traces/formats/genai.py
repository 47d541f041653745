"""What a span means under OpenTelemetry's GenAI conventions.

Content is kept in one of three places, all still in use: `gen_ai.input.messages`, an event for each message,
and numbered `gen_ai.prompt` attributes.
"""

from typing import Any

from anneal.conditions.values import read_result
from anneal.traces.attributes import list_under
from anneal.traces.builder import Data, first, present
from anneal.traces.payloads import prompt_in, reply_in, tool_fields

Events = list[tuple[str, Data]]

_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
EVENTS = (*_MESSAGE_EVENTS, "gen_ai.choice")
MERGED_CALLS = "execute_tool (merged"
"""Starts the name of ADK's summary of parallel calls, which have spans of their own."""
_TOOL = ("gen_ai.tool.name", "ai.toolCall.name", "traceloop.entity.name")
# The conventions' own name first, then those of Pydantic AI, Google's ADK, the AI SDK and OpenLLMetry.
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input", "input.value", "traceloop.entity.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", "output.value", "traceloop.entity.output"),
)


def span_fields(name: str, attributes: Data, events: Events) -> Data:
    """The fields of a `Span`."""
    if isinstance(listed := read_result(attributes.get("events")), list):  # as Pydantic AI kept them at first
        events = events + [(each.get("event.name", ""), each) for each in listed if isinstance(each, dict)]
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
        return {"kind": "agent", "name": agent, "inputs": inputs, "outputs": outputs}
    if not (model := first(attributes, "gen_ai.response.model", "gen_ai.request.model")) and not inputs + outputs:
        return {}
    return {"kind": "model", "name": model, "inputs": inputs, "outputs": outputs}


def _tool(name: str, attributes: Data, events: dict[str, Data]) -> Data:
    if name.startswith(MERGED_CALLS):
        return {"kind": "other"}
    asked, answered = events.get("gen_ai.tool.message", {}), events.get("gen_ai.choice", {})
    given, got = first(asked | attributes, *_ARGUMENTS, "content"), first(answered | attributes, *_RESULT, "message")
    if given is None:  # Strands has the call and its result as messages
        calls = (made for m in prompt_in(attributes.get("gen_ai.input.messages")) for made in m.get("tool_calls") or ())
        given = next((made["function"]["arguments"] for made in calls), None)
    if got is None:
        got = next((m["content"] for m in reply_in(attributes.get("gen_ai.output.messages"))), None)
    id = first(attributes, "gen_ai.tool.call.id", "ai.toolCall.id")
    return tool_fields(first(attributes, *_TOOL) or name, given, _parts(got), id)


def _inputs(attributes: Data, events: Events) -> list[Data]:
    from_events = [_event(data, _MESSAGE_EVENTS[name]) for name, data in events if name in _MESSAGE_EVENTS]
    given = list_under(attributes, "gen_ai.input.messages") or list_under(attributes, "gen_ai.prompt") or from_events
    instructions = _parts(attributes.get("gen_ai.system_instructions"))
    system = prompt_in([{"role": "system", "content": instructions}]) if instructions else []
    return system + prompt_in(given or first(attributes, "ai.prompt.messages", "gcp.vertex.agent.llm_request"))


def _outputs(attributes: Data, events: Events) -> list[Data]:
    """Of several choices the first counts. It may come in pieces, which all have its index."""
    choices = [data for name, data in events if name == "gen_ai.choice"]
    chosen = choices[:1] + [data for data in choices[1:] if data.get("index", -1) == choices[0].get("index")]
    given = list_under(attributes, "gen_ai.output.messages") or list_under(attributes, "gen_ai.completion")
    if not given and "ai.prompt.messages" in attributes:
        text, calls = (
            first(attributes, "ai.response.text", "ai.response.object"),
            attributes.get("ai.response.toolCalls"),
        )
        given = present(role="assistant", content=text, tool_calls=calls)
    from_events = [_event(data, "assistant") for data in chosen]
    return reply_in(given or from_events or attributes.get("gcp.vertex.agent.llm_response"))


def _event(data: Data, role: str) -> Data:
    if isinstance(body := read_result(data.get("gen_ai.event.content")), dict):
        data = body
    if isinstance(message := read_result(data.get("message")), dict):
        data = message
    if isinstance(content := data.get("content"), dict) and "parts" in content:  # a whole message of Gemini's
        return {"role": role} | present(**content)
    return data | present(role=role, content=_parts(first(data, "content", "message")))


def _parts(content: Any) -> Any:
    """An attribute cannot hold objects, so a list of parts comes as JSON text."""
    parts = read_result(content)
    return parts if isinstance(parts, list) and parts and all(isinstance(p, dict) for p in parts) else content
