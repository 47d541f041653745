"""A person's answer to an escalated call.

An approval's id is worked out from the run's id, the patch, the call, and how often that very call has been made. So
any process that goes on with the conversation arrives at the same id, and once the call is made the id is a new one.
"""

import json
import logging
import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from anneal.conditions.values import holds_unknown, read_args, same
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.effects import REWRITES, STOPS, DecisionKind
from anneal.runtime.recording.run_log import RunLog

if TYPE_CHECKING:
    from anneal.runtime.shared_state import SharedState

APPROVAL_ID = r"ap-[0-9a-f]{24}"
MOST_RECALLED = 3  # each may cost a request to the server
LASTS_SECONDS = 86_400  # unless the bundle's `approval_seconds` says otherwise

log = logging.getLogger("anneal")


class Answer(NamedTuple):
    approved: bool
    by: str
    reason: str | None
    expires: float
    """Seconds since 1970."""


class Wait(NamedTuple):
    """An escalation at which a governed agent has stopped."""

    reason: str
    tool: str | None
    args: Any
    approval: str | None
    patches: list[str]
    sent: Sequence[Any] | None = None
    """The tool and arguments that the model gave, where a rewrite of them or a look-up for them was escalated."""

    @property
    def call(self) -> tuple[str | None, Any]:
        """The call to make again once it is approved. Given the escalated one, a patch would rewrite it twice."""
        return (self.sent[0], self.sent[1]) if self.sent else (self.tool, self.args)


class AskedCall(NamedTuple):
    """A call that has been put to a person."""

    approval: str
    tool: str | None
    args: Any


class Inbox(Protocol):
    """Where people answer outside the agent's process. Either method may raise, and the call then goes on waiting."""

    def answer(self, approval: str) -> Answer | None:
        """None if nobody has answered, or if the approval has been used."""

    def use(self, approval: str) -> bool:
        """Use up an approval. Of all the processes that try, one gets True."""


def _digest(value: Any, length: int) -> str:
    whole = json.loads(json.dumps(value), parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return sha256(json.dumps(whole, sort_keys=True).encode()).hexdigest()[:length]


class Approvals:
    """The approvals of one run. All that it knows is in the run's log, and so outlasts `save`."""

    def __init__(self, run_log: RunLog, shared: "SharedState") -> None:
        self._run_log, self._shared = run_log, shared

    def settle(
        self, escalation: Decision, without: Callable[[Collection[str]], Decision], call_id: str | None
    ) -> Decision:
        """What comes of an escalated call, given the answers. `without` judges it again, leaving out those patches."""
        decision, granted = escalation, dict[str, tuple[str, Answer]]()
        rewritten = self._as_rewritten(escalation, without)
        while decision.kind == DecisionKind.ESCALATE:
            if not (answer := self.answer(id := self._id_for(decision, rewritten))):
                return replace(decision, approval=id, patches=escalation.patches)
            if not answer.approved:
                return replace(self._declined(decision, id, answer), patches=escalation.patches)
            granted[decision.by[0]] = id, answer
            decision = without(granted)
        if decision.kind not in STOPS and (taken := self._use(list(granted.values()), call_id)):
            return replace(escalation, approval=taken)
        return replace(decision, patches=list(dict.fromkeys([*escalation.patches, *decision.patches])))

    def asks_of(self, decision: Decision, tool: str, args: Any, asked: Sequence[AskedCall]) -> list[str]:
        """The ids under which this call, as sent or as rewritten, has been put to a person."""
        forms = [(tool, args), (decision.tool or tool, decision.args)]
        return [each.approval for each in asked if any(self._is_call(*form, each.tool, each.args) for form in forms)]

    def denial(self, decision: Decision, approvals: Sequence[str]) -> Decision | None:
        for approval in approvals:
            if (answer := self.answer(approval)) and not answer.approved:
                return replace(self._declined(decision, approval, answer), by=[])
        return None

    def _declined(self, decision: Decision, approval: str, denial: Answer) -> Decision:
        """The run keeps the denial, so that it holds while the inbox cannot be reached."""
        if not self._own(approval):
            self._run_log.entries.append(("answer", approval, *denial))
        return replace(decision, kind=DecisionKind.BLOCK, reason=denial.reason or "A person has declined this call.")

    def _as_rewritten(self, escalation: Decision, without: Callable[[Collection[str]], Decision]) -> Decision:
        """The call that would run once it is approved, and so would be on record in place of the escalated one."""
        book = self._run_log.amended or self._run_log.book
        effects = {id: rule.effect for id in escalation.patches if (rule := book.rule_of(id, self._run_log.unit))}
        if not any(effect in REWRITES for effect in effects.values()):
            return escalation
        decision = without([id for id, effect in effects.items() if effect in STOPS])
        return escalation if decision.kind == DecisionKind.REQUIRE else decision

    def _id_for(self, escalation: Decision, rewritten: Decision) -> str:
        """Arguments that cannot be read cannot be recognised either, so their id never comes again."""
        run_log, tool = self._run_log, str(escalation.tool)
        if escalation.args is None or holds_unknown(escalation.args):
            return f"ap-{_digest(run_log.id, 8)}{os.urandom(8).hex()}"
        args = run_log.book.typed(tool, escalation.args)
        made = [entry[1:3] for entry in run_log.entries if entry[0] == "result"] + [c[1:3] for c in run_log.in_flight]
        forms = [(tool, args), (rewritten.tool, rewritten.args)]
        times = sum(any(self._is_call(name, read_args(given), *form) for form in forms) for name, given in made)
        return f"ap-{_digest(run_log.id, 8)}{_digest([run_log.id, escalation.by, tool, args, times], 16)}"

    def _is_call(self, tool: str, args: Any, other_tool: str | None, other_args: Any) -> bool:
        typed = self._run_log.book.typed
        return tool == other_tool and same(typed(tool, args), typed(tool, other_args))

    def give(self, approval: str, approved: bool, by: str, reason: str | None) -> None:
        if not (isinstance(approval, str) and re.fullmatch(APPROVAL_ID, approval)):
            raise InputError(f"{approval!r} is not an approval's id", hint="give the `approval` of an escalated call")
        if not approval.startswith(f"ap-{_digest(self._run_log.id, 8)}"):
            raise InputError(f"{approval} is not an approval of the run {self._run_log.id}")
        if not (isinstance(by, str) and by.strip()):
            raise InputError("an answer needs the name of the person who gave it", place="by")
        lasts = self._run_log.book.bundle.settings.get("approval_seconds", LASTS_SECONDS)
        answer = Answer(approved, by, reason and str(reason), time.time() + lasts)
        self._run_log.entries.append(("answer", approval, *answer))
        self._shared.answered(self._run_log, approval, answer)

    def answer(self, approval: str) -> Answer | None:
        """The host's own answer, or else the inbox's."""
        answer = self._own(approval) or self._from_inbox(approval)
        return answer if answer and answer.expires > time.time() else None

    def _use(self, answers: Sequence[tuple[str, Answer]], call_id: str | None) -> str | None:
        """Use them up for a call that goes ahead. Returns the id of one that another process was first to use."""
        for approval, answer in answers:
            if not self._own(approval):
                if not self._ask_inbox("use", approval):
                    return approval
                self._run_log.entries.append(("answer", approval, *answer))
        for approval, answer in answers:
            self._run_log.entries.append(("used", approval, call_id))
            self._shared.answered(self._run_log, approval, answer, is_used=True)
        return None

    def waiting(self) -> Wait | None:
        """The first stop since the user last spoke, or the agent was let go on."""
        found = None
        for entry in self._run_log.entries:
            if entry[0] in ("user", "resume"):
                found = None
            elif entry[0] == "wait" and not found:
                found = Wait(*entry[1:])
        return found

    def unsettled(self) -> list[tuple[Wait, Answer]]:
        """The calls that were stopped, have been answered since, and have not been made."""
        asked = {entry[4]: Wait(*entry[1:]) for entry in self._run_log.entries if entry[0] == "wait" and entry[4]}
        return [(wait, answer) for id, wait in list(asked.items())[-MOST_RECALLED:] if (answer := self.answer(id))]

    def _own(self, approval: str) -> Answer | None:
        answer, is_used, user = None, False, None
        for entry in self._run_log.entries:
            if entry[0] == "answer" and entry[1] == approval:
                answer, is_used = Answer(*entry[2:]), False
            elif entry[0] == "used" and entry[1] == approval:
                is_used, user = True, entry[2]
            elif entry[0] == "cancelled" and entry[1] == user:
                is_used = False
        return answer if answer and not is_used and answer.expires > time.time() else None

    def _from_inbox(self, approval: str) -> Answer | None:
        """It may not have heard yet that this run has used the host's answer."""
        used = [entry for entry in self._run_log.entries if entry[0] == "used" and entry[1] == approval]
        answer: Answer | None = None if used else self._ask_inbox("answer", approval)
        return answer

    def _ask_inbox(self, method: str, approval: str) -> Any:
        try:
            return self._shared.inbox and getattr(self._shared.inbox, method)(approval)
        except Exception as error:
            log.warning("the call %s counts as unanswered, as its answer cannot be fetched: %s", approval, error)
            return None
