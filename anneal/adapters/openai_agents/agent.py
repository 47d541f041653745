"""Putting the governed model, tools and ending into an agent."""

from dataclasses import replace
from functools import cache
from inspect import currentframe
from typing import Any, TypeVar

from agents import Agent, FunctionTool, Handoff, ModelProvider, ToolsToFinalOutputResult
from agents.run_internal.turn_resolution import check_for_final_output_from_tools

from anneal.adapters.governor import _entered, current, refuse_hosted
from anneal.adapters.openai_agents.model import GovernedModel
from anneal.adapters.openai_agents.resuming import resume, resumed_turn
from anneal.adapters.openai_agents.scratch import scratch
from anneal.adapters.openai_agents.tools import guarded
from anneal.runtime.snapshot import as_text

A = TypeVar("A", bound=Agent[Any])
_GO_ON = ToolsToFinalOutputResult(is_final_output=False)


def govern(agent: A, *, model_provider: ModelProvider | None = None, allow_hosted_tools: bool = False) -> A:
    """Govern `agent` in place, with its clones and every agent that it hands off to or uses as a tool.

    `model_provider` finds a model that an agent gives by name, as that of a `RunConfig` would.
    """
    if not isinstance(agent, _Governed):
        # The SDK has no hook that can change a call, and `as_tool` and `handoff` hold on to this very object.
        base: type = type(agent)
        agent.__class__ = _governed_class(base)
    if not isinstance(agent.model, GovernedModel):
        agent.model = GovernedModel(agent.model, model_provider, allow_hosted_tools)
    if agent.tool_use_behavior != "run_llm_again" and not isinstance(agent.tool_use_behavior, _JudgedEnding):
        agent.tool_use_behavior = _JudgedEnding(agent.tool_use_behavior)
    return agent


class _Governed(Agent[Any]):
    async def get_all_tools(self, run_context: Any) -> list[Any]:
        """The SDK asks at every turn and on resuming, so MCP tools and anything added since `govern` are covered."""
        turn = resumed_turn(currentframe(), run_context)
        model = govern(self).model
        assert isinstance(model, GovernedModel)
        tools = await super().get_all_tools(run_context)
        functions = {tool.qualified_name: tool for tool in tools if isinstance(tool, FunctionTool)}
        if not model.allow_hosted_tools:
            refuse_hosted([tool.name for tool in tools if not isinstance(tool, FunctionTool)])
        others = [(h._agent_ref and h._agent_ref()) if isinstance(h, Handoff) else h for h in self.handoffs]
        for other in [*others, *(tool._agent_instance for tool in functions.values())]:
            if isinstance(other, Agent):
                govern(other, model_provider=model.provider, allow_hosted_tools=model.allow_hosted_tools)
        tools = [guarded(tool, functions, self) if isinstance(tool, FunctionTool) else tool for tool in tools]
        if turn:
            await resume(turn, tools, model)
        elif _entered.get() and not current().nested:  # loading a saved state asks too, and needs no governor
            scratch().unfiltered = run_context.turn_input
        return tools


@cache
def _governed_class(base: type) -> Any:
    return _Governed if base is Agent else type(base.__name__, (_Governed, base), {})


class _JudgedEnding:
    """A `tool_use_behavior` under which a tool's result ends the turn only if it may go to the user."""

    def __init__(self, behavior: Any) -> None:
        self._stand_in = Agent[Any]("ending", tool_use_behavior=behavior)

    async def __call__(self, context: Any, results: list[Any]) -> ToolsToFinalOutputResult:
        governor, outputs = current(), scratch().outputs
        own = []
        for result in results:
            output = outputs.pop(result.run_item and result.run_item.call_id, [result.output])
            if not output:
                return _GO_ON
            own.append(replace(result, output=output[0]))
        if governor.escalation:
            return _GO_ON
        ending = await check_for_final_output_from_tools(self._stand_in, own, context)
        if ending.is_final_output and (refusal := governor.judge_reply(as_text(ending.final_output), final=True)):
            scratch().feedback.append(("", refusal.text))
            return _GO_ON
        return ending
