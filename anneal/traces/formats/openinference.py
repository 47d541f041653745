"""What a span means under the OpenInference conventions."""

from anneal.conditions.values import read_result
from anneal.traces.attributes import list_under
from anneal.traces.builder import Data, first
from anneal.traces.dialects import arguments_in, messages_in, result_in

_HIDDEN = "__REDACTED__"


def span_fields(kind: str, name: str, attributes: Data) -> Data:
    """The fields of a `Span`."""
    attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    given, got = attributes.get("input.value"), attributes.get("output.value")
    match kind.upper():
        case "LLM":
            return {
                "kind": "model",
                "name": attributes.get("llm.model_name"),
                "inputs": messages_in(list_under(attributes, "llm.input_messages") or given, "user"),
                "outputs": messages_in(list_under(attributes, "llm.output_messages") or got, "assistant"),
            }
        case "TOOL":
            return {
                "kind": "tool",
                "name": attributes.get("tool.name") or name,
                "call_id": first(attributes, "tool.id", "tool_call.id"),
                "arguments": arguments_in(first(attributes, "input.value", "tool_call.function.arguments")),
                "result": result_in(got),
            }
        case "AGENT":
            words = [value if isinstance(read_result(value), str) else None for value in (given, got)]
            return {
                "kind": "agent",
                "name": attributes.get("agent.name") or name,
                "inputs": messages_in(words[0], "user"),
                "outputs": messages_in(words[1], "assistant"),
            }
    return {}
