"""Commands that store corrections, and show how they ended."""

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
from anneal.text import counted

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
    with options.writing() as tx:
        typed = [(None, Correction.of({"wrong": source} | given))] if given else None
        tally = corrections.correct(tx, typed or corrections.read_corrections(Path(source)))
    if not options.printed({"corrections": len(tally.new), "known": len(tally.known), "ids": tally.new}):
        known = f"; {len(tally.known):,} known already" if tally.known else ""
        say(f"Stored {counted(len(tally.new), 'correction')}{known}. Next: anneal learn")


@command(app, "corrections")
def list_corrections(options: Options) -> None:
    """List the corrections, and how each one ended."""
    with options.reading() as tx:
        stored = corrections.stored(tx)
    if not options.printed([row.to_data() for row in stored]):
        table(
            ["correction", "episode", "ended"],
            ([r.id, str(r.correction.wrong), views.verdict(r.verdict)] for r in stored),
        )
