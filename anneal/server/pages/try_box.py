"""The form on a patch's page for trying a call."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from anneal.model.graph import Graph
from anneal.server.pages.fields import FormField, fields_of, schema_of, shared, values_of


class EarlierCall(NamedTuple):
    name: str
    tool: str
    made: bool
    args: list[FormField]
    result: list[FormField]


class TryBox(NamedTuple):
    tool: str
    args: list[FormField]
    context: list[FormField]
    run: list[FormField]
    """The state and the user's message, where the patch reads them."""
    earlier: list[EarlierCall]

    def situation(self, form: Mapping[str, str]) -> dict[str, Any]:
        history = [
            {"tool": call.tool, "args": values_of(call.args, form)} | values_of(call.result, form)
            for call in self.earlier
            if call.name in form
        ]
        facts = {"args": values_of(self.args, form), "context": values_of(self.context, form), "history": history}
        return {"tool": self.tool} | facts | values_of(self.run, form)


def box_for(sample: Mapping[str, Any], graph: Graph | None) -> TryBox:
    def earlier(name: str, call: Mapping[str, Any]) -> EarlierCall:
        schema, made = schema_of(graph, call["tool"]), not call.get("absent")
        args = fields_of(name, call["args"] if made else shared(sample["args"], schema), schema)
        result_schema = {"properties": {"result": schema_of(graph, call["tool"], "result")}}
        result = fields_of(f"{name}-gave", {"result": call["result"]} if made else {}, result_schema)
        return EarlierCall(name, call["tool"], made, args, result)

    return TryBox(
        sample["tool"],
        fields_of("args", sample["args"], schema_of(graph, sample["tool"])),
        fields_of("context", sample["context"], graph.context if graph else {}),
        fields_of("run", {name: sample[name] for name in ("state", "user_text") if sample[name] is not None}, {}),
        [earlier(f"earlier{number}", call) for number, call in enumerate(sample["history"])],
    )
