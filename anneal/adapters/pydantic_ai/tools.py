"""Judges each call to a function tool, inside every capability's hooks, with the arguments that it really gets."""

import json
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolReturn, ToolReturnPart
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset

from anneal.adapters.actions import AllowedCall, ApprovalPause, Lookup, Refusal, Result, new_call_id, rewrite_note
from anneal.adapters.governor import current
from anneal.adapters.pydantic_ai.approvals import asking, take_approval
from anneal.adapters.pydantic_ai.arguments import judged_args, rewritten_args
from anneal.adapters.pydantic_ai.history import result_text
from anneal.adapters.pydantic_ai.state import AgentRunState
from anneal.adapters.steps import Steps, adrive
from anneal.conditions.values import same
from anneal.model.effects import DecisionKind
from anneal.runtime.snapshot import as_json


@dataclass
class JudgedToolset(WrapperToolset[Any]):
    state: AgentRunState
    at_hand: dict[str, ToolsetTool[Any]] = field(default_factory=dict)
    """The tools that may be called ahead of another or in its place: none that needs approval."""

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self.wrapped.get_tools(ctx)
        self.at_hand = {name: tool for name, tool in tools.items() if tool.tool_def.kind == "function"}
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        governor, state, id = current(), self.state, ctx.tool_call_id or new_call_id()
        schema = tool.tool_def.parameters_json_schema
        args = judged_args(tool_args, schema, ctx._tool_call.args_as_dict() if ctx._tool_call else {})
        is_confirmed = take_approval(state, ctx, args)

        def execute(made: AllowedCall) -> Steps[Result]:
            is_own = made.tool == name and not isinstance(made, Lookup)
            target, valid = tool if is_own else self.at_hand[made.tool], tool_args
            own = replace(ctx, tool_name=made.tool, tool_call_approved=is_own and is_confirmed)
            if not isinstance(made, Lookup):
                state.made[id] = plain_call(made)
            if not (is_own and same(made.args, args)):
                validate = partial(target.args_validator.validate_python, context=ctx.validation_context)
                valid = rewritten_args(tool_args, schema, args, made.args, validate) if is_own else validate(made.args)
                if target.args_validator_func:
                    yield partial(target.args_validator_func, own, **valid)
            try:
                returned = yield partial(self.wrapped.call_tool, made.tool, valid, own, target)
            except (CallDeferred, ApprovalRequired) as deferral:
                if isinstance(made, Lookup):
                    raise ToolFailed("This call has no answer at once.") from None
                if isinstance(deferral, CallDeferred):
                    defer(state, made)
                    if not (is_own and same(made.args, args)):
                        state.keep(id, note=f"{rewrite_note(made)}\n")
                raise
            return Result(_value(returned), native=returned)

        steps = governor.calling(
            name,
            args,
            execute,
            call_id=id,
            tools=self.at_hand,
            can_pause=not governor.nested,
            interrupts=(ApprovalRequired,),
            deferrals=(CallDeferred,),
        )
        if isinstance(outcome := await adrive(steps), ApprovalPause):
            raise asking(state, ctx, outcome, is_confirmed=is_confirmed)
        if isinstance(outcome, Refusal):
            if outcome.kind == DecisionKind.SKIP:
                return outcome.text
            raise ToolFailed(outcome.text)
        if isinstance(outcome.native, str):
            return outcome.note + outcome.native
        state.notes[id] = outcome.note  # other hooks expect the tool's own type, so it is added after them
        return outcome.native


def defer(state: AgentRunState, call: AllowedCall) -> None:
    state.deferred[call.id] = call
    state.keep(call.id, made=plain_call(call))


def plain_call(call: AllowedCall) -> dict[str, Any]:
    return {"tool": call.tool, "args": json.loads(as_json(call.args))}


def _value(returned: Any) -> Any:
    """As a later request will read it from the history, where a list of files and one text is that text."""
    value = returned.return_value if isinstance(returned, ToolReturn) else returned
    part = ToolReturnPart("", value)
    return result_text(part) if part.files else value
