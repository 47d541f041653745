"""The answer when an agent wants to finish: check its work and its words, and send it back or let it go."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anneal.features.coding import transcripts
from anneal.features.coding.project import Project
from anneal.features.coding.sessions import SessionLog
from anneal.features.coding.verification import BrokenRule, not_checked, verify
from anneal.features.coding.work import OpenWork, UncheckedWork
from anneal.model.effects import STOPS
from anneal.runtime.run import Run

RETURNS = 3
CLIENT_RETURNS = 8
"""After so many, Claude Code ends the turn whatever a hook says, unless the variable below raises the limit."""
_CLIENT_SETTING = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"


def due(event: dict[str, Any], work: UncheckedWork, here: Path) -> list[OpenWork]:
    """The checkouts that this finish answers for. A sub-agent answers for a worktree that it has to itself."""
    if event["hook_event_name"] == "SubagentStop":
        return [each for each in work.open.values() if each.agents == {event.get("agent_id")} and each.root.is_dir()]
    work.at(here).agents.add(None)
    tasks = event.get("background_tasks") or ()
    busy = {task.get("id") for task in tasks if isinstance(task, dict) and task.get("status") == "running"}
    return [each for each in work.open.values() if not (each.agents and each.agents <= busy) and each.root.is_dir()]


@dataclass
class FinishCheck:
    event: dict[str, Any]
    log: SessionLog
    runs: Sequence[Run]
    problems: list[str]
    """What could not be checked, for the user. More is added here."""
    returns: int = RETURNS

    def answer(self, projects: Sequence[Project], here: Path) -> dict[str, Any]:
        began, is_main, unchecked = time.time(), self.event["hook_event_name"] == "Stop", list[str]()
        may_pass_later = bool(self.problems)
        said = self._said() if is_main else []
        failures: list[BrokenRule] = []
        lines: list[str] = []
        for project in projects:
            is_own = is_main and project.root == here
            if not (is_own or project.has_work()):
                continue
            verdicts = [verify(run, project, said[-1] if said else None) for run in self.runs]
            found = [failure for verdict in verdicts for failure in verdict.failures]
            lines += [f"In {project.root}:"] * bool(found and (project.root != here or len(lines) > 0))
            lines += [*map(str, found), *{verdict.advice for verdict in verdicts if verdict.advice}]
            failures += found
            unchecked += [id for verdict in verdicts for id in verdict.unchecked]
            self.problems += [problem for verdict in verdicts for problem in verdict.problems]
            if not project.hindrances and (lacking := [id for verdict in verdicts for id in verdict.unchecked]):
                self.problems.append(not_checked(lacking, "a fact that the condition reads is missing."))
            may_pass_later |= project.was_hindered
        for failure in {str(failure): failure for failure in self._misspoken(said)}.values():
            failures.append(failure)
            lines.append(str(failure))

        report, ids, limit = "\n".join(lines), [failure.patch for failure in failures], self._limit
        if failures and self._returned < limit:
            self.log.note("return", failures=ids, reason=report)
            return {"decision": "block", "reason": f"Put these right before you finish:\n{report}"}
        # What a sub-agent has failed to put right falls to the main agent.
        is_settled = is_main if failures else not may_pass_later
        checked = [str(project.root) for project in projects] if is_settled else []
        self.log.note("finish", failures=ids, unchecked=unchecked, checked=checked, began=began)
        if failures and is_main:
            return {"systemMessage": f"ANNEAL sent the agent back {limit} times, and these still fail:\n{report}"}
        return {}

    def _said(self) -> list[str]:
        """The last message, and the earlier ones that no finish has judged: they cannot be unsaid, so count once."""
        own = [step for step in self.log.steps if not step.get("agent")]
        marks = [step["time"] for step in own if step["kind"] in ("finish", "end")][-1:]
        marks = marks or [step["time"] for step in own if step["kind"] == "prompt"][:1]
        messages = transcripts.replies(self.event.get("transcript_path"), marks[0] if marks else None)
        last = str(self.event.get("last_assistant_message") or "").strip() or (messages[-1] if messages else "")
        judged = {step["text"] for step in self.log.turn if step["kind"] == "reply"}
        # The last message may have been written as several records.
        earlier = [text for text in messages if self.log.masked({"text": text})["text"] not in judged]
        while earlier and earlier[-1] in last:
            earlier.pop()
        said = [*earlier, last] if last else earlier
        for text in said:
            self.log.note("reply", text=text)
        return said

    def _misspoken(self, said: Sequence[str]) -> Iterator[BrokenRule]:
        for number, text in enumerate(said, 1):
            lead = "Correct your reply." if number == len(said) else "Correct what you said earlier in this turn."
            for run in self.runs:
                if (decision := run.before_reply(text)).kind in STOPS:
                    yield BrokenRule(", ".join(decision.by), f"{lead} {decision.reason}", [])

    @property
    def _limit(self) -> int:
        raised = os.environ.get(_CLIENT_SETTING, "")
        return min(self.returns, (int(raised) if raised.isdecimal() else 0) or CLIENT_RETURNS)

    @property
    def _returned(self) -> int:
        """How often this agent has been sent back since its last finish."""
        kinds = [step["kind"] for step in self.log.turn if step.get("agent") == self.log.agent]
        if self.event.get("stop_hook_active") is False and not any(s["kind"] == "prompt" for s in self.log.turn):
            return 0  # with no prompt on record, this is the only sign that a new turn has begun
        return kinds[::-1][: [*kinds[::-1], "finish"].index("finish")].count("return")
