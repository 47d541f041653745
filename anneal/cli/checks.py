"""Commands that check, replay and try patches, and read the audit log. They change nothing."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from anneal.cli.check_markdown import markdown
from anneal.cli.sync import FolderName, for_folder
from anneal.conditions.values import read_args, read_result
from anneal.console import views
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import progress_bar, say
from anneal.errors import did_you_mean
from anneal.model.calls import read_call, read_fields
from anneal.runtime.bundles.sources import read_graph, read_patches
from anneal.services import assessments, audit_log, catalog
from anneal.services.check_reports import CheckReport, check_folder, check_names
from anneal.services.dry_runs import try_call
from anneal.services.live_stops import left_out_of_replay
from anneal.services.sync_plans import read_folder
from anneal.text import counted, listed
from anneal.traces.cells import typed_time

app = new_app()
Names = Annotated[
    list[str] | None,
    Argument(metavar="[FILE|FOLDER|ID]...", help="By default, all that is pending, or else all approved."),
]


@command(app)
def check(
    options: Options,
    names: Annotated[
        list[str] | None, Argument(metavar="[FILE|FOLDER|ID]...", help="By default, all that is approved or pending.")
    ] = None,
    graph: Annotated[Path | None, Option(help="Check files against this graph alone, with no workspace.")] = None,
    as_markdown: Annotated[
        bool, Option("--markdown", help="Write a report for a pull request, with what would flip.")
    ] = False,
    folder_name: FolderName = None,
) -> None:
    """Prove that patches fit the graph and each other. Exits with 1 on an error finding.

    One folder is checked as a sync would leave the workspace, without the patches whose files are gone.
    """
    if graph:
        written, files = read_graph(graph), read_patches(names or ())
        given = [file.patch for file in files]
        with progress_bar() as progress:
            found = assessments.findings_for(given, [], written, progress)
        report = CheckReport(len(given), assessments.with_places(found, files))
    else:
        report = _check_in_workspace(options, names or (), folder_name, replay=as_markdown)
    found, errors = report.findings, len(assessments.errors(report.findings))
    tally = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
    tally = f"Checked {counted(report.checked, 'patch')}: {tally}."
    data: dict[str, Any] = {"ok": not errors, "findings": [finding.to_data() for finding in found]}
    data |= {"plan": report.plan.to_data()} if report.plan else {}
    data |= {"markdown": markdown(report, tally)} if as_markdown else {}
    if options.printed(data):
        pass
    elif as_markdown:
        typer.echo(data["markdown"].encode())
    else:
        views.findings(found)
        if report.plan and report.plan.retire:
            say(f"Checked without {listed(step.label for step in report.plan.retire)}, which a sync proposes to drop.")
        say(tally)
    raise typer.Exit(SAYS_NO if errors else 0)


def _check_in_workspace(options: Options, names: Sequence[str], known_as: str | None, *, replay: bool) -> CheckReport:
    with options.reading() as tx:
        if not (len(names) == 1 and catalog.is_folder(tx, names[0])):
            return check_names(tx, names, replay=replay)
    folder = read_folder(Path(names[0]), known_as)
    with for_folder(options, folder).reading() as tx:
        return check_folder(tx, folder, replay=replay)


@command(app)
def replay(
    options: Options,
    names: Names = None,
    workers: Annotated[int | None, Option(min=1, help="Replay in this many processes.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Replay on this Dask cluster.")] = None,
) -> None:
    """Show what patches would have changed in the stored episodes."""
    with options.reading() as tx:
        chosen = catalog.select(tx, names or ())
        report = assessments.replay_history(
            tx, chosen.patches, assessments.policy_changes(tx, chosen.stored), workers, scheduler
        )
        left_out = left_out_of_replay(tx, chosen.patches)
    each = {id: impact.to_data() for id, impact in report.each.items()}
    if options.printed({"whole": report.whole.to_data(), "patches": each, "left_out": left_out}):
        return
    if not report.each:
        say("There are no patches to replay.")
        return
    for title, impact in [*report.each.items(), ("The whole change, beside what else is approved", report.whole)]:
        say((title, "bold"))
        for line in impact.summary():
            say(line, indent=2)
    if left_out:
        say((left_out, "yellow"))


@command(app, "try")
def try_(
    options: Options,
    tool: str,
    args: Annotated[str, Argument(help="""A JSON object, or fields such as 'group="A"'.""")] = "{}",
    context: Annotated[str, Option(help="The run's context, written like ARGS.")] = "{}",
    state: Annotated[str | None, Option(help="By default the graph tells.")] = None,
    user_text: Annotated[str | None, Option(help="The user's latest message.")] = None,
    agent_text: Annotated[str | None, Option(help="The agent's latest message.")] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="Fix the clock, as in 2024-05-15 15:00.")] = None,
    after: Annotated[
        list[str] | None, Option(metavar="CALL", help="""An earlier call, as 'login(user="a") -> true'; repeat it.""")
    ] = None,
    extra: Annotated[list[str] | None, Option("--with", metavar="FILE|ID", help="As if this were active too.")] = None,
) -> None:
    """Show what the released patches decide about a call, and why."""
    history: list[dict[str, Any]] = []
    for earlier in after or ():
        call, arrow, result = earlier.rpartition("->") if "->" in earlier else (earlier, "", "")
        outcome = read_result(result.strip()) if arrow else None
        history.append({"args": {}} | read_call(call).to_data() | {"result": outcome})
    sent = args if args.lstrip().startswith("{") else json.dumps(read_fields(args))
    situation: dict[str, Any] = {"tool": tool, "args": sent, "context": read_fields(context), "history": history}
    situation |= {"state": state, "user_text": user_text, "agent_text": agent_text}
    situation |= {} if now is None else {"now": typed_time(now, "--now")}
    with options.reading() as tx:
        patches = catalog.select(tx, extra).patches if extra else []
        decision, reasons, graph = try_call(tx, situation, patches)
    if options.printed(asdict(decision) | {"why": [asdict(why) for why in reasons]}):
        return
    views.decision(decision)
    if not isinstance(read_args(sent), dict):
        say(("The arguments are not JSON, so all about them is unknown.", "yellow"))
    if graph and tool not in graph.tools:
        say((f"The graph has no tool {tool!r}; {did_you_mean(tool, graph.tools)}", "yellow"))
    for why in reasons:
        views.reasoning(why)
    if not reasons:
        say((f"No released patch has {tool} in its scope.", "dim"))


@command(app)
def audit(
    options: Options,
    verify: Annotated[bool, Option("--verify", help="Check the hash chain, and the patches against it.")] = False,
    head: Annotated[
        str | None, Option(help="With --verify: a hash printed earlier, which must still be there.")
    ] = None,
) -> None:
    """Show the log of who changed what, or verify it."""
    with options.reading() as tx:
        if not verify:
            if not options.printed(entries := audit_log.entries(tx)):
                for entry in entries:
                    say(views.audit_line(entry))
            return
        result = audit_log.verify(tx, head)
    if not options.printed({"ok": not result.faults} | result._asdict()):
        for fault in result.faults:
            say(("broken: ", "red"), fault)
        if not result.faults:
            say(f"The log is whole: {result.entries:,} entries, up to {result.head or 'none'}")
    raise typer.Exit(SAYS_NO if result.faults else 0)
