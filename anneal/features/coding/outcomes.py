"""How a call has really ended. Claude Code reports a success also for one that is still running."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from anneal.features.coding.functions import proved, runs_a

REPAIR_SECONDS = 20
_NO_POWERSHELL = "PowerShell is not available"


class CallOutcome(NamedTuple):
    kind: str
    """`call` for a success, `failed`, or `started` for what goes on in the background."""
    output: str
    exit: int = 0
    """Not 0 where the client takes another status for a success, as it does `grep`'s 1."""

    @property
    def message(self) -> str:
        """The output less the client's heading, by which all failures would look alike."""
        return re.sub(r"\AExit code \d+\s*\n(?=\S)", "", self.output)


def outcome_of(event: dict[str, Any]) -> CallOutcome:
    given = event.get("tool_response")
    response = given if isinstance(given, dict) else {}
    streams = response.get("stdout"), response.get("stderr"), event.get("error"), isinstance(given, str) and given
    output = "\n".join(str(stream) for stream in streams if stream)
    if event["hook_event_name"] != "PostToolUse" or response.get("interrupted") or output.startswith(_NO_POWERSHELL):
        return CallOutcome("failed", output)
    in_background = response.get("backgroundTaskId") or event["tool_input"].get("run_in_background")
    if in_background or event["tool_name"] == "Monitor":
        return CallOutcome("started", output)
    return CallOutcome("call", output, 1 if response.get("returnCodeInterpretation") else 0)


def succeeded_in_background(notification: str, steps: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The `started` steps that a notification says have ended with status 0."""
    started = {step["id"]: step for step in steps if step["kind"] == "started" and step.get("id")}
    for part in notification.split("</task-notification>"):
        id = re.search("<tool-use-id>(.*?)</tool-use-id>", part)
        if id and id[1] in started and re.search(r"completed \(exit code 0\)</summary>\s*$", part):
            yield started[id[1]]


def as_test_run(command: object, outcome: CallOutcome) -> dict[str, Any] | None:
    """What the repairs are shown of a finished run of tests. Where a pipe hides its status, its summary tells."""
    if outcome.kind == "started" or not isinstance(command, str) or runs_a(command, "test runner") is not True:
        return None
    passed = outcome.kind == "call" and not outcome.exit
    if not any(runs_a(each, "test runner") is True for each in proved(command)):
        passed = bool(re.search(r"\d passed", outcome.output)) and not re.search(r"\d (failed|error)", outcome.output)
    return {"command": command, "output": outcome.output, "passed": passed}


def repair_advice(workspace: Path, seen: dict[str, Any]) -> str | None:
    """Ask `anneal repair observe` for advice. If that fails the agent goes on without it."""
    if not (find_spec("libcst") and find_spec("numpy")):
        return None
    if seen["passed"] and not any(workspace.glob("repairs/open/*.json")):
        return None  # no failure waits for its fix, and the command takes a second to start
    command = [sys.executable, "-P", "-m", "anneal", "repair", "observe", "--workspace", str(workspace)]
    try:
        done = subprocess.run(command, input=json.dumps(seen).encode(), capture_output=True, timeout=REPAIR_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").strip()
