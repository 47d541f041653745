"""Claude Code's hooks: one event in, one answer out.

An answer never says "allow", which would skip the user's own permission prompts. This file is not among the
adapters because their package loads asyncio, which would add a fifth to the time of every hook.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, assert_never

from anneal.errors import InputError
from anneal.features.coding import sessions
from anneal.features.coding.functions import TEST_COMMANDS, runs
from anneal.features.coding.project import Project, commit_of
from anneal.features.coding.verification import bundles_for, in_force, needing_project, verify
from anneal.model.bundle import Bundle
from anneal.model.effects import STOPS, DecisionKind, EffectKind
from anneal.model.english import sentence
from anneal.model.rule import WHY
from anneal.model.trajectory import text_of
from anneal.runtime.interceptor import Interceptor
from anneal.runtime.run import Run

Answer = dict[str, Any]
RETURNS = 3
REPAIR_SECONDS = 20
MAX_REMINDER = 4000  # characters of rules with each prompt
MAX_KEPT = 4000  # characters of an argument; a longer one is a file's content
_TRANSCRIPT_TAIL = 2**18
_PATHS = ("file_path", "notebook_path")


@dataclass
class Hook:
    event: dict[str, Any]
    root: Path
    workspace: Path
    process: str | None = None

    def answer(self, corrections_in: Callable[[str], Sequence[str]]) -> Answer:
        match self.event.get("hook_event_name"):
            case "UserPromptSubmit":
                return self._prompt(corrections_in(self._field("prompt", str)))
            case "PreToolUse":
                return self._before_tool(self._field("tool_name", str), self._field("tool_input", dict))
            case "PostToolUse" | "PostToolUseFailure" as name:
                return self._after_tool(self._field("tool_input", dict), succeeded=name == "PostToolUse")
            case "Stop":
                return self._stop()
        return {}

    def _prompt(self, corrections: Sequence[str]) -> Answer:
        rules = [rule for run in self._runs for rule in in_force(run)]
        sessions.drop_old(self.workspace)
        sessions.note(self.workspace, self._session, "prompt", base=commit_of(self.root))
        for correction in corrections:
            sessions.overhear(self.workspace, self._session, correction)
        # Hints come first, since this reminder is their only effect.
        rules.sort(key=lambda rule: rule.effect != EffectKind.HINT)
        lines, room = [], MAX_REMINDER
        for text in dict.fromkeys(sentence(rule) if WHY in rule.text else rule.text for rule in rules if rule.text):
            if (room := room - len(text)) >= 0:
                lines.append(f"- {text}")
        answer = self._hook_output(
            additionalContext="\n".join(["The user's standing rules:", *lines]) if lines else None
        )
        if corrections:
            answer["systemMessage"] = f'ANNEAL heard a rule: "{corrections[0]}" Run `anneal tell` to review it.'
        return answer

    def _before_tool(self, tool: str, sent: dict[str, Any]) -> Answer:
        args = shown = self._relative(sent)
        hints, questions = list[str](), list[str]()
        for run in self._runs:
            if rules := needing_project(run, tool, args):
                run.update_context(self._project.context(rules))
            decision = run.before_tool(tool, args)
            reason = f"{decision.reason or 'A patch changed this call.'} [{', '.join(decision.by)}]"
            match decision.kind:
                case DecisionKind.BLOCK | DecisionKind.SKIP | DecisionKind.REQUIRE:
                    return self._hook_output(permissionDecision="deny", permissionDecisionReason=reason)
                case DecisionKind.REWRITE if decision.tool != tool:
                    reason = f"Call {decision.tool} with {json.dumps(decision.args, ensure_ascii=False)} instead."
                    return self._hook_output(permissionDecision="deny", permissionDecisionReason=reason)
                case DecisionKind.ESCALATE if decision.tool != tool:  # consent cannot run another tool
                    return self._hook_output(permissionDecision="deny", permissionDecisionReason=reason)
                case DecisionKind.REWRITE | DecisionKind.ESCALATE:
                    questions.append(reason)
                case DecisionKind.ALLOW:
                    pass
                case _:
                    assert_never(decision.kind)
            args, hints = decision.args or args, hints + decision.hints
        updated = {name: sent[name] if (name, value) in shown.items() else value for name, value in args.items()}
        return self._hook_output(
            permissionDecision="ask" if questions else None,
            permissionDecisionReason=" ".join(questions),
            updatedInput=updated if args != shown else None,
            additionalContext="\n".join(hints),
        )

    def _after_tool(self, args: dict[str, Any], *, succeeded: bool) -> Answer:
        tool, response = self._field("tool_name", str), self.event.get("tool_response")
        response = response if isinstance(response, dict) else {}
        if self.event.get("is_interrupt") or response.get("interrupted") or args.get("run_in_background"):
            return {}
        if succeeded:
            kept = {name: value for name, value in self._relative(args).items() if len(str(value)) <= MAX_KEPT}
            sessions.note(self.workspace, self._session, "call", tool=tool, args=kept)
        command = args.get("command")
        if tool != "Bash" or not any(runs(command, way) is True for way in TEST_COMMANDS):
            return {}
        streams = response.get("stdout"), response.get("stderr"), self.event.get("error")
        output = "\n".join(str(stream) for stream in streams if stream)
        seen = {"project": str(self.root), "session": self._session, "command": command, "output": output}
        return self._hook_output(additionalContext=_repair_advice(self.workspace, seen | {"passed": succeeded}))

    def _stop(self) -> Answer:
        start = max((at for at, step in enumerate(self._steps) if step["kind"] == "prompt"), default=None)
        turn = self._steps[start:]
        project = self._project
        project.prefetch()
        reply = self.event.get("last_assistant_message") or _last_reply(self.event.get("transcript_path"))
        failures: list[str] = []
        for run in self._runs:
            failures += map(str, verify(run, project, reply).failures)
            if reply and (decision := run.before_reply(reply)).kind in STOPS:
                failures.append(f"Correct your reply. {decision.reason} [{', '.join(decision.by)}]")
        if not failures:
            return {}
        report, limit = "\n".join(failures), self._bundles[0].settings.get("returns", RETURNS)
        if start is None and self.event.get("stop_hook_active") is False:
            turn = []  # with no prompt on record, this is the only sign that a new turn has begun
        if sum(step["kind"] == "return" for step in turn) >= limit:
            return {"systemMessage": f"ANNEAL sent the agent back {limit} times, and these still fail:\n{report}"}
        sessions.note(self.workspace, self._session, "return")
        return {"decision": "block", "reason": f"Put these right before you finish:\n{report}"}

    @property
    def _session(self) -> str:
        return str(self.event.get("session_id", ""))

    @cached_property
    def _steps(self) -> list[dict[str, Any]]:
        return sessions.steps(self.workspace, self._session)

    @cached_property
    def _project(self) -> Project:
        start = max((at for at, step in enumerate(self._steps) if step["kind"] == "prompt"), default=None)
        turn = self._steps[start:]
        began = {} if start is None else turn[0]
        commands = [(s["time"], s["args"].get("command", "")) for s in turn if s.get("tool") == "Bash"]
        return Project(self.root, began.get("base"), began.get("time", 0), commands)

    @cached_property
    def _bundles(self) -> list[Bundle]:
        return bundles_for(self.workspace, self.process)

    @cached_property
    def _runs(self) -> list[Run]:
        started = [Interceptor(bundle).start(self._session) for bundle in self._bundles]
        for run in started:
            for step in self._steps:
                if step["kind"] == "call":
                    run.after_tool(step["tool"], step["args"])
        return started

    def _relative(self, args: dict[str, Any]) -> dict[str, Any]:
        """Paths as rules name them: from the project's root, and with links followed."""
        args, root = dict(args), os.path.realpath(self.root)
        for name in _PATHS:
            if isinstance(path := args.get(name), str) and "\0" not in path:
                args[name] = os.path.realpath(Path(self.event.get("cwd") or root, path)).removeprefix(f"{root}/")
        return args

    def _field(self, name: str, kind: type) -> Any:
        if not isinstance(value := self.event.get(name), kind):
            raise InputError(f"the event has no usable {name}", hint="this command is for Claude Code to call")
        return value

    def _hook_output(self, **fields: Any) -> Answer:
        given = {name: value for name, value in fields.items() if value}
        return {"hookSpecificOutput": {"hookEventName": self.event["hook_event_name"], **given}} if given else {}


def _last_reply(transcript: object) -> str | None:
    """Read the last reply from the transcript, for versions of Claude Code whose event lacks it."""
    with suppress(OSError, ValueError), Path(str(transcript)).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TRANSCRIPT_TAIL))
        for line in reversed(file.read().splitlines()):
            with suppress(ValueError, LookupError, TypeError):
                if (record := json.loads(line))["type"] == "assistant" and not record.get("isSidechain"):
                    return text_of(record["message"]["content"])
    return None


def _repair_advice(workspace: Path, seen: dict[str, Any]) -> str | None:
    """Ask `anneal repair observe` for advice. If that fails the agent goes on without it."""
    command = [sys.executable, "-P", "-m", "anneal", "repair", "observe", "--workspace", str(workspace)]
    try:
        done = subprocess.run(command, input=json.dumps(seen).encode(), capture_output=True, timeout=REPAIR_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace").strip()
