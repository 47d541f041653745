"""Claude Code's hooks: one event in, one answer out.

This file is not among the adapters because their package loads asyncio, which would add to the time of every hook.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from anneal.conditions import tree as c
from anneal.errors import InputError
from anneal.features.coding import finishing, folders, hook_settings, outcomes, recording, sessions, transcripts
from anneal.features.coding.calls import EDITORS, JudgedCall, judged_calls
from anneal.features.coding.functions import FAMILIES, proved
from anneal.features.coding.git_queries import commit_of
from anneal.features.coding.paths import CallPlace
from anneal.features.coding.permissions import permission_for
from anneal.features.coding.released import StartedRuns, reminder_of, started_runs
from anneal.features.coding.rule_files.told import ToldFiles
from anneal.features.coding.shell import HOLE, commands
from anneal.features.coding.verification import in_force, uses_function
from anneal.features.coding.work import UncheckedWork
from anneal.model.effects import EffectKind
from anneal.runtime.recording.masker import DEFAULT_FIELDS, Masker
from anneal.runtime.run import Run

Answer = dict[str, Any]
MAX_REMINDER = 4000  # characters of rules with each prompt
MAX_KEPT = 4000  # characters of an argument; a longer one is a file's content
MAX_OUTPUT = 1000
_OLD_SETTINGS = "Run `anneal hook install` again: sub-agents and cleared sessions need hooks that this project lacks."


@dataclass
class Hook:
    event: dict[str, Any]
    root: Path
    """Where the session was started: the project, a folder in it, or a worktree of it."""
    workspace: Path
    process: str | None = None
    _problems: list[str] = field(default_factory=list, init=False)

    def answer(self) -> Answer:
        """Raises only for an event that is none. Whatever else goes wrong stops nothing, and the user is told."""
        name = str(self.event.get("hook_event_name"))
        needs = {"tool_name": str, "tool_input": dict} if name.startswith(("PreToolUse", "PostToolUse")) else {}
        for key, kind in ({"prompt": str} if name == "UserPromptSubmit" else needs).items():
            if not isinstance(self.event.get(key), kind):
                raise InputError(f"the event has no usable {key}", hint="this command is for Claude Code to call")
        try:
            answer = self._answer(name)
        except Exception as error:
            answer = {}
            self._problems.append(f"The {name} hook failed, so its rules were not checked: {error!r:.300}")
        try:
            self._record(is_due=name in ("Stop", "SessionEnd"))
        except Exception as error:
            self._problems.append(f"This session cannot be recorded: {error!r:.300}")
        return self._with_problems(answer, name)

    def _record(self, *, is_due: bool) -> None:
        for run, spool in zip(self._started.runs, self._started.spools, strict=True):
            if spool and not self._log.failure and not recording.record(self._log, run, spool, is_due=is_due):
                self._problems.append(f"This session cannot be recorded: {spool} is full, or cannot be written.")

    def _answer(self, name: str) -> Answer:
        match name:
            case "UserPromptSubmit" if self.event["prompt"].lstrip().startswith(transcripts.NOTIFICATION):
                self._notified(self.event["prompt"])
            case "UserPromptSubmit":
                self._begin_turn(self.event["prompt"])
                return self._prompt()
            case "PreToolUse":
                return self._before_tool()
            case "PostToolUse" | "PostToolUseFailure":
                return self._after_tool()
            case "Stop" | "SubagentStop":
                return self._stop()
            case "SessionEnd":
                self._end()
        return {}

    def _with_problems(self, answer: Answer, name: str) -> Answer:
        """Each is told once a turn. Where that cannot be kept track of, it is told at a prompt and a finish."""
        new = self._log.untold(self._problems, catching_up=name in ("UserPromptSubmit", "Stop"))
        if failure := self._log.failure:
            lost = f"The session's log cannot be kept, so rules on what has run may be wrong: {failure}"
            new = [] if "Tool" in name else [*new, lost]
        lines = [*filter(None, [answer.get("systemMessage")]), *(f"ANNEAL: {problem}" for problem in new)]
        return answer | {"systemMessage": "\n".join(lines)} if lines else answer

    def _begin_turn(self, prompt: str) -> None:
        """Work that no finish has checked, after an interrupt or in an earlier session, is carried into the turn."""
        carried = self._to_carry()
        with suppress(OSError):
            for left in sessions.take_over(self._log.workspace, self._here):
                for root, work in left.items():
                    carried.setdefault(root, work | {"paths": []})["paths"] += work["paths"]
            sessions.drop_old(self._log.workspace)
        is_first = not any(step["kind"] == "prompt" for step in self._log.steps)
        self._log.note("prompt", text=prompt, root=str(self._here), base=commit_of(self._here), carried=carried)
        if is_first and hook_settings.lacks_events(self._project / folders.SETTINGS):
            self._problems.append(_OLD_SETTINGS)

    def _to_carry(self) -> dict[str, Any]:
        if not (unchecked := [work for work in self._work.open.values() if work.since and work.root.is_dir()]):
            return {}
        if idle_since := transcripts.last_active(self.event.get("transcript_path")):
            idle_since = max(idle_since, self._log.steps[-1]["time"])
        return {str(work.root): left for work in unchecked if (left := work.to_carry(idle_since))["paths"]}

    def _end(self) -> None:
        if left := self._to_carry():
            sessions.leave(self._log.workspace, self._here, left)
        if self._log.steps:
            self._log.note("end")

    def _notified(self, text: str) -> None:
        self._log.note("prompt", text=text[:MAX_KEPT], root=str(self._here), notice=True)
        for step in list(outcomes.succeeded_in_background(text, self._log.steps)):
            call = {key: step.get(key) for key in ("id", "tool", "args", "root", "proved")}
            self._log.note("call", **call, began=step["time"])

    def _prompt(self) -> Answer:
        from anneal.features.coding.chat.detector import lasting  # compiling its patterns would slow every cold hook

        corrections = lasting(self.event["prompt"])
        rules = [rule for run in self._runs for rule in in_force(run)]
        for correction in corrections:
            sessions.overhear(self._log.workspace, self._log.session, self._log.masked({"text": correction})["text"])
        folders_with_rules = dict.fromkeys([self.workspace, sessions.personal_workspace()])
        told = [ToldFiles(workspace, self._project) for workspace in folders_with_rules]
        self._problems += filter(None, (files.notice() for files in told))
        # Hints come first, since this reminder is their only effect, and last what the client has read itself.
        loaded = {id for files in told for id in files.loaded}
        rules.sort(key=lambda rule: (rule.id in loaded, rule.effect != EffectKind.HINT))
        lines, room = [], MAX_REMINDER
        for text in dict.fromkeys(reminder_of(rule) for rule in rules if rule.text):
            if (room := room - len(text)) >= 0:
                lines.append(f"- {text}")
        answer = self._hook_output(
            additionalContext="\n".join(["The user's standing rules:", *lines]) if lines else None
        )
        if corrections:
            answer["systemMessage"] = f'ANNEAL heard a rule: "{corrections[0]}" Run `anneal tell` to review it.'
        return answer

    def _before_tool(self) -> Answer:
        permission = permission_for(self._calls, self._runs, lambda: self._work.at(self._checkout).project())
        self._problems += permission.problems
        reason = " ".join(dict.fromkeys(permission.reasons))
        judgment = {"decision": permission.decision, "reason": reason, "by": permission.by}
        self._log.note("judged", **self._call_step, **judgment, patches=permission.patches)
        return self._hook_output(
            permissionDecision=permission.decision,
            permissionDecisionReason=reason,
            updatedInput=permission.updated,
            additionalContext="\n".join(dict.fromkeys(permission.hints)),
        )

    def _after_tool(self) -> Answer:
        outcome, call = outcomes.outcome_of(self.event), self._calls[-1]
        edits = call.args.get("file_path") or call.args.get("notebook_path") if call.tool in EDITORS else None
        self._log.note(
            outcome.kind,
            **self._call_step,
            output=self._log.masked_end(outcome.message, MAX_OUTPUT),
            proved=None if outcome.kind == "failed" else self._proved(call),
            exit=outcome.exit,
            edits=edits,
        )
        was_cut_short = self.event.get("is_interrupt") or (outcome.kind == "failed" and "error" not in self.event)
        if call.tool != "Bash" or was_cut_short or not (run := outcomes.as_test_run(call.args.get("command"), outcome)):
            return {}
        seen = {"project": str(self._checkout), "session": self._log.session, **run}
        return self._hook_output(additionalContext=outcomes.repair_advice(self.workspace, seen))

    def _proved(self, call: JudgedCall) -> str | None:
        """What the line's success proves. The log's copy of the line may be masked past reading, or be left out."""
        if call.tool != "Bash" or not isinstance(line := call.args.get("command"), str):
            return None
        kept = " && ".join(each for each in proved(line) if len(each) <= MAX_KEPT)
        return str(self._log.masked({"line": line, "kept": kept})["kept"])

    def _stop(self) -> Answer:
        projects = [work.project() for work in finishing.due(self.event, self._work, self._here)]
        if self.event["hook_event_name"] == "SubagentStop" and not projects:
            return {}
        for project in projects:
            project.prefetch()
        settings = self._runs[0]._book.bundle.settings if self._runs else {}
        returns = settings.get("returns", finishing.RETURNS)
        check = finishing.FinishCheck(self.event, self._log, self._runs, self._problems, returns)
        return check.answer(projects, self._here)

    @cached_property
    def _project(self) -> Path:
        return folders.project_folder(self.root)

    @cached_property
    def _cwd(self) -> Path:
        return self.root / str(self.event.get("cwd") or "")

    @cached_property
    def _here(self) -> Path:
        """The checkout that the agent is in."""
        return self._checkout_of(self._cwd) or self._checkout_of(self.root) or self._project

    @cached_property
    def _checkout(self) -> Path:
        """The checkout that the call acts on."""
        args = self.event["tool_input"]
        path = args.get("file_path") or args.get("notebook_path") if self.event["tool_name"] in EDITORS else None
        return (self._checkout_of(path) if isinstance(path, str) else None) or [self._here, *self._runs_in][-1]

    @cached_property
    def _runs_in(self) -> list[Path]:
        """The checkouts that a shell line's commands run in, wherever its `cd`s lead. Other folders are left out."""
        call = self._calls[-1]
        if call.tool != "Bash" or not isinstance(line := call.args.get("command"), str):
            return []
        places = [each.folder for each in commands(line) or () if each.words[:1] not in (("cd",), ("pushd",))]
        full = CallPlace.of(call.args).full
        found = [self._here if HOLE in place else self._checkout_of(full(place)) for place in dict.fromkeys(places)]
        return list(filter(None, found))

    def _checkout_of(self, path: str | Path) -> Path | None:
        with suppress(ValueError):  # not a name that a file can have
            return folders.checkout_of(self._project, self._cwd / path)
        return None

    @cached_property
    def _calls(self) -> list[JudgedCall]:
        tool, sent = self.event["tool_name"], self.event["tool_input"]
        return judged_calls(tool, sent, self._cwd, self._project, self._needs_stages)

    def _needs_stages(self) -> bool:
        return self.event["hook_event_name"] == "PreToolUse" and any(uses_function(run, "stages") for run in self._runs)

    @property
    def _call_step(self) -> dict[str, Any]:
        call = self._calls[-1]
        kept = {name: value for name, value in call.args.items() if len(str(value)) <= MAX_KEPT}
        step = {"id": self.event.get("tool_use_id"), "tool": call.tool, "args": kept, "root": str(self._checkout)}
        if call.tool == "Bash":
            changes = CallPlace.of(call.args).changes if folders.has_worktrees(self._project) else None
            written = filter(None, (self._checkout_of(self._here / path) for path in changes or ()))
            step["roots"] = sorted(map(str, {self._checkout, *self._runs_in, *written}))
            step["runs_in"] = sorted(set(map(str, self._runs_in)))
        return step

    @cached_property
    def _log(self) -> sessions.SessionLog:
        """Where the project's workspace is gone, the personal rules still need one."""
        personal = sessions.personal_workspace()
        folder = personal if not self.workspace.is_dir() and personal.is_dir() else self.workspace
        mask = next(filter(None, (run._book.bundle.settings.get("mask") for run in self._started.runs)), None)
        masker = Masker(**mask) if mask else Masker(os.urandom(16).hex(), DEFAULT_FIELDS)
        return sessions.SessionLog(folder, self._session, self.event.get("agent_id"), masker)

    @property
    def _session(self) -> str:
        return str(self.event.get("session_id") or "session")

    @cached_property
    def _started(self) -> StartedRuns:
        return started_runs(self.workspace, self.process, self._session)

    @cached_property
    def _work(self) -> UncheckedWork:
        return UncheckedWork(self._log.steps, self._project, lambda token: self._plain_words.get(token, "masked"))

    @cached_property
    def _plain_words(self) -> dict[str, str]:
        """The words that rules look for, by token: after `api_key="test"` in a file, `make test` is logged masked."""
        parts = (part for run in self._runs for rule in run._book.rules for part in c.walk(rule.when))
        texts = [str(part.value) for part in parts if isinstance(part, c.Const)]
        texts += [pattern for patterns in FAMILIES.values() for pattern in patterns]
        words = {word for shape in (r"\S+", r"[\w-]+", r"\w+") for word in re.findall(shape, " ".join(texts))}
        return {self._log.masker.token(word): word for word in words} if self._log.masker else {}

    @cached_property
    def _runs(self) -> list[Run]:
        started, _, problems = self._started
        self._problems += problems
        for run in started:
            for step in self._log.steps if run._book.reads_history else ():
                if step["kind"] == "call":
                    run.after_tool(step["tool"], step["args"])
        return started

    def _hook_output(self, **fields: Any) -> Answer:
        given = {name: value for name, value in fields.items() if value}
        return {"hookSpecificOutput": {"hookEventName": self.event["hook_event_name"], **given}} if given else {}
