"""A coding agent's trajectory as a repair: the problem, the steps as intents, and the changes that it made."""

import re
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from anneal.features.repairs.diffs import changed_lines, diff_of, hunks
from anneal.features.repairs.failures import failure_in
from anneal.features.repairs.fixes import FileChange
from anneal.features.repairs.repository import is_source
from anneal.model.trajectory import Attempt, Trajectory

MAX_STEPS = 12
_EDITS = re.compile(r"edit|write|create|insert|replace|patch", re.IGNORECASE)
_LOOKS = re.compile(r"read|view|open|grep|glob|find|search|goto|scroll|^(ls|cat|rg|head|tail)$", re.IGNORECASE)
_RUNS = re.compile(r"\b(pytest|python[\d.]*|tox|nox|make|npm|node|cargo|go|mvn|test)\b")


class Repair(NamedTuple):
    problem: str
    steps: list[tuple[str, str]]
    changes: list[FileChange]
    pitfalls: list[str]


def pitfall(changes: list[FileChange], headline: str) -> str:
    return "\n".join([*changed_lines(diff_of(changes))[:12], f"which gave: {headline}"])[:1000]


def repair_in(trajectory: Trajectory) -> Repair:
    """The changes are those of a diff that the run submitted, or else the replacements that it made and kept."""
    asked = next((str(event.what) for event in trajectory.events if event.kind == "user"), "")
    steps, failures, pitfalls = list[tuple[str, str]](), list[str](), list[str]()
    changes, untested, submitted = list[FileChange](), list[FileChange](), list[FileChange]()
    for call in trajectory.calls:
        args = call.args if isinstance(call.args, dict) else {}
        command, result = str(args.get("command") or ""), call.result if isinstance(call.result, str) else ""
        path = str(args.get("file_path") or args.get("path") or "")
        what = (path or command or str(next(iter(args.values()), call.tool))).strip().partition("\n")[0][:80]
        if call.tool == "submit":
            submitted = [change for change in hunks(result) if is_source(change.path)]
        elif intent := _intent(call, command):
            steps.append((intent, what))
        if made := _replacements(path, args) if call.succeeded else []:
            changes, untested = _composed(changes, made), untested + made
        elif steps and steps[-1] == ("run", what):
            if (failure := failure_in(result)).verdicts:
                failures.append(failure.text)
                if untested:
                    pitfalls.append(pitfall(untested, failure.headline))
            untested = []
    return Repair("\n".join([*failures[:1], asked]), _named(steps), submitted or changes, pitfalls)


def _intent(call: Attempt, command: str) -> str | None:
    verb = next(iter(command.split()), "")
    if verb == "view" or _LOOKS.search(call.tool) or _LOOKS.fullmatch(verb):
        return "locate"
    if _EDITS.search(call.tool):
        return None if call.tool == "TodoWrite" else "edit"
    return "run" if _RUNS.search(command) else None


def _named(steps: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A run is `reproduce` until the code is edited, then `verify`. Writing the script counts as reproducing."""
    intents = [intent for intent, _ in steps]
    first = intents.index("run") if "run" in intents else 0
    written = {word for intent, what in steps[:first] if intent == "edit" for word in what.split()}
    is_scripted = bool(written) and not written.isdisjoint(steps[first][1].split()) and "edit" in intents[first:]
    for number, intent in enumerate(intents):
        if intent == "run":
            intents[number] = "verify" if "edit" in intents[:number] else "reproduce"
        elif intent == "edit" and number < first and is_scripted:
            intents[number] = "reproduce"
    runs = groupby(zip(intents, (what for _, what in steps), strict=True), key=lambda step: step[0])
    return [list(run)[-1] for _, run in runs][-MAX_STEPS:]


def _replacements(path: str, args: dict[str, Any]) -> list[FileChange]:
    """A path in a trajectory is one on another machine, so only its end is kept."""
    path = "/".join(part for part in PurePosixPath(path).parts[-2:] if part not in ("/", ".."))
    edits = args["edits"] if isinstance(args.get("edits"), list) else [args]
    texts = [
        (edit.get("old_string", edit.get("old_str")), edit.get("new_string", edit.get("new_str")))
        for edit in edits
        if isinstance(edit, dict) and is_source(path)
    ]
    return [FileChange(path, old, new) for old, new in texts if isinstance(old, str) and isinstance(new, str)]


def _composed(earlier: list[FileChange], later: list[FileChange]) -> list[FileChange]:
    """A replacement within what an earlier one wrote amends that one, so that a first attempt leaves no trace."""
    changes = list(earlier)
    for new in later:
        at = next((n for n, old in enumerate(changes) if old.path == new.path and new.before in old.after), None)
        if at is None:
            changes.append(new)
        else:
            changes[at] = changes[at]._replace(after=changes[at].after.replace(new.before, new.after, 1))
    return [change for change in changes if change.before != change.after]
