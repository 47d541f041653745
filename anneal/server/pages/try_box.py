"""The form on a patch's page for trying a call."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any, NamedTuple

from anneal.conditions.values import MISSING
from anneal.errors import InputError
from anneal.model.adjustments import adjusted
from anneal.model.graph import Graph
from anneal.model.patch import Patch
from anneal.server.pages import patch_forms
from anneal.server.pages.fields import FormField, fields_of, schema_of, shared, values_of
from anneal.services.read_fields import or_else
from anneal.services.samples import RUN_FACTS
from anneal.traces.cells import typed_time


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
    """The state, the latest messages and the time, where the patch reads them."""
    earlier: list[EarlierCall]

    def situation(self, form: Mapping[str, str]) -> dict[str, Any]:
        history = [
            {"tool": call.tool, "args": values_of(call.args, form)} | values_of(call.result, form)
            for call in self.earlier
            if call.name in form
        ]
        facts = {"args": values_of(self.args, form), "context": values_of(self.context, form), "history": history}
        run = values_of(self.run, form)
        return {"tool": self.tool} | facts | run | ({"now": typed_time(run["now"], "now")} if run.get("now") else {})


def as_typed(patch: Patch, form: Mapping[str, str]) -> Patch:
    """The patch as Save would store it from the edit form that came along with the call, if one did."""
    if "unsaved" not in form:
        return patch
    patch_forms.check_values(patch, form)
    edits = [adjusted(patch, form)]
    if "priority" in form:
        edits.append(patch_forms.edited(patch, {name: text for name, text in form.items() if name != "yaml"}))
    if "yaml" in form:
        edits.append(patch_forms.edited(patch, form))
    first, *others = [edit for edit in edits if edit.rule != patch.rule] or [patch]
    if any(other.rule != first.rule for other in others):
        raise InputError("two forms under Edit hold different changes", hint="Save takes one, so undo the other")
    return first


def _marked(field: FormField, read: Set[str]) -> FormField:
    """A result may have hundreds of fields, so those that the patch does not name are collapsed."""
    names = [key for key in field.path[1:] if isinstance(key, str)]
    return (
        replace(field, is_wanted=names[-1] in read and (field.value is not MISSING or len(names) == 1))
        if names
        else field
    )


def box_for(sample: Mapping[str, Any], graph: Graph | None) -> TryBox:
    def earlier(name: str, call: Mapping[str, Any]) -> EarlierCall:
        made, read = not call.get("absent"), call.get("schemas", {})
        schema, gives = (
            or_else(schema_of(graph, call["tool"], part), read.get(part, {})) for part in ("args", "result")
        )
        args = fields_of(name, call["args"] if made else shared(sample["args"], schema), schema, growing=True)
        result_schema = {"properties": {"result": gives}}
        echoed = shared(sample["args"], gives)
        given = {"result": call["result"]} if made else {"result": echoed} if echoed else {}
        result = [_marked(field, sample["read"]) for field in fields_of(f"{name}-gave", given, result_schema)]
        if made:  # a mined schema has the nested keys of every other customer's result too
            result = [f for f in result if f.value is not MISSING or len(f.path) <= 2 or f.path[-1] in sample["read"]]
        return EarlierCall(name, call["tool"], made, args, result)

    args = or_else(schema_of(graph, sample["tool"]), sample["schemas"]["args"])
    context = or_else(graph.context if graph else {}, sample["schemas"]["context"])
    return TryBox(
        sample["tool"],
        fields_of("args", sample["args"], args, growing=True),
        fields_of("context", sample["context"], context, growing=True),
        fields_of("run", {name: sample[name] for name in RUN_FACTS if sample[name] is not None}, {}),
        [earlier(f"earlier{number}", call) for number, call in enumerate(sample["history"])],
    )
