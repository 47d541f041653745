"""Commands that fill a workspace with episodes."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import progress_bar, say, table
from anneal.services import episodes, explanations, ingestion, search
from anneal.services.workspace import Workspace
from anneal.text import counted
from anneal.traces.cells import DateOrder, DecimalMark, typed_time
from anneal.traces.reader import FORMATS, ReadOptions

app = new_app()


@command(app)
def init(options: Options) -> None:
    """Make a workspace. One that exists is left as it is."""
    with Workspace(options.folder, create=True) as workspace, workspace.writing(options.process):
        pass
    if not options.printed({"workspace": str(options.folder)}):
        say(f"The workspace is in {options.folder}. Next: anneal ingest FILE")


@command(app)
def ingest(
    options: Options,
    files: Annotated[list[Path], Argument(help="Traces, event logs or a CSV of id,outcome: files, folders or -.")],
    format: Annotated[str | None, Option(help=f"Found by shape unless given: {', '.join(FORMATS)}.")] = None,
    context: Annotated[
        list[str] | None, Option(metavar="KEY=PATH", help="Fill a context key from the trace's metadata; repeat it.")
    ] = None,
    score: Annotated[
        str | None, Option(metavar="NAME", help="The score that gives the outcome, or a test such as 'quality>=0.8'.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=NAME", help="A CSV log's case, activity or time column; repeat it.")
    ] = None,
    time: Annotated[
        str | None,
        Option("--time", metavar="TIME", help="The time of episodes that have none; replay reads it as now."),
    ] = None,
    time_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How a CSV log writes its times, as in '%d-%m-%Y:%H.%M'.")
    ] = None,
    dates: Annotated[DateOrder | None, Option(help="How a CSV log or --time means 01/02/2024.")] = None,
    decimal: Annotated[DecimalMark | None, Option(help="A CSV log's decimal mark, which settles 1,234.")] = None,
    prefix: Annotated[str, Option(help="Put this before every id, where sources share ids.")] = "",
    skip_invalid: Annotated[bool, Option("--skip-invalid", help="Store the rest where some cannot be read.")] = False,
) -> None:
    """Store recorded episodes, or their outcomes."""
    choices = ReadOptions(
        format=format and format.lower(),
        context=_pairs(context),
        score=score,
        columns=_pairs(column),
        time_format=time_format,
        dates=dates,
        decimal=decimal,
        prefix=prefix,
    )
    default_time = None if time is None else typed_time(time, "--time", dates)
    with Workspace(options.folder) as workspace, progress_bar() as progress:
        tally = ingestion.ingest(
            workspace,
            options.process,
            files,
            choices,
            skip_invalid=skip_invalid,
            default_time=default_time,
            progress=progress,
        )
    for problem in tally.problems:
        say(("skipped: ", "yellow"), problem, error=True)
    for part in tally.unread:
        say(("not understood: ", "yellow"), str(part), error=True)
    if tally.unknown_arguments:
        calls = counted(tally.unknown_arguments, "tool call")
        advice = "turn on content capture in the tracer to learn from them"
        say(
            ("note: ", "yellow"), f"the arguments of {calls} were left out, and count as unknown ({advice})", error=True
        )
    if not options.printed(asdict(tally)):
        extras = {
            "known already": tally.known,
            "extended": tally.extended,
            "given a new outcome": tally.relabelled,
            "kept the label given earlier": tally.kept_label,
            "kept the time stored earlier": tally.kept_time,
            "skipped": tally.invalid,
        }
        rest = "".join(f"; {count:,} {what}" for what, count in extras.items() if count)
        if unread := sum(part.count for part in tally.unread):
            rest += f"; {counted(unread, 'part')} not understood"
        say(f"Stored {counted(tally.episodes, 'episode')} with {counted(tally.tool_calls, 'tool call')}{rest}.")


def _pairs(given: list[str] | None) -> dict[str, str]:
    """Parse `key=value` options. `a` alone stands for `a=a`."""
    parted = (text.partition("=") for text in given or ())
    return {key.strip(): value.strip() or key.strip() for key, _, value in parted}


@command(app)
def collect(options: Options) -> None:
    """Store the runs that interceptors have recorded, as episodes. `learn` and `monitor` do this by themselves."""
    tally = options.collect()
    if not options.printed(asdict(tally)):
        unreadable = f"; {counted(tally.invalid, 'event')} could not be read" if tally.invalid else ""
        say(f"Collected {counted(tally.runs, 'run')} and {counted(tally.outcomes, 'late outcome')}{unreadable}.")


@command(app, "episodes")
def list_episodes(
    options: Options,
    id: Annotated[str | None, Argument(help="Show this one, with its steps numbered.")] = None,
    outcome: Annotated[str | None, Option(help="Only success, failure or none.")] = None,
    containing: Annotated[
        str | None, Option(metavar="WORDS", help="Only those with this id, or all these words.")
    ] = None,
    limit: Annotated[int, Option(min=1)] = 30,
) -> None:
    """List the latest episodes, or show one."""
    with options.reading() as tx:
        if id:
            if not options.printed(episodes.as_stored(tx, id)):
                views.episode(episodes.trajectory(tx, id))
                if count := explanations.intervention_count(tx, id):
                    said = f"This is what ran, after {counted(count, 'intervention')}."
                    say((said, "yellow"), f" Next: anneal why {shlex.quote(id)}")
            return
        found = search.find_episodes(tx, containing or "", outcome=outcome and outcome.lower(), limit=limit)
        process = tx.process
    if not options.printed([each.to_data() for each in found.episodes]):
        _list(found, process, is_search=bool(containing))


def _list(found: search.FoundEpisodes, process: str, *, is_search: bool) -> None:
    for run in found.unrecorded:
        say(f"{run['id']} in {run['process']} was handed to a person, and has reported no steps: {run['reason']}")
    cells = []
    for each in found.episodes:
        row = each.summary
        name = row["id"] if row["process"] == process else f"{row['id']} (in {row['process']})"
        outcome = row["outcome"] or ("waiting" if row["waiting"] else "unfinished" if row["finished"] is False else "-")
        shown = [str(each.excerpt or "")] if is_search else []
        cells.append([name, views.coloured(outcome), str(row["calls"]), row["task"] or "", *shown])
    table(["episode", "outcome", "calls", "task", *["what matches"] * is_search], cells)
    say((f"{len(cells)} of {counted(found.total, 'episode')}", "dim"))


@command(app)
def label(
    options: Options, id: str, outcome: Annotated[str, Argument(help="success, failure, or none to take the label off")]
) -> None:
    """Set an episode's outcome."""
    with options.writing() as tx:
        stored = episodes.label(tx, id, outcome)
    if not options.printed({"id": id, "outcome": stored}):
        say(f"{id} is a {stored}." if stored else f"{id} has no label.")
