"""Commands that store, show, edit and withdraw corrections."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say, table
from anneal.errors import InputError
from anneal.model.calls import read_call
from anneal.model.episode import Correction
from anneal.services import corrections
from anneal.services.workspace import Workspace
from anneal.text import counted, listed

app = new_app()

StepOption = Annotated[int | None, Option(help="The wrong tool call, counted from 0.")]
InsteadOption = Annotated[
    list[str] | None, Option(metavar="CALL", help="""The right call, as 'tool(k="v")'; repeat it, or say none.""")
]
RightOption = Annotated[str | None, Option(help="An episode that did it right.")]
NoteOption = Annotated[str | None, Option(help="What was wrong, in words.")]
WhenOption = Annotated[str | None, Option(metavar="EXPR", help="The condition under which the step is wrong.")]
FactOption = Annotated[
    list[str] | None, Option(metavar="EXPR", help="A fact that matters, such as args.amount; repeat it.")
]
SinceOption = Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The policy changed on this day.")]


def _given(instead: list[str] | None, **others: Any) -> dict[str, Any]:
    """The fields of a correction for which an option was given."""
    texts = [text for text in instead or () if text.strip().lower() not in ("none", "", "[]")]
    calls = [read_call(text).to_data() for text in texts] if instead else None
    return {key: value for key, value in (others | {"instead": calls}).items() if value is not None}


@command(app)
def correct(
    options: Options,
    source: Annotated[str, Argument(metavar="FILE|EPISODE", help="Corrections as JSON Lines, or a wrong episode.")],
    step: StepOption = None,
    instead: InsteadOption = None,
    right: RightOption = None,
    note: NoteOption = None,
    when: WhenOption = None,
    fact: FactOption = None,
    since: SinceOption = None,
) -> None:
    """Say what an agent should have done."""
    given = _given(instead, step=step, right=right, note=note, when=when, facts=fact or None, since=since)
    if not given and not Path(source).exists():
        raise InputError("there is no such file", place=source, hint="to correct an episode, add --step and --instead")
    with Workspace(options.folder) as workspace:
        read = (
            [(None, Correction.of({"wrong": source} | given))] if given else corrections.read_corrections(Path(source))
        )
        tally = corrections.correct_many(workspace, options.process, list(read))
    counts = {"corrections": len(tally.new), "known": len(tally.known), "ids": tally.new}
    if options.printed(counts | {key: tally.to_data()[key] for key in ("removed", "flagged")}):
        return
    for removal in tally.removed:
        say(f"{removal.text}, which corrects the same step.")
    views.flags(tally.flagged)
    known = f"; {len(tally.known):,} known already" if tally.known else ""
    say(f"Stored {counted(len(tally.new), 'correction')}{known}. Next: anneal learn")


@command(app, "corrections")
def show_or_change(
    options: Options,
    id: Annotated[str | None, Argument(help="Show this one whole, or change it as the options say.")] = None,
    choose: Annotated[int | None, Option(metavar="N", help="Take the condition of this reading.")] = None,
    withdraw: Annotated[bool, Option("--withdraw", help="Delete it, and flag the patches that rest on it.")] = False,
    step: StepOption = None,
    instead: InsteadOption = None,
    right: RightOption = None,
    note: NoteOption = None,
    when: WhenOption = None,
    fact: FactOption = None,
    since: SinceOption = None,
    clear: Annotated[list[str] | None, Option(metavar="FIELD", help="Take this field out; repeat it.")] = None,
) -> None:
    """List the corrections, or show, edit or withdraw one."""
    given = _given(instead, step=step, right=right, note=note, when=when, facts=fact or None, since=since)
    changes = _cleared(clear or []) | given
    if (ways := [choose is not None, withdraw, bool(changes)].count(True)) > 1:
        raise InputError("make one change at a time", hint="give --choose, --withdraw, or the fields to edit")
    if id is None:
        if ways:
            raise InputError("say which correction to change", hint="`anneal corrections` lists their ids")
        _list(options)
    elif not ways:
        _show(options, id)
    else:
        with options.writing() as tx:
            if choose is not None:
                changed = corrections.choose(tx, id, choose)
            else:
                changed = corrections.withdraw(tx, id) if withdraw else corrections.edit(tx, id, changes)
        _report(options, changed)


def _cleared(names: list[str]) -> dict[str, Any]:
    fields = [name for name in Correction.model_fields if name != "wrong"]
    names = ["facts" if name == "fact" else name for name in map(str.lower, names)]
    if unknown := [name for name in names if name not in fields]:
        raise InputError(f"{unknown[0]!r} cannot be cleared", hint=f"one of: {', '.join(fields)}")
    return dict.fromkeys(names)


def _list(options: Options) -> None:
    with options.reading() as tx:
        stored = corrections.stored(tx)
    if options.printed([row.to_data() for row in stored]):
        return
    table(
        ["correction", "episode", "ended"], ([r.id, str(r.correction.wrong), views.verdict(r.verdict)] for r in stored)
    )
    if waiting := [row.id for row in stored if row.verdict and row.verdict["readings"]]:
        say(f"There are readings to choose from for {listed(waiting, limit=5)}. Next: anneal corrections {waiting[0]}")


def _show(options: Options, id: str) -> None:
    with options.reading() as tx:
        stored = corrections.find(tx, id)
    if options.printed(stored.to_data()):
        return
    step = "" if stored.correction.step is None else f", step {stored.correction.step}"
    say((id, "bold"), f"  {stored.correction.wrong}{step}", (f"  by {stored.author} on {stored.stored_at[:10]}", "dim"))
    views.correction(stored.correction, indent=2)
    say(views.verdict(stored.verdict))
    views.verdict_details(stored.verdict, indent=2)


def _report(options: Options, changed: corrections.CorrectionChanged) -> None:
    if options.printed(changed.to_data()):
        return
    for removal in changed.removed:
        say(f"{removal.text}.")
    views.flags(changed.flagged)
    if not changed.removed:
        say(f"{changed.id} is unchanged.")
    elif changed.id:
        say("Next: anneal learn")
    elif changed.flagged:
        say("They stay as they are until you decide: anneal reject ID, or anneal rollback ID")
