"""A function tool whose calls are judged: before the SDK decides whether to pause, or else when it is invoked."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from functools import partial
from inspect import isawaitable
from typing import Any

from agents import FunctionTool, ToolGuardrailFunctionOutput, ToolInputGuardrail
from agents._tool_identity import get_tool_call_trace_name
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.tool import (
    _DEFAULT_FAILURE_HANDLED_ATTR,
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval, parse_function_tool_arguments

from anneal.adapters.actions import AllowedCall, ApprovalPause, Lookup, Refusal, Result
from anneal.adapters.governor import current
from anneal.adapters.openai_agents.outputs import for_model, listen_to_mcp, marked_failed, mcp_answers, result_of
from anneal.adapters.openai_agents.pauses import PausedCall
from anneal.adapters.openai_agents.scratch import scratch
from anneal.adapters.steps import Steps, adrive
from anneal.conditions.values import read_args
from anneal.errors import InputError

_pause_reaches_host: ContextVar[bool] = ContextVar("anneal_pause_reaches_host", default=True)
"""False inside a tool, unless it is an agent's `as_tool`, whose interruptions the SDK passes up."""


class _AgentToolPausedError(Exception):
    """An agent that is used as a tool waits for an approval. The SDK will invoke the tool again."""


def guarded(tool: FunctionTool, tools: Mapping[str, FunctionTool], agent: Any) -> FunctionTool:
    listen_to_mcp(tool)
    copied, judge = copy(tool), CallJudge(tool, tools, agent)
    copied.on_invoke_tool = judge
    if callable(tool.needs_approval):
        copied.needs_approval = judge.tool_asks
    if tool.tool_input_guardrails:
        copied.tool_input_guardrails = [
            ToolInputGuardrail(partial(_checked, check), check.get_name()) for check in tool.tool_input_guardrails
        ]
    if tool.timeout_error_function and not tool.output_json_schema:
        copied.timeout_error_function = partial(_timed_out, tool.timeout_error_function)
    return copied


def judge_of(tools: Sequence[Any], call: Any) -> tuple[FunctionTool, "CallJudge"] | None:
    name = get_tool_call_trace_name(call)
    for tool in tools:
        if isinstance(tool, FunctionTool) and tool.qualified_name == name:
            return (tool, tool.on_invoke_tool) if isinstance(tool.on_invoke_tool, CallJudge) else None
    return None


def let_pause(tools: Sequence[Any], calls: Sequence[Any]) -> None:
    """Have the SDK ask about these calls before it invokes their tools, if the host wants pauses.

    It would pause unasked for arguments that it cannot read, so a tool that is given such is left as it is.
    """
    if not (current().pause and _pause_reaches_host.get()):
        return
    for call in calls:
        call.arguments = call.arguments if call.arguments.strip() else "{}"
    unreadable = {call.name for call in calls if parse_function_tool_arguments(call.arguments) is None}
    for call in calls:
        if call.name not in unreadable and (found := judge_of(tools, call)):
            found[0].needs_approval = found[1].needs_approval


class CallJudge:
    """Stands in for a tool's `on_invoke_tool` and `needs_approval`."""

    def __init__(self, tool: FunctionTool, tools: Mapping[str, FunctionTool], agent: Any) -> None:
        self._tool, self._tools, self._agent, self._name = tool, tools, agent, tool.qualified_name
        # Called from here, a tool would get round its own approval and guardrails.
        self._at_hand = [
            n for n, t in tools.items() if not (t.needs_approval or t.tool_input_guardrails or t.tool_output_guardrails)
        ]

    async def tool_asks(self, context: Any, args: dict[str, Any], call_id: str) -> bool:
        evaluation = await evaluate_function_tool_approval(self._tool, context, json.dumps(args), call_id)
        return evaluation.outcome != "invoke"

    async def needs_approval(self, context: Any, args: dict[str, Any], call_id: str) -> bool:
        paused = PausedCall(tool_asks=await self.tool_asks(context, args, call_id))
        verdict = await self.judge(context, json.dumps(args), call_id, paused)
        if isinstance(verdict, AllowedCall) and paused.tool_asks:  # it is judged again once it is answered
            current().run.cancel(verdict.id)
            return True
        if not isinstance(verdict, ApprovalPause):
            self.hold(call_id, verdict)
        return isinstance(verdict, ApprovalPause)

    async def judge(self, context: Any, text: str, call_id: str, paused: PausedCall) -> AllowedCall | Refusal:
        """Judge a call that can still be paused. The host hears of each request once."""
        governor = current()
        own = ToolContext.from_agent_context(
            context, call_id, agent=self._agent, tool_name=self._tool.name, tool_arguments=text
        )
        judge = partial(governor.judge_call, self._name, text, call_id=call_id, tools=self._at_hand, can_pause=True)
        verdict = await adrive(governor.admitting(judge, partial(self._execute, own)))
        if isinstance(verdict, ApprovalPause):
            if paused.request == verdict.request():
                governor._unreported.remove(verdict.escalation)
            replace(paused, request=verdict.request()).write(context, call_id)
        await adrive(governor.notifying())
        return verdict

    def hold(self, call_id: str, verdict: AllowedCall | Refusal) -> None:
        """Keep a verdict for the invocation. If that never comes, as when a guardrail objects, cancel the call."""
        verdicts, key, run = scratch().verdicts, (self._name, call_id), current().run

        def release(_: object) -> None:
            if verdicts.get(key) is verdict and isinstance(verdicts.pop(key), AllowedCall):
                run.cancel(call_id)

        verdicts[key] = verdict
        if task := asyncio.current_task():
            task.add_done_callback(release)

    async def __call__(self, context: Any, text: str) -> Any:
        if context.run_config and context.run_config.model:
            raise InputError(
                "it takes the place of the governed model", place="RunConfig.model", hint="set Agent.model"
            )
        governor, call_id, execute = current(), context.tool_call_id, partial(self._execute, context)
        outcome: Result | AllowedCall | Refusal | None = scratch().verdicts.pop((self._name, call_id), None)
        interrupts = (_AgentToolPausedError,)
        try:
            if isinstance(outcome, AllowedCall):
                outcome = await adrive(governor.making(self._name, text, outcome, execute, interrupts))
            elif outcome is None:
                steps = governor.calling(
                    self._name, text, execute, call_id=call_id, tools=self._at_hand, interrupts=interrupts
                )
                outcome = await adrive(steps)
        except _AgentToolPausedError:
            return None
        if isinstance(outcome, Result):
            scratch().outputs[call_id] = [outcome.native]
            is_for_program = getattr(getattr(context.tool_call, "caller", None), "type", None) == "program"
            output = outcome.native if is_for_program else for_model(outcome)
            if output is outcome.native and not outcome.error:
                return output
        else:
            scratch().outputs[call_id], output = [], outcome.text
        setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)  # or the SDK would check this against the output schema
        return output

    def _execute(self, context: Any, call: AllowedCall) -> Steps[Result]:
        target, own, answers = self._tools[call.tool], context, list[Any]()
        if call.tool != self._name or call.args != read_args(context.tool_arguments):
            own = copy(context)
            own.tool_name, own.tool_arguments = target.name, json.dumps(call.args)
        # The SDK would turn an exception into text, which would go on record as a success.
        raising = set_function_tool_failure_error_function(copy(target), None)
        passes_up = _pause_reaches_host.get() and target._is_agent_tool and not isinstance(call, Lookup)
        listening, nesting = mcp_answers.set(answers), _pause_reaches_host.set(passes_up)
        try:
            output = yield partial(raising.on_invoke_tool, own, own.tool_arguments)
        except Exception as error:
            wording = maybe_invoke_function_tool_failure_error_function
            if (told := (yield partial(wording, function_tool=target, context=own, error=error))) is None:
                raise
            return Result(told, error=True, native=told)
        finally:
            mcp_answers.reset(listening)
            _pause_reaches_host.reset(nesting)
        if not isinstance(call, Lookup):
            context._custom_data = own._custom_data
        if passes_up and own.tool_call:
            nested = peek_agent_tool_run_result(own.tool_call, scope_id=get_agent_tool_state_scope(own))
            if getattr(nested, "interruptions", None):
                raise _AgentToolPausedError
        return result_of(output, answers[-1] if answers and target._mcp_server_ref else None)


async def _checked(guardrail: ToolInputGuardrail[Any], data: Any) -> ToolGuardrailFunctionOutput:
    """A later turn must not take the guardrail's message for the call's result."""
    verdict = await guardrail.run(data)
    if verdict.behavior["type"] != "reject_content":
        return verdict
    return verdict.reject_content(marked_failed(verdict.behavior["message"]), verdict.output_info)


async def _timed_out(wording: Any, context: Any, error: Exception) -> str:
    told = wording(context, error)
    return marked_failed(await told if isawaitable(told) else told)
