"""Commands for whoever is on call."""

import re
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from typing import Annotated, Any

import typer
from typer import Option

from anneal.console import views
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import say, table
from anneal.errors import InputError, StoreError
from anneal.model.findings import Finding
from anneal.services import emergencies
from anneal.services.monitor import MonitorAction, watch
from anneal.services.older_interceptors import current_warnings
from anneal.services.rollouts import in_progress, in_progress_by_process, in_words
from anneal.services.status import process_status
from anneal.services.workspace import Workspace, WorkspaceTransaction
from anneal.text import counted, listed

app = new_app()
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_ALERTS_SHOWN = 5  # so that the status fits a screen; --json has more


def _seconds(duration: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", duration.strip())
    if not (found and float(found[1])):
        raise InputError(f"{duration!r} is not a duration", hint="such as 90s, 15m, 1h or 2d")
    return float(found[1]) * _SECONDS[found[2]]


def _writing(options: Options) -> AbstractContextManager[WorkspaceTransaction]:
    """Refuse an unknown --process. Writing would create it, and leave the intended one running."""
    with options.reading():
        return options.writing()


@command(app)
def monitor(
    options: Options,
    once: Annotated[bool, Option("--once", help="Make one pass; exit 1 if a part of it failed.")] = False,
    every: Annotated[str, Option(metavar="DURATION", help="The time between passes.")] = "10s",
) -> None:
    """Collect outcomes, advance or roll back canaries, send alerts. It covers every process."""
    interval = _seconds(every)
    moves = _one_pass(options, in_full=True)
    if once:
        raise typer.Exit(SAYS_NO if any(move.kind == "fault" for move in moves) else 0)
    with suppress(KeyboardInterrupt):
        while True:
            sys.stdout.flush()
            time.sleep(interval)
            try:
                _one_pass(options, in_full=False)
            except (StoreError, InputError) as error:  # the database may come back, and the settings be put right
                say(("error: ", "bold red"), str(error), error=True)


def _one_pass(options: Options, *, in_full: bool) -> list[MonitorAction]:
    with Workspace(options.folder) as workspace:
        with workspace.reading(options.process):  # refuses an unknown process before anything is moved
            pass
        if not ((moves := watch(workspace)) or in_full):
            return moves
        with workspace.reading(options.process) as tx:
            by_process = {tx.process: in_progress(tx)} if options.process else in_progress_by_process(tx)
    rollouts = [rollout.to_data() | {"process": name} for name in by_process for rollout in by_process[name]]
    if not options.printed({"moves": [move.to_data() for move in moves], "rollouts": rollouts}):
        for move in moves:
            say((f"{move.process}: ", "dim"), views.coloured(move.kind, f"{move.kind.replace('_', ' ')}: "), move.text)
        for rollout in rollouts:
            _show_rollout(rollout)
        if not (moves or rollouts):
            say("No patch is on trial, and no wire has tripped.")
    return moves


def _show_rollout(rollout: Mapping[str, Any]) -> None:
    stage = f"canary {rollout['percent']:g}%" if rollout["percent"] else None
    say((rollout["patch"], "bold"), "  ", views.coloured(rollout["status"], stage))
    for line in rollout["summary"]:
        say(line, indent=2)


@command(app)
def status(options: Options) -> None:
    """Show pauses, blocks, rollouts, interceptors, rollbacks and alerts."""
    options.collect()
    with options.reading() as tx:
        data = process_status(tx)
    if options.printed(data):
        return
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in sorted(data["patches"].items()))
    say((data["process"], "bold"), f"  bundle {data['revision']}; patches: {counts or 'none'}")
    if paused := data["pause"]:
        say(("PAUSED", "bold red"), f" by {paused['by']} at {paused['at']}: {paused['reason'] or 'no reason given'}")
        say(f"Off until it is resumed: {listed(paused['off'], limit=10) or 'nothing'}.", indent=2)
    for found in data["blocks"]:
        where, left = f" where {found['when']}" if found["when"] else "", in_words(found["seconds_left"])
        say(
            ("BLOCKED ", "bold red"), f"{found['tool']}{where} for another {left} ({found['patch']}): {found['reason']}"
        )
    if data["waiting_calls"]:
        say(f"Waiting for a person: {counted(data['waiting_calls'], 'call')}. `anneal approvals` lists them.")
    views.findings([Finding(**finding) for finding in data["findings"]])
    for rollout in data["rollouts"]:
        _show_rollout(rollout)
    _show_interceptors(data["interceptors"])
    for entry in data["rollbacks"][:_ALERTS_SHOWN]:
        what = f": {entry['patch']}, by {entry['by']}: {entry['reason'] or 'no reason given'}"
        say((f"{entry['at'][:19]}Z ", "dim"), views.coloured("rollback"), what)
    alerts = [a for a in data["alerts"] if a["kind"] != "rollback" or (data["webhook"] and not a["delivered_at"])]
    for alert in alerts[:_ALERTS_SHOWN]:
        unsent = " (not delivered)" if data["webhook"] and not alert["delivered_at"] else ""
        say((f"{alert['stored_at'][:19]}Z ", "dim"), views.coloured(alert["kind"]), f"{unsent}: {alert['text']}")


def _show_interceptors(interceptors: list[dict[str, Any]]) -> None:
    rows = [
        (
            row["name"],
            (f"{row['revision']} ({lag})", "yellow") if lag else str(row["revision"]),
            f"{in_words(row['seconds_since_contact'])} ago",
            f"{row['dropped']:,}",
        )
        for row in interceptors
        if not row["closed"]
        for lag in ["too old" if row["too_old"] else "behind" if row["behind"] else None]
    ]
    if rows:
        table(["interceptor", "bundle", "last contact", "dropped events"], rows)
    if closed := [row["dropped"] for row in interceptors if row["closed"]]:
        say(f"{counted(len(closed), 'interceptor')} closed, having dropped {counted(sum(closed), 'event')}.")
    if not interceptors:
        say("No interceptor has reported.")


def _report(options: Options, data: dict[str, Any], text: str, warnings: list[Finding]) -> None:
    if not options.printed(data | {"findings": [finding.to_data() for finding in warnings]}):
        say(text)
        views.findings(warnings)


@command(app)
def pause(
    options: Options, reason: Annotated[str | None, Option(help="Why; it goes into the audit log.")] = None
) -> None:
    """Turn off all patches but the essential ones. This reaches runs in progress too."""
    with _writing(options := options.in_emergency()) as tx:
        changed = emergencies.pause(tx, reason)
    with options.reading() as tx:
        kept = [version.key for version in emergencies.exempt_from_pause(tx)]
        warnings = current_warnings(tx)
    text = f"{'Paused' if changed else 'Already paused'}. Still in force: {', '.join(kept) or 'nothing'}."
    _report(options, {"paused": True, "changed": changed, "in_force": kept}, text, warnings)


@command(app)
def resume(options: Options) -> None:
    """End a pause."""
    with _writing(options) as tx:
        changed = emergencies.resume(tx)
        warnings = current_warnings(tx)
    _report(options, {"paused": False, "changed": changed}, "Resumed." if changed else "It was not paused.", warnings)


@command(app)
def block(
    options: Options,
    tool: str,
    reason: Annotated[str, Option(help="Why. The model is told this, and the audit log keeps it.")],
    duration: Annotated[str, Option("--for", metavar="DURATION", help="Such as 15m, 1h or 2d.")] = "1h",
    when: Annotated[str | None, Option(metavar="CONDITION", help="Block only these calls.")] = None,
) -> None:
    """Refuse a tool for a while, without review. This reaches runs in progress too."""
    seconds = _seconds(duration)
    with _writing(options := options.in_emergency()) as tx:
        version = emergencies.block(tx, tool, reason, seconds, when)
    with options.reading() as tx:
        warnings = [*emergencies.doubts(tx, version), *current_warnings(tx)]
    text = f"Blocked {tool} for {in_words(seconds)}. To lift it sooner: anneal rollback {version.id}"
    _report(options, version.to_data() | {"expires": version.expires}, text, warnings)
