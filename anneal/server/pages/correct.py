"""The form for correcting a step of an episode."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastapi import Response

from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.model.episode import Correction
from anneal.model.graph import Graph
from anneal.model.trajectory import Attempt, Trajectory
from anneal.server.pages.corrections import flagged_notice, reasons_given
from anneal.server.pages.fields import FieldError, FormField, field_at, fields_of, label_of, shared, values_of
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import corrections, episodes, graphs
from anneal.services.call_schemas import argument_schemas, misfit
from anneal.services.workspace import WorkspaceTransaction

routes = PageRouter()


class CorrectionForm(NamedTuple):
    """The form for one step. One past the last call is the place of a call that was never made."""

    episode: Trajectory
    graph: Graph | None
    step: int
    call: Attempt | None
    own_args: list[FormField]
    tools: dict[str, list[FormField]]


@routes.page("/episode/correct")
def correct_page(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render("correct.html", tx, correction_form=_correction_form(tx, request))


@routes.action("/episode/correct", role="contributor", back=correct_page)
def correct(request: PageRequest) -> Response:
    with request.reading() as tx:
        correction_form = _correction_form(tx, request)
    about = {"wrong": correction_form.episode.id} | reasons_given(request)
    correction = Correction.of(about | _correction_from(correction_form, request.form))
    with request.writing() as tx:
        stored = corrections.correct(tx, [(None, correction)])
    notice = "Correction saved." if stored.new else "That correction is saved already."
    if stored.removed:
        notice = f"Correction saved. It replaces the earlier one of this step.{flagged_notice(stored.flagged)}"
    return request.redirect(request.url("corrections", [*stored.new, *stored.known][0]), notice)


def _correction_form(tx: WorkspaceTransaction, request: PageRequest) -> CorrectionForm:
    episode, graph = episodes.trajectory(tx, request.query("id")), graphs.current_graph(tx)
    if (step := request.number("step", 0)) > len(episode.calls):
        raise InputError(f"{episode.id} has no step {step}")
    call = episode.calls[step] if step < len(episode.calls) else None
    # Another tool mostly concerns the same customer or order, so its fields start from the arguments used so far.
    known = {name: value for earlier in episode.calls[: step + 1] for name, value in _args(earlier).items()}
    schemas = argument_schemas(tx, graph, episode)
    tools = {
        tool: fields_of(f"tool:{tool}", shared(known, schema), schema, growing=True) for tool, schema in schemas.items()
    }
    own = fields_of("args", _args(call), schemas[call.tool], growing=True) if call else []
    return CorrectionForm(episode, graph, step, call, own, tools)


def _args(call: Attempt) -> dict[str, Any]:
    return call.args if isinstance(call.args, dict) else {}


def _correction_from(correction_form: CorrectionForm, form: Mapping[str, str]) -> dict[str, Any]:
    def filled_in(tool: str, fields: list[FormField]) -> dict[str, Any]:
        args, made = values_of(fields, form), correction_form.call
        if made and made.tool == tool and same(args, made.args):
            raise InputError("these are the values that the agent used", hint="change one, or choose another call")
        if fault := misfit(correction_form.graph, tool, args):
            field = field_at(fields, fault.path, form)
            label = field.label if field else label_of(fault.path) or "the call"
            raise FieldError(field.name if field else "", f"{label} {fault.complaint}", fault.hint)
        return {"tool": tool, "args": args}

    def chosen() -> dict[str, Any]:
        if (tool := form.get("tool", "")) not in correction_form.tools:
            raise FieldError("tool", "choose the call that the agent should have made")
        return filled_in(tool, correction_form.tools[tool])

    match form.get("way"), correction_form.call:
        case "values", Attempt(tool=tool):
            return {"step": correction_form.step, "instead": [filled_in(tool, correction_form.own_args)]}
        case "first", Attempt(tool=tool) as call:
            return {"step": correction_form.step, "instead": [chosen(), {"tool": tool, "args": _args(call)}]}
        case "other", _:
            return {"step": correction_form.step, "instead": [chosen()]}
        case "nothing", Attempt():
            return {"step": correction_form.step, "instead": []}
        case "episode", _ if right := form.get("right", "").strip():
            return {"right": right}
        case "episode", _:
            raise FieldError("right", "give the id of the episode that got it right")
        case "words", _ if form.get("note", "").strip() or form.get("when", "").strip():
            return {"step": correction_form.step if correction_form.call else None}
        case "words", _:
            raise FieldError("note", "say in the note what should have happened")
    raise InputError("choose what should have happened")
