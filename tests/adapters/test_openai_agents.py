import asyncio
from functools import partial

import pytest

pytest.importorskip("agents")

from agents import (
    Agent,
    ItemHelpers,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
    set_tracing_disabled,
)
from openai import AsyncOpenAI

from anneal import AnnealError
from anneal.adapters.openai_agents import govern
from tests.adapters.conformance import FEATURES, LIMIT, ONCE, Stage, play, refund, scenarios
from tests.adapters.simulated import endpoint

set_tracing_disabled(True)


def delegating(agent):
    @function_tool
    async def delegate(task: str) -> str:
        return (await Runner.run(agent, task)).final_output

    agent.tools.append(delegate)
    return govern(agent)


def drive(stage, mode="sync", build=delegating):
    async def streamed():
        async for event in Runner.run_streamed(agent, stage.prompt).stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                stage.shown.append(event.data.delta)

    with endpoint(stage) as address, stage.governor():
        model = OpenAIChatCompletionsModel("simulated", AsyncOpenAI(base_url=address, api_key="unused"))
        agent = build(Agent("clerk", model=model, tools=[function_tool(tool) for tool in stage.tools]))
        if mode == "sync":
            stage.shown.append(ItemHelpers.text_message_outputs(Runner.run_sync(agent, stage.prompt).new_items))
        else:
            asyncio.run(streamed())


@pytest.mark.parametrize("scenario", scenarios(*FEATURES))
@pytest.mark.parametrize("mode", ["sync", "async-streamed"])
def test_conformance(scenario, mode):
    scenario(partial(drive, mode=mode))


def front(clerk, **options):
    return govern(Agent("front", model=clerk.model, **options))


@pytest.mark.parametrize(
    ("build", "first"),
    [
        (lambda clerk: front(clerk, handoffs=[clerk]), [("transfer_to_clerk", {})]),
        (lambda clerk: front(clerk, handoffs=[handoff(clerk)]), [("transfer_to_clerk", {})]),
        (lambda clerk: front(clerk, tools=[clerk.as_tool("clerk", "A clerk.")]), [("clerk", {"input": "Refund."})]),
        (lambda clerk: govern(clerk).clone(name="copy"), [refund(900)]),
    ],
    ids=["handoff", "handoff-object", "as-tool", "clone"],
)
def test_the_agents_that_it_reaches_are_governed(build, first):
    assert play(partial(drive, build=build), [LIMIT], first, [refund(1000)], [refund()]).ran == [refund()]


def test_a_handoff_is_judged():
    patch = {"scope": {"tool": "transfer_to_clerk"}, "do": {"block": "The clerk is away."}}
    stage = play(
        partial(drive, build=lambda clerk: front(clerk, handoffs=[clerk])), [patch], [("transfer_to_clerk", {})]
    )
    assert "The clerk is away." in stage.told
    assert stage.answers == {}


def test_a_call_that_failed_does_not_count():
    assert play(drive, [ONCE], [refund("plenty")], [refund()]).ran == [refund()]


def test_a_hosted_tool_needs_leave():
    with pytest.raises(AnnealError, match="web_search"):
        drive(Stage([], []), build=lambda clerk: front(clerk, tools=[WebSearchTool()]))


def test_no_tool_runs_under_a_model_that_replaces_the_governed_one():
    stage = Stage([], [[refund()]])
    with endpoint(stage) as address, stage.governor():
        model = OpenAIChatCompletionsModel("simulated", AsyncOpenAI(base_url=address, api_key="unused"))
        agent = govern(Agent("clerk", tools=[function_tool(tool) for tool in stage.tools]))
        with pytest.raises(UserError) as raised:
            Runner.run_sync(agent, stage.prompt, run_config=RunConfig(model=model))
    assert raised.value.__cause__.place == "RunConfig.model"
    assert stage.ran == []
