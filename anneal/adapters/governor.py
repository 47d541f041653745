"""Drives an agent's steps under a run's decisions.

A host that runs tools and asks the model itself passes `calling` and `asking` to `drive` or `adrive`.
"""

from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Self

from anneal.adapters.actions import (
    AllowedCall,
    Feedback,
    Handover,
    Lookup,
    ModelMessage,
    Prompt,
    Refusal,
    Result,
    rewrite_note,
)
from anneal.adapters.judging import HANDOVER as HANDOVER
from anneal.adapters.judging import StepJudge, running_tool
from anneal.adapters.steps import Steps
from anneal.conditions.values import read_args, same
from anneal.errors import InputError
from anneal.runtime.run import Args
from anneal.runtime.snapshot import snapshot

Errors = tuple[type[BaseException], ...]

_entered: ContextVar[tuple["Governor", ...]] = ContextVar("anneal_governors", default=())


def refuse_hosted(tools: Sequence[str]) -> None:
    if tools:
        hint = "pass allow_hosted_tools=True to leave such tools ungoverned"
        raise InputError("this is not a function tool, so its calls cannot be judged", place=tools[0], hint=hint)


def current() -> "Governor":
    if entered := _entered.get():
        return entered[-1]
    raise InputError("a governed agent or tool was called outside a run", hint="call it under `with Governor(run):`")


class Governor(StepJudge):
    """Governs every adapted agent and tool that is called inside its `with` block, as part of one run.

    A refusal that is given in `max_refusals` model turns escalates. After an escalation nothing more is done until
    a person answers it, the user speaks again or the host calls `resume`, and the user is told `handover`. With
    `pause`, a call that needs approval pauses the framework's own run instead, where the framework can do that.
    `model` and `view` choose how a procedure is shown, as in `Run.before_model`.
    """

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def calling(
        self,
        tool: str,
        args: Args,
        execute: Callable[[AllowedCall], Steps[Result]],
        *,
        call_id: str | None = None,
        tools: Collection[str] | None = None,
        can_pause: bool = False,
        interrupts: Errors = (),
        deferrals: Errors = (),
    ) -> Steps[Result | Refusal]:
        """Judge a call, make it and record it. An exception from its tool is recorded and raised again.

        Two kinds of exception are no failure. After one of `interrupts` the framework will ask for the call again, so
        it is cancelled. After one of `deferrals` its result comes later, for `record`, and it stays in flight.
        """
        judge = partial(self.judge_call, tool, args, call_id=call_id, tools=tools, can_pause=can_pause)
        if isinstance(verdict := (yield from self.admitting(judge, execute, interrupts)), Refusal):
            yield from self.notifying()
            return verdict
        return (yield from self.making(tool, args, verdict, execute, interrupts, deferrals))

    def admitting(
        self,
        judge: Callable[[], AllowedCall | Refusal],
        execute: Callable[[AllowedCall], Steps[Result]],
        interrupts: Errors = (),
    ) -> Steps[AllowedCall | Refusal]:
        """The first half of `calling`: make the required look-ups, until `judge` gives its verdict on the call."""
        while isinstance(verdict := judge(), Lookup):
            try:
                yield from self._execute(verdict, execute, interrupts, ())
            except interrupts:
                raise
            except Exception:  # it is on record, and the next verdict leaves the look-up to the model
                continue
        return verdict

    def making(
        self,
        tool: str,
        args: Args,
        call: AllowedCall,
        execute: Callable[[AllowedCall], Steps[Result]],
        interrupts: Errors = (),
        deferrals: Errors = (),
    ) -> Steps[Result]:
        """The second half of `calling`: make and record `call`, which was allowed for `tool` and `args`."""
        result = yield from self._execute(call, execute, interrupts, deferrals)
        if call.tool == tool and same(snapshot(call.args), read_args(snapshot(args))):
            return result
        return replace(result, note=f"{rewrite_note(call)}\n")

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

    def _execute(
        self, call: AllowedCall, execute: Callable[[AllowedCall], Steps[Result]], interrupts: Errors, deferrals: Errors
    ) -> Steps[Result]:
        token = running_tool.set(self)
        try:
            result = yield from execute(call)
        except interrupts:
            self.run.cancel(call.id)
            raise
        except deferrals:
            raise
        except BaseException as error:
            self.record(call, f"{type(error).__name__}: {error}", error=True)
            raise
        finally:
            running_tool.reset(token)
        self.record(call, result.value, result.error)
        return result
