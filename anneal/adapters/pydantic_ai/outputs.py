"""An output function is a tool that ends the turn: its call is judged as a call, and what it returns as the reply."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic_ai import ModelRetry, RunContext
from pydantic_ai.output import OutputContext

from anneal.adapters.actions import AllowedCall, Refusal, Result, new_call_id
from anneal.adapters.governor import current
from anneal.adapters.pydantic_ai.arguments import output_args
from anneal.adapters.pydantic_ai.state import AgentRunState
from anneal.adapters.pydantic_ai.tools import plain_call
from anneal.adapters.steps import Steps, adrive
from anneal.conditions.values import same
from anneal.runtime.snapshot import as_text

_DEFAULT_NAME = re.compile(r"final_result(_\w+)?")


@dataclass(frozen=True)
class RefusedOutput:
    """Stands in for the output until the step ends. A `ModelRetry` would use up the agent's one retry, and raise."""

    text: str


class _ChangedError(Exception):
    """An earlier capability has changed the arguments since they were judged."""


class OutputCall:
    """One call to an output function."""

    def __init__(self, state: AgentRunState, ctx: RunContext[Any], about: OutputContext, given: Any) -> None:
        self._state, self._ctx, self._about, self._given = state, ctx, about, given
        self._schema = about.object_def.json_schema if about.object_def else {}
        self._tool = about.function_name or ""
        if about.tool_call and not _DEFAULT_NAME.fullmatch(about.tool_call.tool_name):
            self._tool = about.tool_call.tool_name
        elif not self._tool:  # one of several in a union, which the model names
            chosen = json.loads(re.sub(r"^[^{]*|[^}]*$", "", as_text(state.envelope)))["result"]
            self._tool, self._schema = chosen["kind"], {"properties": dict.fromkeys(chosen["data"], {})}  # noqa: RUF024
        self._id = about.tool_call.tool_call_id if about.tool_call else new_call_id()
        self._judged, self._is_settled = given, False
        self._cleared: Any = given

    async def make(self, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            outcome = await adrive(self._calling(handler))
        except _ChangedError:
            outcome = await adrive(self._calling(handler))
        if isinstance(outcome, Result):
            self._state.made[self._id]["result"] = as_text(outcome.value)
            self._state.notes[self._id] = outcome.note
            return outcome.value
        if self._state.response is None:  # `run_stream` is past the point where the agent can be sent back
            raise ModelRetry(outcome.text)
        return RefusedOutput(outcome.text)

    def arguments(self, arrived: Any) -> Any:
        """What the function gets, given what has come through the other capabilities' hooks."""
        if not (self._is_settled or same(self._args(arrived), self._args(self._judged))):
            self._judged, self._is_settled = arrived, True
            raise _ChangedError
        return self._cleared

    def _args(self, value: Any) -> dict[str, Any]:
        return output_args(value, self._schema)

    def _calling(self, handler: Callable[[Any], Awaitable[Any]]) -> Steps[Result | Refusal]:
        governor, args, call = current(), self._args(self._judged), self._about.tool_call

        def execute(made: AllowedCall) -> Steps[Result]:
            self._cleared, self._state.made[self._id] = self._judged, plain_call(made)
            if call and not same(made.args, args):
                processor = self._state.output_processor(call.tool_name)
                self._cleared, _ = processor.hook_validate(made.args, run_context=self._ctx)
            return Result((yield partial(handler, self._given)))

        verdict = governor.judge_call(self._tool, args, call_id=self._id, tools=(), may_rewrite=call is not None)
        if isinstance(verdict, Refusal):
            self._state.made[self._id] = plain_call(AllowedCall(self._tool, args))
            yield from governor.notifying()
            return verdict
        return (yield from governor.making(self._tool, args, verdict, execute, (_ChangedError,)))
