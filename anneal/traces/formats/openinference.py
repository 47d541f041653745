"""What a span means under the OpenInference conventions."""

import re
from typing import Any

from anneal.conditions.values import read_result
from anneal.traces.attributes import list_under
from anneal.traces.builder import Data, first
from anneal.traces.formats.genai import MERGED_CALLS
from anneal.traces.payloads import fullest, prompt_in, reply_in, steps_in, tool_fields

_HIDDEN = "__REDACTED__"
_CALL_ID = ("tool.id", "tool_call.id", "gen_ai.tool.call.id")
_BEEAI_EVENT = re.compile(r"tool\.(?:.*\.)?(\w+)\.(start|success|error|retry|finish)")


def span_fields(kind: str, name: str, attributes: Data) -> Data:
    """The fields of a `Span`."""
    attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    given, got = attributes.get("input.value"), attributes.get("output.value")
    match kind.upper():
        case "LLM" if "._prepare_" in name:  # LlamaIndex builds a request, and asks no model yet
            return {"kind": "other"}
        case "LLM":
            inputs, outputs = (list_under(attributes, f"llm.{side}_messages") for side in ("input", "output"))
            return {
                "kind": "model",
                "name": attributes.get("llm.model_name"),
                "inputs": prompt_in(inputs or given),
                # Some instrumentors list only the text of a reply.
                "outputs": fullest(lambda: reply_in(outputs), lambda: _only_with_calls(got, outputs)),
            }
        case "TOOL":
            return _tool(name, attributes)
        case "AGENT":
            words = [value if isinstance(read_result(value), str) else None for value in (given, got)]
            return {
                "kind": "agent",
                "name": attributes.get("agent.name") or name,
                "inputs": prompt_in(words[0]),
                "outputs": reply_in(words[1]),
            }
    return {}


def _only_with_calls(value: Any, listed: Any) -> list[Data]:
    reply = reply_in(value)
    return reply if not listed or steps_in(reply) else []


def _tool(name: str, attributes: Data) -> Data:
    if name.startswith(MERGED_CALLS):
        return {"kind": "other"}
    given, got = first(attributes, "input.value", "tool_call.function.arguments"), attributes.get("output.value")
    tool, id = first(attributes, "tool.name", "gen_ai.tool.name"), first(attributes, *_CALL_ID)
    if event := _BEEAI_EVENT.fullmatch(str(attributes.get("target"))):
        # BeeAI has a span for each event of a call, and leaves them all open until the run ends.
        fields = tool_fields(tool or event[1], attributes.get("tool.parameters"), got) | {"end": 0}
        failure = {"error": str(attributes.get("exception.message") or "Error")}
        return {"success": fields, "error": fields | failure}.get(event[2], {"kind": "other"})
    # Google's ADK has the result both bare and inside a part of a message.
    given = given or attributes.get("gcp.vertex.agent.tool_call_args")
    if isinstance(part := read_result(got), dict) and "response" in part and part.get("name") == tool:
        got = part["response"]
    return tool_fields(tool or name, given, got, id)
