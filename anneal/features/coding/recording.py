"""A session as a recorded run, so that `why`, `insights`, shadow and `tidy` see coding agents like any other.

Each hook adds what it has decided to the session's log. The record is put together from that log, and spooled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from anneal.features.coding.sessions import SessionLog, name_for
from anneal.model.effects import STOPS
from anneal.runtime.recording.run_log import LONGEST_ID, RunLog
from anneal.runtime.recording.spool import Spool
from anneal.runtime.run import Run
from anneal.runtime.snapshot import as_json

Step = dict[str, Any]
STEPS_IN_A_RUN = 500  # a longer session goes on in another run, so that no hook has more than this to write
MAX_FACT = 4000  # characters; a larger fact of the project is left out, and is unknown in replay
_FILE_TEXTS = ("added", "edits")


def record(log: SessionLog, run: Run, spool: Path, *, is_due: bool) -> bool:
    """Add this hook's decisions, and spool the run if a patch has matched or `is_due`. False if it could not be."""
    live = run._run_log
    if not live.book.bundle.settings.get("record_sessions", True):
        return True
    told = (_as_told(entry, live) if entry[0] == "decision" else entry for entry in live.entries)
    entries = [_kept(live.plain(entry)) for entry in told if entry[0] in ("context", "decision")]
    if entries or live.arms:
        log.note("decided", spool=str(spool), entries=entries, arms=live.arms, errors=live.errors)
    if not (is_due or live.arms or any(entry[0] == "decision" and entry[4]["patches"] for entry in entries)):
        return True
    steps, writer = log.steps, Spool(spool)
    done = max((at for at, step in enumerate(steps) if step["kind"] == "recorded" and _is_for(step, spool)), default=0)
    for start in range(done - done % STEPS_IN_A_RUN, len(steps), STEPS_IN_A_RUN):
        run_log = _run_of(log, steps[start : start + STEPS_IN_A_RUN], live, spool)
        run_log.id += f"-{start // STEPS_IN_A_RUN + 1}" if start else ""
        if run_log.entries:
            event = run_log.event()
            event["episode"] |= {"masked": True} if log.secrets else {}  # each step was masked when it was logged
            writer.write_latest(event)
    if not writer.dropped:
        log.note("recorded", spool=str(spool))
    return not writer.dropped


def _as_told(entry: tuple[Any, ...], live: RunLog) -> tuple[Any, ...]:
    """A decision as the agent met it."""
    _, moment, tool, judged, decision = entry
    rules = {rule.id: rule for rule in live.book.rules_on(live.unit)}
    if moment == "finish" and decision.kind in STOPS:  # the agent is told of every failure, not only of the first
        failed = [id for id in decision.patches if id in rules and rules[id].effect == decision.kind]
        decision = replace(decision, by=list(dict.fromkeys([*decision.by, *failed])))
    return "decision", moment, tool, judged, decision


def _kept(entry: tuple[Any, ...]) -> tuple[Any, ...]:
    match entry:
        case "context", {"project": dict(facts)}, unset:
            return "context", {"project": _small({k: v for k, v in facts.items() if k not in _FILE_TEXTS})}, unset
        case "decision", moment, tool, judged, verdict:
            # Claude Code asks the user itself, so no approval waits in the workspace.
            verdict = {key: value for key, value in verdict.items() if key != "approval"}
            judged = _small(judged) if isinstance(judged, dict) else judged if isinstance(judged, str) else None
            return "decision", moment, tool, judged, verdict
    return entry


def _small(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if len(as_json(value)) <= MAX_FACT}


def _is_for(step: Step, spool: Path) -> bool:
    return bool(step["spool"] == str(spool))


def _run_of(log: SessionLog, steps: Sequence[Step], live: RunLog, spool: Path) -> RunLog:
    began = steps[0]["time"]
    run_log = RunLog(live.book, live.id[: LONGEST_ID - 10], live.unit, {}, uid=name_for(f"{live.id} {began}"))
    run_log.started, run_log.entries = began, list(_entries(log, steps, spool))
    run_log.judged = sum(step["kind"] in ("judged", "reply", "return", "finish") for step in steps)
    for step in steps:
        if step["kind"] == "decided" and _is_for(step, spool):
            run_log.arms |= step["arms"]
            run_log.errors += step["errors"]
        elif step["kind"] == "end" or (step["kind"] == "finish" and not step.get("agent")):
            run_log.finished += 1
    return run_log


def _entries(log: SessionLog, steps: Sequence[Step], spool: Path) -> Iterator[tuple[Any, ...]]:
    secrets = log.secrets  # what was said may have turned out to be one only later
    context = None
    for step in steps:
        match step:
            case {"kind": "prompt" | "reply" as kind, "text": str(text)} if not step.get("notice"):
                yield "user" if kind == "prompt" else "agent", log.masker.hiding(text, secrets) if log.masker else text
            case {"kind": "call" | "failed" as kind, "tool": tool, "args": args}:
                yield "result", tool, args, step.get("output", ""), kind == "failed", None
            case {"kind": "decided", "entries": entries} if _is_for(step, spool):
                for entry in map(tuple, entries):
                    if entry != context:
                        yield entry
                    context = entry if entry[0] == "context" else context
