"""Commands that look back at live runs."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

from typer import Argument, Option

from anneal.console import views
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say, table
from anneal.services import explanations, handovers
from anneal.text import counted

app = new_app()


@command(app)
def why(
    options: Options,
    run: Annotated[str, Argument(help="The id that the run was started with.")],
    patch: Annotated[str | None, Option("--not", metavar="ID", help="Ask why this patch did not fire.")] = None,
) -> None:
    """Explain which patches acted in a run, and on which facts. It names who taught and approved them."""
    options.collect()
    with options.reading() as tx:
        answer = explanations.why_not(tx, run, patch) if patch else explanations.why(tx, run)
    if options.printed(asdict(answer)):
        return
    if isinstance(answer, explanations.NonMatch):
        _show_non_match(answer)
        return
    about = (
        f"  started {answer.started[:19]}, under revision {answer.revision}; {counted(answer.judged, 'step')} judged"
    )
    say(
        (answer.run, "bold"),
        "  ",
        views.coloured(answer.outcome or ("waiting" if answer.waiting else "no outcome")),
        about,
    )
    for number, step in enumerate(answer.steps, 1):
        say(f"\n{number}. {step.what}")
        say(views.coloured(step.kind), f" {step.call or ''}", (f"  {step.reason or ''}", "dim"), indent=3)
        if step.answer:
            say(step.answer, indent=3)
        for found in step.patches:
            views.reasoning(found, indent=3)
    for key, origin in answer.patches.items():
        say((f"\n{key}", "bold"), f"  {origin.sentence}")
        for line in origin.lines:
            say(line, indent=2)
    for non_match in answer.not_enforced:
        say("")
        _show_non_match(non_match)
    for deviation in answer.deviations:
        say(("Off the procedure: ", "yellow"), f"{deviation['text']}.")
    if not (answer.steps or answer.not_enforced):
        say(f"No patch matched. `anneal why {answer.run} --not ID` tells why one did not.")


def _show_non_match(answer: explanations.NonMatch) -> None:
    say((answer.patch, "bold"), f": {answer.because}")
    for what, found in answer.moments:
        say(f"On {what}:")
        views.reasoning(found, indent=2)


def _patch_cell(row: dict[str, Any]) -> str:
    if row.get("enforced", True):
        return str(row.get("patch", ""))
    return f"{row['patch']} ({'outside its canary' if row['percent'] else 'in shadow'})"


def _show_waiting(options: Options, patch: str | None, limit: int) -> None:
    with options.reading() as tx:
        found = handovers.waiting(tx, patch=patch, limit=limit)
    if options.printed([asdict(run) for run in found]):
        return
    if found:
        table(["run", "started (UTC)", "reason"], ([r.episode, _time(r.started), r.reason or ""] for r in found))
    else:
        say("No run waits for a person.")


def _time(started: float) -> str:
    return f"{datetime.fromtimestamp(started, UTC):%Y-%m-%d %H:%M:%S}"


@command(app)
def runs(
    options: Options,
    patch: Annotated[str | None, Option(metavar="ID", help="Only the runs in which this patch matched.")] = None,
    limit: Annotated[int | None, Option(min=1, help="By default 30, or with --patch all.")] = None,
    waiting: Annotated[bool, Option("--waiting", help="Only the runs that wait for a person.")] = False,
) -> None:
    """List the live runs, newest first."""
    options.collect()
    if waiting:
        _show_waiting(options, patch, limit or 30)
        return
    with options.reading() as tx:
        rows = explanations.touched(tx, patch, limit=limit or (2**31 if patch else 30))
    if options.printed(rows):
        return
    cells = (
        [
            row["episode"],
            _time(row["started"]),
            views.coloured(row["outcome"] or "-"),
            _patch_cell(row),
        ]
        for row in rows
    )
    if rows:
        table(["run", "started (UTC)", "outcome", "patch" if patch else ""], cells)
    else:
        say(f"{patch} has matched in no recorded run." if patch else "No run has been recorded.")
