"""The command that erases episodes."""

import shlex
import sys
from collections.abc import Mapping
from typing import Annotated

import typer
from typer import Argument, Option

from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError
from anneal.services import erasure, mentions
from anneal.services.mentions import TextMatches
from anneal.services.sought_text import SoughtText
from anneal.services.workspace import Workspace
from anneal.text import counted

app = new_app()


@command(app)
def forget(
    options: Options,
    customer: Annotated[
        str | None, Argument(metavar="[KEY=VALUE]", help="A fact of the context, as customer=42.")
    ] = None,
    containing: Annotated[str | None, Option(metavar="TEXT", help="All that holds this anywhere.")] = None,
    inside_words: Annotated[bool, Option("--inside-words", help="The text may be a part of a longer word.")] = False,
    expired: Annotated[bool, Option("--expired", help="Those older than the keep_episodes_days setting.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Erase without asking. Scripts only count without it.")] = False,
) -> None:
    """Erase episodes for good, with their runs and corrections."""
    key, _, value = (customer or "").partition("=")
    if [bool(customer), bool(containing), expired].count(True) != 1 or bool(customer) != bool(value):
        raise InputError("say whose episodes to erase", hint="give one of KEY=VALUE, --containing TEXT and --expired")
    if inside_words and not containing:
        raise InputError("--inside-words goes with --containing")
    options.collect()
    with options.reading() as tx:
        if expired and tx.settings.keep_episodes_days is None:
            say(("warning: ", "yellow"), "no episode expires, as settings.yaml has no keep_episodes_days", error=True)
        if containing:
            found = mentions.mentioning(tx, containing, inside_words=inside_words)
        else:
            found = mentions.with_context(tx, key, value) if value else TextMatches(erasure.expired(tx))
    what = counted(len(found.ids), "episode") + _and_records(found.records)
    asks = found.erasable and sys.stdin.isatty() and not options.as_json
    if not (yes or (asks and typer.confirm(f"Erase {what} for good?"))):
        more = {"records": found.records, "still_in": found.kept, "other_processes": found.other_processes}
        data = {"erased": False, "episodes": len(found.ids), "ids": found.ids}
        if not options.printed(data | {name: each for name, each in more.items() if each}):
            say(f"Found {what}, and erased nothing.{' --yes erases them.' if found.erasable else ''}")
            _say_the_rest("It cannot be erased from: ", found.kept, found.other_processes, found.inside_words)
        return
    text, reason = value or containing, erasure.EXPIRED if expired else erasure.ON_REQUEST
    sought = SoughtText(text, inside_words=inside_words) if text else None
    with Workspace(options.folder) as workspace:
        gone = erasure.forget(workspace, options.process, found.ids, reason, sought, everywhere=bool(containing))
    if value:
        gone = gone._replace(other_processes=gone.other_processes | found.other_processes, inside_words=0)
    if not options.printed({"erased": True} | gone._asdict()):
        what = f"{counted(gone.episodes, 'episode')} and {counted(gone.corrections, 'correction')}"
        say(f"Erased {what}{_and_records(gone.records)}.")
        _say_the_rest("The text still stands in: ", gone.still_in, gone.other_processes, gone.inside_words)
        if gone.still_in:
            reach = "--containing erases it wherever it can. " if value else ""
            say((f"{reach}Patches, graph versions and the audit log never change, also once retired.", "dim"))


def _and_records(records: Mapping[str, int]) -> str:
    places = ", ".join(f"{table} ({count:,})" for table, count in records.items())
    return f", plus entries in {places}" if records else ""


def _say_the_rest(heading: str, places: list[str], other_processes: Mapping[str, int], inside_words: int) -> None:
    if inside_words:
        say(
            (f"It stands inside a longer word in {counted(inside_words, 'other episode')}: ", "yellow"),
            "add --inside-words.",
        )
    for name, count in other_processes.items():
        say(
            (f"The process {name} has it in {counted(count, 'place')}: ", "yellow"),
            f"add --process {shlex.quote(name)}.",
        )
    if places:
        say((heading, "yellow"), "; ".join(places))
