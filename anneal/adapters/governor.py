"""Turns a run's decisions into the actions of an adapter, independently of any framework.

A host that runs tools and asks the model itself passes `calling` and `asking` to `drive` or `adrive`. A proxy, which
can do neither, takes the same steps one by one: `before_model`, `judge_reply`, `judge_call`, `record`, `notifying`.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from threading import RLock
from typing import Any, Self
from uuid import uuid4

from anneal.adapters.steps import Steps
from anneal.conditions.values import read_args, same
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.effects import STOPS, DecisionKind
from anneal.model.reasons import gives_next_step
from anneal.runtime.run import Args, Run

HANDOVER = "I have passed this to a person, who will take it from here."
_ERROR_TEXT = re.compile(r"Error\b|\w+Error:")  # as in imported traces, so that a replay agrees with the live run
_ADVICE = {
    DecisionKind.BLOCK: (
        "Refused",
        "Do not repeat this call. Take another step, or tell the user why it cannot be done.",
    ),
    DecisionKind.SKIP: ("Skipped", "Go on without this call."),
    DecisionKind.REQUIRE: ("Not yet", "Then make this call again."),
    "reply": ("Your message was not sent", "Write it again so that it complies."),
    "finish": ("You cannot stop yet", "Go on with the task."),
    DecisionKind.ESCALATE: ("Handed to a person", "Make no more calls."),
}


def new_call_id() -> str:
    return f"call_{uuid4().hex[:24]}"


@dataclass(frozen=True)
class AllowedCall:
    """Make this call. One from `judge_call` is in flight until it is given to `record`, or cancelled on the run."""

    tool: str
    args: dict[str, Any]
    id: str = field(default_factory=new_call_id)


@dataclass(frozen=True)
class Lookup(AllowedCall):
    """Make this required, read-only call and `record` it; then judge the first call again."""


@dataclass(frozen=True)
class Refusal:
    """Make no call, and give the model this text. `kind` is `block`, `skip`, `require` or `escalate`."""

    kind: DecisionKind
    text: str


@dataclass(frozen=True)
class Prompt:
    """Ask the model, with `guidance` added to its instructions unless that is empty."""

    guidance: str


@dataclass(frozen=True)
class Handover:
    """Do not ask the model: end the turn with this message to the user."""

    text: str


@dataclass(frozen=True)
class Result:
    """What a tool returned. `native` carries the framework's own form of it."""

    value: Any
    error: bool = False
    native: Any = None
    note: str = ""
    """After a rewrite, a line to put before the result, so that the model does not report what it asked for."""


@dataclass(frozen=True)
class ModelMessage:
    """A whole message from the model, which is `final` if it calls no tool. `native` is the framework's form."""

    text: str
    final: bool
    native: Any = None
    direct_calls: Sequence[tuple[str, Args]] = ()
    """Its calls that will not pass through the adapter, such as handoffs. They are judged with the message."""


@dataclass(frozen=True)
class Escalation:
    """What `on_escalate` is given. `tool` and `args` are the call that was stopped, where there was one."""

    run: Run
    reason: str
    tool: str | None = None
    args: dict[str, Any] | None = None
    patches: tuple[str, ...] = ()


Feedback = Sequence[tuple[str, str]]
"""Each message that was withheld in this step, and what the model is to be told about it."""

_entered: ContextVar[tuple["Governor", ...]] = ContextVar("anneal_governors", default=())
_running_tool: ContextVar["Governor | None"] = ContextVar("anneal_running_tool", default=None)


def refuse_hosted(tools: Sequence[str]) -> None:
    if tools:
        hint = "pass allow_hosted_tools=True to leave such tools ungoverned"
        raise InputError("this is not a function tool, so its calls cannot be judged", place=tools[0], hint=hint)


def current() -> "Governor":
    if entered := _entered.get():
        return entered[-1]
    raise InputError("a governed agent or tool was called outside a run", hint="call it under `with Governor(run):`")


class Governor:
    """Governs every adapted agent and tool that is called inside its `with` block, as part of one run.

    A refusal that is given in `max_refusals` model turns escalates. After an escalation nothing more is done until
    the user speaks again or the host calls `resume`, and the user is told `handover`. `model` and `view` choose
    how a procedure is shown, as in `Run.before_model`.
    """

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
    ) -> None:
        if max_refusals < 1:
            raise InputError("must be at least 1", place="max_refusals")
        self.run = run
        self.escalation: Escalation | None = None
        self._on_escalate, self._max_refusals = on_escalate, max_refusals
        self._guidance_tokens, self._handover = guidance_tokens, handover
        self._model, self._view = model, view
        self._lock = RLock()
        self._unreported: list[Escalation] = []
        self._refusals: Counter[Hashable] = Counter()
        self._refused_this_turn: set[Hashable] | None = None  # None while the model's turns cannot be seen
        self._tried: set[str] = set()  # a call that the model did not ask for is made once, so it cannot loop

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def resume(self) -> None:
        """Let the agent go on after an escalation. The patches still hold."""
        with self._lock:
            self.escalation = None
            self._refusals.clear()
            self._tried.clear()

    @property
    def nested(self) -> bool:
        """Whether this is inside one of the run's tools, where an agent talks to its caller and not to the user."""
        return _running_tool.get() is self

    def user_said(self, text: str) -> None:
        if not self.nested:
            self.resume()
            self.run.user_said(text)

    def before_model(self, tools: Collection[str], *, may_decide: bool = True) -> Prompt | AllowedCall | Handover:
        """Begin a model turn. An `AllowedCall` stands in for the model's message, and is judged like any other."""
        with self._lock:
            self._refused_this_turn = set()
            if self.escalation:
                return self.hand_over()
            decision = self.run.before_model(model=self._model, view=self._view)
            if may_decide and decision.kind == DecisionKind.REWRITE and decision.tool in tools:
                call = AllowedCall(str(decision.tool), decision.args or {})
                if _key(call) not in self._tried:
                    self._tried.add(_key(call))
                    return call
        rules = self.run.guidance(tools, max_tokens=self._guidance_tokens) if self._guidance_tokens else ""
        return Prompt("\n".join(filter(None, [rules, *(hint for hint in decision.hints if hint not in rules)])))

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
    ) -> AllowedCall | Refusal:
        """Judge a whole call. `tools` are those that the adapter can call in its place or ahead of it; None is any."""
        with self._lock:
            if self.escalation:
                return _refusal(DecisionKind.ESCALATE, self.escalation.reason)
            if not isinstance(sent := read_args(args if isinstance(args, str) else dict(args)), dict):
                return self.reject(tool, "The arguments are not a JSON object. Send them again as one.")
            call = AllowedCall(tool, sent, call_id or new_call_id())
            verdict = self._admit(call, tools, (), may_rewrite)
            return verdict if isinstance(verdict, AllowedCall) else self._refuse(verdict, call=call)

    def reject(self, tool: str, reason: str) -> Refusal:
        """Refuse a call that cannot even be judged. It counts towards an escalation like any refusal."""
        with self._lock:
            answer = self._refuse(Decision(DecisionKind.BLOCK, tool, reason=reason), call=AllowedCall(tool, {}))
        return answer if answer.kind == DecisionKind.ESCALATE else Refusal(DecisionKind.BLOCK, f"Error: {reason}")

    def record(self, call: AllowedCall, result: Any, error: bool = False) -> None:
        error = error or (isinstance(result, str) and _ERROR_TEXT.match(result) is not None)
        with self._lock:
            self.run.after_tool(call.tool, call.args, result, error, call_id=call.id)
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

    def calling(
        self,
        tool: str,
        args: Args,
        execute: Callable[[AllowedCall], Steps[Result]],
        *,
        call_id: str | None = None,
        tools: Collection[str] | None = None,
    ) -> Steps[Result | Refusal]:
        """Judge a call, make it and record it. An exception from its tool is recorded and raised again."""
        while isinstance(verdict := self.judge_call(tool, args, call_id=call_id, tools=tools), Lookup):
            try:
                yield from self._execute(verdict, execute)
            except Exception:  # it is on record, and the next verdict leaves the look-up to the model
                continue
        if isinstance(verdict, AllowedCall):
            result = yield from self._execute(verdict, execute)
            if verdict.tool == tool and same(verdict.args, read_args(args if isinstance(args, str) else dict(args))):
                return result
            return replace(result, note=f"{rewrite_note(verdict)}\n")
        yield from self.notifying()
        return verdict

    def asking(
        self, tools: Collection[str], ask: Callable[[str, Feedback], Steps[ModelMessage]], *, may_decide: bool = True
    ) -> Steps[ModelMessage | AllowedCall | Handover]:
        """Run one model step, asking again with feedback until the message may go out."""
        feedback: list[tuple[str, str]] = []
        while isinstance(opening := self.before_model(tools, may_decide=may_decide), Prompt):
            draft = yield from ask(opening.guidance, feedback)
            if (answer := self._judge_draft(draft)) is None:
                return draft
            feedback.append((draft.text, answer.text))
        yield from self.notifying()
        return opening

    def _judge_draft(self, draft: ModelMessage) -> Refusal | None:
        verdicts = [self.judge_call(tool, args, tools=(), may_rewrite=False) for tool, args in draft.direct_calls]
        answer = next((verdict for verdict in verdicts if isinstance(verdict, Refusal)), None)
        answer = answer or self.judge_reply(draft.text, final=draft.final)
        for call in verdicts:
            if isinstance(call, AllowedCall) and answer:
                self.run.cancel(call.id)
            elif isinstance(call, AllowedCall):
                self.record(call, None)
        return answer

    def _execute(self, call: AllowedCall, execute: Callable[[AllowedCall], Steps[Result]]) -> Steps[Result]:
        token = _running_tool.set(self)
        try:
            result = yield from execute(call)
        except BaseException as error:
            self.record(call, f"{type(error).__name__}: {error}", error=True)
            raise
        finally:
            _running_tool.reset(token)
        self.record(call, result.value, result.error)
        return result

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
            return replace(decision, kind=DecisionKind.BLOCK, reason=f"Call {target} with {_shown(args)} instead.")
        return replace(call, tool=target, args=args)

    def _refuse(self, decision: Decision, moment: str | None = None, *, call: AllowedCall | None = None) -> Refusal:
        reason = decision.reason or "A rule forbids this."
        if decision.kind != DecisionKind.ESCALATE:
            # Keyed by rule and not by arguments, or a model could loop by varying them.
            key = (moment, call and call.tool, *decision.by)
            if self._count(key) < self._max_refusals:
                test = self.run._failed_test(decision) if decision.kind == DecisionKind.BLOCK and call else ""
                return _refusal(decision.kind, f"{_full_stop(reason)} {test}" if test else reason, moment)
            reason = f"The agent was refused {self._max_refusals} times for the same reason: {reason}"
            self.run.escalate(reason)
        tool, args = (call.tool, call.args) if call else (None, None)
        self._halt(Escalation(self.run, reason, tool, args, tuple(decision.by)))
        return _refusal(DecisionKind.ESCALATE, reason)

    def _count(self, key: Hashable) -> int:
        """A batch counts once: the model has not seen the first refusal when it sends the second call."""
        if self._refused_this_turn is None or key not in self._refused_this_turn:
            self._refusals[key] += 1
        if self._refused_this_turn is not None:
            self._refused_this_turn.add(key)
        return self._refusals[key]

    def _halt(self, escalation: Escalation) -> None:
        if self.escalation is None:
            self.escalation = escalation
            self._unreported.append(escalation)


def _refusal(kind: DecisionKind, reason: str, moment: str | None = None) -> Refusal:
    label, advice = _ADVICE[moment or kind]
    text = f"{label}: {_full_stop(reason)}"
    return Refusal(kind, text if gives_next_step(reason) and kind != DecisionKind.ESCALATE else f"{text} {advice}")


def _full_stop(reason: str) -> str:
    return reason if reason.endswith((".", "!", "?")) else f"{reason}."


def _spelled_out(requirement: Decision) -> Decision:
    """Name the required call in the reason, if the patch's own wording does not."""
    if str(requirement.tool) in (requirement.reason or ""):
        return requirement
    given = f" with {_shown(requirement.args)}" if requirement.args else ""
    return replace(requirement, reason=f"{requirement.reason} Call {requirement.tool}{given} first.")


def _shown(args: object) -> str:
    return json.dumps(args, ensure_ascii=False, sort_keys=True, default=str)


def rewrite_note(call: AllowedCall) -> str:
    """A model that is told only of the change takes it for an order, and makes the call a second time."""
    return f"Already done, with the rules applied: {_key(call)}. Nothing more needs to be called for it."


def _key(call: AllowedCall) -> str:
    return f"{call.tool} {_shown(call.args)}"
