"""Turns a run's decisions into the actions of an adapter, independently of any framework.

A proxy, which can neither run tools nor ask the model, takes the steps one by one: `before_model`, `judge_reply`,
`judge_call`, `record`, `notifying`.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import Any

from anneal.adapters.actions import (
    AllowedCall,
    ApprovalPause,
    Escalation,
    Handover,
    Lookup,
    Prompt,
    Refusal,
    new_call_id,
)
from anneal.adapters.steps import Steps
from anneal.conditions.values import read_args, same
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.effects import STOPS, DecisionKind
from anneal.runtime.feedback import answer_text, full_stop, refusal_text, shown
from anneal.runtime.run import Args, Run
from anneal.runtime.snapshot import snapshot

HANDOVER = "I have passed this to a person, who will take it from here."
_NO_REASON = "A rule forbids this."
_ERROR_TEXT = re.compile(r"Error\b|\w+Error:")  # as in imported traces, so that a replay agrees with the live run

running_tool: ContextVar["StepJudge | None"] = ContextVar("anneal_running_tool", default=None)


class StepJudge:
    """The half of a `Governor` that decides. It calls no tool and no model."""

    def __init__(
        self,
        run: Run,
        *,
        on_escalate: Callable[[Escalation], object] | None = None,
        max_refusals: int = 3,
        guidance_tokens: int = 300,
        handover: str = HANDOVER,
        model: str | None = None,
        view: str | None = None,
        pause: bool = False,
    ) -> None:
        if max_refusals < 1:
            raise InputError("must be at least 1", place="max_refusals")
        self.run, self.pause = run, pause
        self.escalation = self._recalled()
        self._on_escalate, self._max_refusals = on_escalate, max_refusals
        self._guidance_tokens, self._handover = guidance_tokens, handover
        self._model, self._view = model, view
        self._lock = RLock()
        self._unreported: list[Escalation] = []
        self._refusals: Counter[Hashable] = Counter()
        self._refused_this_turn: set[Hashable] | None = None  # None while the model's turns cannot be seen
        self._tried: set[str] = set()  # a call that the model did not ask for is made once, so it cannot loop

    def resume(self) -> None:
        """Let the agent go on after an escalation. The patches still hold."""
        with self._lock:
            if self.escalation:
                self.run._append_locked("resume")
            self.escalation = None
            self._refusals.clear()
            self._tried.clear()

    @property
    def nested(self) -> bool:
        """Whether this is inside one of the run's tools, where an agent talks to its caller and not to the user."""
        return running_tool.get() is self

    def hear(self, messages: Callable[[], Iterable[Any]]) -> bool:
        """Go on from the framework's own history, as OpenAI chat messages, if the run has no conversation yet.

        Returns whether it was read. Leave out the user's new message, and pass that to `user_said` as always.
        """
        with self._lock:
            if self.nested or not self.run._is_fresh():
                return False
            if is_read := self.run._read(messages()):
                self.escalation = self._recalled()
            else:  # from here on the history holds what the run has seen for itself
                self.run._append_locked("read", "anew")
            return is_read

    def user_said(self, text: str) -> None:
        if not self.nested:
            self.resume()
            self.run.user_said(text)

    def before_model(self, tools: Collection[str], *, may_decide: bool = True) -> Prompt | AllowedCall | Handover:
        """Begin a model turn. An `AllowedCall` stands in for the model's message, and is judged like any other."""
        with self._lock:
            self._refused_this_turn = set()
            approved = self._resume_if_answered()
            if self.escalation:
                return self.hand_over()
            if approved and may_decide and approved.tool in tools:
                return approved
            decision = self.run.before_model(model=self._model, view=self._view)
            if may_decide and decision.kind == DecisionKind.REWRITE and decision.tool in tools:
                call = AllowedCall(str(decision.tool), decision.args or {})
                if _key(call) not in self._tried:
                    self._tried.add(_key(call))
                    return call
        rules = self.run.guidance(tools, max_tokens=self._guidance_tokens) if self._guidance_tokens else ""
        news = [answer_text(*each) for each in self.run._approvals.unsettled()]
        hints = [hint for hint in decision.hints if hint not in rules]
        return Prompt("\n".join(filter(None, [rules, *hints, *news])))

    def hand_over(self) -> Handover:
        if not self.nested:
            self.run.agent_said(self._handover)
        return Handover(self._handover)

    def judge_reply(self, text: str, *, final: bool) -> Refusal | None:
        """None if the message may go to the user, in which case it is recorded as said."""
        if self.nested:
            return None
        with self._lock:
            if text and (decision := self.run.before_reply(text)).kind in STOPS:
                return self._refuse(decision, "reply")
            if final and (decision := self.run.before_finish(text)).kind in STOPS:
                return self._refuse(decision, "finish")
            if text:
                self.run.agent_said(text)
            return None

    def judge_call(
        self,
        tool: str,
        args: Args,
        *,
        call_id: str | None = None,
        tools: Collection[str] | None = None,
        may_rewrite: bool = True,
        can_pause: bool = False,
    ) -> AllowedCall | Refusal:
        """Judge a whole call. `tools` are those that the adapter can call in its place or ahead of it; None is any.

        An adapter that `can_pause` gets an `ApprovalPause` for a call that needs one, if the host has asked for that.
        """
        with self._lock:
            self._resume_if_answered()
            sent, waiting = read_args(args if isinstance(args, str) else dict(args)), self.escalation
            if waiting and not self._waits_on(tool, sent):
                return _refusal(DecisionKind.ESCALATE, waiting.reason)
            if not isinstance(sent, dict):
                return self.reject(tool, "The arguments are not a JSON object. Send them again as one.")
            call = AllowedCall(tool, sent, call_id or new_call_id())
            verdict = self._admit(call, tools, (), may_rewrite)
            if waiting and (isinstance(verdict, AllowedCall) or verdict.approval != waiting.approval):
                self.resume()
            if isinstance(verdict, AllowedCall):
                return verdict
            if not (verdict.approval and can_pause and self.pause):
                return self._refuse(verdict, call=call)
            reason = verdict.reason or _NO_REASON
            asked = Escalation(self.run, reason, verdict.tool, verdict.args, tuple(verdict.by), verdict.approval)
            self._unreported.append(asked)
            return ApprovalPause(verdict.kind, refusal_text(verdict.kind, reason, None, verdict.approval), asked)

    def reject(self, tool: str, reason: str) -> Refusal:
        """Refuse a call that cannot even be judged. It counts towards an escalation like any refusal."""
        with self._lock:
            answer = self._refuse(Decision(DecisionKind.BLOCK, tool, reason=reason), call=AllowedCall(tool, {}))
        return answer if answer.kind == DecisionKind.ESCALATE else Refusal(DecisionKind.BLOCK, f"Error: {reason}")

    def record(self, call: AllowedCall, result: Any, error: bool = False) -> None:
        error = error or (isinstance(result, str) and _ERROR_TEXT.match(result) is not None)
        with self._lock:
            self.run.after_tool(call.tool, call.args, result, error or None, call_id=call.id)
            if isinstance(call, Lookup):
                self._tried.add(_key(call))

    def escalate(self, reason: str) -> None:
        """Hand over for a reason of the adapter's or the host's own."""
        with self._lock:
            self.run.escalate(reason)
            self._halt(Escalation(self.run, reason))

    def notifying(self) -> Steps[None]:
        """Call `on_escalate` for each escalation not yet reported."""
        with self._lock:
            unreported, self._unreported = self._unreported, []
        for escalation in unreported:
            if self._on_escalate:
                yield partial(self._on_escalate, escalation)

    def _admit(
        self, call: AllowedCall, tools: Collection[str] | None, waiting: tuple[str, ...], may_rewrite: bool
    ) -> AllowedCall | Decision:
        """The next call to make, or the decision that stops this one. `waiting` are the calls that require it."""
        decision = self.run.before_tool(call.tool, call.args, call_id=call.id)
        target, args = decision.tool or call.tool, call.args if decision.args is None else decision.args
        is_available = tools is None or target in tools
        if decision.kind == DecisionKind.REQUIRE:
            lookup = Lookup(target, decision.args or {})
            key = _key(lookup)
            if not is_available or key in self._tried or key in waiting or not self.run.can_make(decision):
                return _spelled_out(decision)
            # Rewritten, a look-up would neither meet the requirement nor be sure to be read-only.
            verdict = self._admit(lookup, tools, (*waiting, key), may_rewrite=False)
            if isinstance(verdict, AllowedCall) or verdict.kind == DecisionKind.ESCALATE:
                return verdict
            return replace(decision, reason=f"{decision.reason} That call was stopped too: {verdict.reason}")
        if decision.kind in STOPS:
            return decision
        if decision.kind == DecisionKind.REWRITE and not (may_rewrite and (is_available or target == call.tool)):
            self.run.cancel(call.id)
            return replace(decision, kind=DecisionKind.BLOCK, reason=f"Call {target} with {shown(args)} instead.")
        return replace(call, tool=target, args=args)

    def _refuse(self, decision: Decision, moment: str | None = None, *, call: AllowedCall | None = None) -> Refusal:
        reason = decision.reason or _NO_REASON
        if decision.kind != DecisionKind.ESCALATE:
            # Keyed by rule and not by arguments, or a model could loop by varying them.
            key = (moment, call and call.tool, *decision.by)
            if self._count(key) < self._max_refusals:
                test = self.run._failed_test(decision) if decision.kind == DecisionKind.BLOCK and call else ""
                return _refusal(decision.kind, f"{full_stop(reason)} {test}" if test else reason, moment)
            reason = f"The agent was refused {self._max_refusals} times for the same reason: {reason}"
            self.run.escalate(reason)
        tool, args = (call.tool, call.args) if call else (None, None)
        if decision.approval:  # a person must see the call that they approve, which may be a rewrite or a look-up
            tool, args = decision.tool, decision.args
        sent = [call.tool, snapshot(call.args)] if call else None
        self._halt(Escalation(self.run, reason, tool, args, tuple(decision.by), decision.approval), sent)
        return Refusal(DecisionKind.ESCALATE, refusal_text(DecisionKind.ESCALATE, reason, None, decision.approval))

    def _count(self, key: Hashable) -> int:
        """A batch counts once: the model has not seen the first refusal when it sends the second call."""
        if self._refused_this_turn is None or key not in self._refused_this_turn:
            self._refusals[key] += 1
        if self._refused_this_turn is not None:
            self._refused_this_turn.add(key)
        return self._refusals[key]

    def _halt(self, escalation: Escalation, sent: list[Any] | None = None) -> None:
        if self.escalation is None:
            self.escalation = escalation
            self._unreported.append(escalation)
            about = (escalation.reason, escalation.tool, snapshot(escalation.args), escalation.approval)
            is_other = sent and not same(sent, list(about[1:3]))
            self.run._append_locked("wait", *about, list(escalation.patches), sent if is_other else None)

    def _recalled(self) -> Escalation | None:
        """The escalation that the run waited on when it was saved, or when its conversation ended."""
        if not (wait := self.run._approvals.waiting()):
            return None
        return Escalation(self.run, wait.reason, wait.tool, wait.args, tuple(wait.patches), wait.approval)

    def _waits_on(self, tool: str, args: Any) -> bool:
        """The call that waits is judged again when it is sent again: its entry may have expired, or its patch gone."""
        wait = self.run._approvals.waiting()
        return bool(wait and wait.approval and same(list(wait.call), [tool, snapshot(args)]))

    def _resume_if_answered(self) -> AllowedCall | None:
        """Returns the call, if it was approved."""
        asked = self.escalation
        if not (asked and asked.approval and (answer := self.run._approvals.answer(asked.approval))):
            return None
        tool, args = wait.call if (wait := self.run._approvals.waiting()) else (None, None)
        self.resume()
        return AllowedCall(tool, args) if answer.approved and tool and args is not None else None


def _refusal(kind: DecisionKind, reason: str, moment: str | None = None) -> Refusal:
    return Refusal(kind, refusal_text(kind, reason, moment))


def _spelled_out(requirement: Decision) -> Decision:
    """Name the required call in the reason, if the patch's own wording does not."""
    if str(requirement.tool) in (requirement.reason or ""):
        return requirement
    given = f" with {shown(requirement.args)}" if requirement.args else ""
    return replace(requirement, reason=f"{requirement.reason} Call {requirement.tool}{given} first.")


def _key(call: AllowedCall) -> str:
    return f"{call.tool} {shown(call.args)}"
