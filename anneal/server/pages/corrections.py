"""Showing what a step should have been, and learning from it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastapi import Response

from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.model.episode import Correction
from anneal.model.trajectory import Attempt, Trajectory
from anneal.server.pages.fields import Field, fields_of, schema_of, shared, values_of
from anneal.server.pages.request import PageRequest
from anneal.server.pages.router import PageRouter
from anneal.services import corrections, episodes, graphs, lessons
from anneal.services.workspace import WorkspaceTransaction
from anneal.text import counted

routes = PageRouter()
PAGE = 40


class CorrectionForm(NamedTuple):
    """The form for one step. One past the last call is the place of a call that was never made."""

    episode: Trajectory
    step: int
    call: Attempt | None
    own: list[Field]
    tools: dict[str, list[Field]]


@routes.page("/episode/correct")
def correct_page(visit: PageRequest) -> Response:
    with visit.reading() as tx:
        return visit.show("correct.html", tx, sheet=_sheet(tx, visit))


@routes.action("/episode/correct", role="contributor", back=correct_page)
def correct(visit: PageRequest) -> Response:
    with visit.writing() as tx:
        sheet = _sheet(tx, visit)
        about = {"wrong": sheet.episode.id, "note": visit.typed("note"), "since": visit.typed("since")}
        stored = corrections.correct(tx, [(None, Correction.of(about | _what_is_right(sheet, visit.form)))])
    notice = "Correction saved. Add more, or learn from it now." if stored.new else "That correction is saved already."
    return visit.go(visit.url("corrections"), notice)


@routes.page("/corrections")
def corrections_page(visit: PageRequest) -> Response:
    page = visit.number("page", 1) or 1
    with visit.reading() as tx:
        every = corrections.stored(tx)[::-1]
        return visit.show(
            "corrections.html",
            tx,
            corrections=every[(page - 1) * PAGE : page * PAGE],
            waiting=sum(stored.verdict is None for stored in every),
            page=page,
            more=len(every) > page * PAGE,
        )


@routes.action("/learn", role="contributor", back=corrections_page)
def learn(visit: PageRequest) -> Response:
    with visit.reading() as tx:
        found, _ = lessons.run_learner(tx)
    with visit.writing() as tx:
        proposed = lessons.propose_lessons(tx, found).proposed
    if not proposed:
        return visit.go(visit.url("corrections"), "Nothing new was learned.")
    return visit.go(visit.url(), f"Learned {counted(len(proposed), 'patch')}, now up for review.")


def _sheet(tx: WorkspaceTransaction, visit: PageRequest) -> CorrectionForm:
    episode, graph = episodes.trajectory(tx, visit.asked("id")), graphs.current_graph(tx)
    if (step := visit.number("step", 0)) > len(episode.calls):
        raise InputError(f"{episode.id} has no step {step}")
    call = episode.calls[step] if step < len(episode.calls) else None
    # Another tool mostly concerns the same customer or order, so its fields start from the arguments used so far.
    known = {name: value for earlier in episode.calls[: step + 1] for name, value in _args(earlier).items()}
    schemas: dict[str, Mapping[str, Any]] = {
        made.tool: {"properties": dict.fromkeys(_args(made), True)} for made in episode.calls
    }
    schemas |= {tool: schema_of(graph, tool) for tool in (graph.tools if graph else ())}
    tools = {tool: fields_of(f"tool:{tool}", shared(known, schema), schema) for tool, schema in sorted(schemas.items())}
    own = fields_of("args", _args(call), schema_of(graph, call.tool)) if call else []
    return CorrectionForm(episode, step, call, own, tools)


def _args(call: Attempt) -> dict[str, Any]:
    return call.args if isinstance(call.args, dict) else {}


def _what_is_right(sheet: CorrectionForm, form: Mapping[str, str]) -> dict[str, Any]:
    def chosen() -> dict[str, Any]:
        if (tool := form.get("tool", "")) not in sheet.tools:
            raise InputError("choose the call that the agent should have made")
        return {"tool": tool, "args": values_of(sheet.tools[tool], form)}

    match form.get("way"), sheet.call:
        case "values", Attempt(tool=tool) as call:
            if same(args := values_of(sheet.own, form), call.args):
                raise InputError("these are the values that the agent used", hint="change at least one")
            return {"step": sheet.step, "instead": [{"tool": tool, "args": args}]}
        case "first", Attempt(tool=tool) as call:
            return {"step": sheet.step, "instead": [chosen(), {"tool": tool, "args": _args(call)}]}
        case "other", _:
            return {"step": sheet.step, "instead": [chosen()]}
        case "nothing", Attempt():
            return {"step": sheet.step, "instead": []}
        case "episode", _ if right := form.get("right", "").strip():
            return {"right": right}
        case "episode", _:
            raise InputError("give the id of the episode that got it right")
        case "words", _ if form.get("note", "").strip():
            return {"step": sheet.step if sheet.call else None}
        case "words", _:
            raise InputError("say in the note what should have happened")
    raise InputError("choose what should have happened")
