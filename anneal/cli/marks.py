"""The command that judges the calls which a patch would stop."""

import shlex
import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.services import marks
from anneal.services.live_stops import left_out_of_replay
from anneal.text import counted

app = new_app()
_RUNS = {"good": "a good run", "failed": "a failed run", None: "a run with no outcome"}
_REPLIES = {"r": True, "right": True, "w": False, "wrong": False}


@command(app)
def mark(
    options: Options,
    id: Annotated[str, Argument(help="ID, or ID@VERSION.")],
    right: Annotated[list[str] | None, Option(metavar="EPISODE:STEP", help="It is right to stop this.")] = None,
    wrong: Annotated[list[str] | None, Option(metavar="EPISODE:STEP", help="This should go through.")] = None,
    clear: Annotated[list[str] | None, Option(metavar="EPISODE:STEP", help="Take a mark away.")] = None,
    limit: Annotated[int, Option(min=1, help="How many unmarked stops to show.")] = 10,
) -> None:
    """Mark the calls that a patch would stop as right or wrong. A wrong one narrows the patch."""
    pairs = [(stop, said) for said, stops in ((True, right), (False, wrong), (None, clear)) for stop in stops or ()]
    if len(given := dict(pairs)) < len(set(pairs)):
        raise InputError("one stop is given two different marks")
    if not given:
        options.collect()
        with options.reading() as tx:
            found = marks.stops_of(tx, id)
            left_out = left_out_of_replay(tx, [found.version.patch])
        if options.printed(data := found.to_data(limit)):
            return
        views.headline(found.version)
        views.wording(found.version, 2)
        say(f"It would make {counted(found.total, 'stop')} in the stored episodes; {found.unmarked:,} to mark.")
        if left_out:
            say((left_out, "yellow"))
        if not (sys.stdin.isatty() and data["stops"]):
            _list(data)
            return
        id, given = found.version.key, _interview(data["stops"])
    if given:
        marked = marks.mark(options, id, given)
        if not options.printed(marked.to_data()):
            say(marked.message)
            views.assessment(shown := marked.narrowed or marked.assessment)
            if not shown.objections:
                say("It passes the gate.", indent=2)


def _list(data: dict[str, Any]) -> None:
    for stop in data["stops"]:
        _show(stop)
    if data["marked"]:
        say("")
    for stop in data["marked"]:
        say((stop["stop"], "bold"), f"  marked {stop['mark']}  ", (views.brief(stop["text"]), "dim"))
    if data["stops"]:
        say(f"\nMark one with: anneal mark {data['patch']} --right {shlex.quote(data['stops'][0]['stop'])}, or --wrong")


def _interview(stops: list[dict[str, Any]]) -> dict[str, bool | None]:
    """The marks are stored together at the end, so that the patch is narrowed once and by all of them."""
    given: dict[str, bool | None] = {}
    for stop in stops:
        _show(stop)
        reply = None
        while reply not in (*_REPLIES, "s", "skip", "d", "done"):
            reply = typer.prompt("Is the stop right or wrong? (right, wrong, skip, done)", "skip").strip().lower()
        if reply in ("d", "done"):
            break
        if reply in _REPLIES:
            given[stop["stop"]] = _REPLIES[reply]
    return given


def _show(stop: dict[str, Any]) -> None:
    erred = ", and the call erred" if stop["erred"] else ""
    say("\n", (stop["stop"], "bold"), (f"  in {_RUNS[stop['run']]}{erred}", "dim"))
    lines = {"user": stop["user_text"], "agent": stop["text"], stop["decision"]: stop["instead"] or stop["reason"]}
    for label, text in lines.items():
        if label and text:
            say((f"{label:9}", "dim"), views.brief(text, 400), indent=2)
    for term in stop["terms"]:
        say(views.coloured(term["answer"], f"{term['answer']:9}"), term["claim"], indent=2)
        for name, value in term["values"].items():
            say((f"{name} is {value}", "dim"), indent=11)
