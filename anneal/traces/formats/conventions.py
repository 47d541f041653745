"""What a span means, under whichever conventions its attributes follow."""

from anneal.conditions.values import read_result
from anneal.traces.builder import Data, first
from anneal.traces.formats import genai, langsmith, openinference
from anneal.traces.payloads import prompt_in, reply_in, tool_fields

# Tracers that give a span only a type, an input and an output: the attributes for these, and for the model.
_PLAIN = (
    ("langfuse.observation.type", "langfuse.observation.input", "langfuse.observation.output"),
    ("mlflow.spanType", "mlflow.spanInputs", "mlflow.spanOutputs"),
)
_MODEL = ("langfuse.observation.model.name", "mlflow.llm.model", "gen_ai.request.model")


def span_fields(name: str, attributes: Data, events: genai.Events) -> Data:
    """The fields of a `Span`; none for a span that is not of a model, a tool or an agent."""
    if kind := attributes.get("openinference.span.kind"):
        fields = openinference.span_fields(str(kind), name, attributes)
        if fields:
            return fields
    for key, given, got in _PLAIN:
        kind = str(read_result(attributes.get(key))).lower()
        if kind == "tool" and "gen_ai.tool.name" not in attributes:
            return tool_fields(name, attributes.get(given), attributes.get(got))
        if kind in ("generation", "llm", "chat_model") and attributes.keys() & {given, got}:
            inputs, outputs = prompt_in(attributes.get(given)), reply_in(attributes.get(got))
            return {
                "kind": "model",
                "name": read_result(first(attributes, *_MODEL)),
                "inputs": inputs,
                "outputs": outputs,
            }
    if (kind := attributes.get("langsmith.span.kind")) and attributes.keys() & {"gen_ai.prompt", "gen_ai.completion"}:
        run = {"run_type": kind, "name": name, "extra": {"metadata": {"ls_model_name": first(attributes, *_MODEL)}}}
        return langsmith.span_fields(
            run | {"inputs": attributes.get("gen_ai.prompt"), "outputs": attributes.get("gen_ai.completion")}
        )
    return genai.span_fields(name, attributes, events)
