"""The command that erases episodes."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.services import erasure
from anneal.services.workspace import Workspace
from anneal.text import counted

app = new_app()


@command(app)
def forget(
    options: Options,
    customer: Annotated[
        str | None, Argument(metavar="[KEY=VALUE]", help="A fact of the context, as customer=42.")
    ] = None,
    containing: Annotated[str | None, Option(metavar="TEXT", help="Episodes that hold this anywhere.")] = None,
    expired: Annotated[bool, Option("--expired", help="Those older than the keep_episodes_days setting.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Erase without asking. Scripts only count without it.")] = False,
) -> None:
    """Erase episodes for good, with their runs and corrections."""
    key, _, value = (customer or "").partition("=")
    if [bool(customer), bool(containing), expired].count(True) != 1 or bool(customer) != bool(value):
        raise InputError("say whose episodes to erase", hint="give one of KEY=VALUE, --containing TEXT and --expired")
    options.collect()
    with options.reading() as tx:
        if value:
            ids = erasure.with_context(tx, key, value)
        else:
            ids = erasure.mentioning(tx, containing) if containing else erasure.expired(tx)
    asks = ids and sys.stdin.isatty() and not options.as_json
    if not (yes or (asks and typer.confirm(f"Erase {counted(len(ids), 'episode')} for good?"))):
        if not options.printed({"erased": False, "episodes": len(ids), "ids": ids}):
            advice = " --yes erases them." if ids else ""
            say(f"Found {counted(len(ids), 'episode')}, and erased nothing.{advice}")
        return
    with Workspace(options.folder) as workspace:
        reason = "expired" if expired else "on request"
        gone = erasure.forget_and_scrub(workspace, options.process, ids, reason, value or containing)
    if not options.printed({"erased": True} | gone._asdict()):
        say(f"Erased {counted(gone.episodes, 'episode')} and {counted(gone.corrections, 'correction')}.")
        if gone.still_in:
            say(("The text also stands in what never changes: ", "yellow"), ", ".join(gone.still_in))
