import asyncio
from functools import partial

import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent
from langchain_core.messages import AIMessage

from anneal import AnnealError
from anneal.adapters.langchain import Governed
from tests.adapters.conformance import FEATURES, Stage, play, refund, scenarios
from tests.adapters.simulated import langchain_model


def drive(stage, mode="sync"):
    def delegate(task: str) -> str:
        """Have a second agent do this."""
        return agent.invoke({"messages": [task]})["messages"][-1].text

    async def streamed():
        return [message async for message, _ in agent.astream(task, stream_mode="messages")]

    agent = create_agent(langchain_model(stage), [*stage.tools, delegate], middleware=[Governed()])
    task = {"messages": [stage.prompt]}
    with stage.governor():
        messages = agent.invoke(task)["messages"] if mode == "sync" else asyncio.run(streamed())
    stage.shown += [message.text for message in messages if isinstance(message, AIMessage)]


@pytest.mark.parametrize("scenario", scenarios(*FEATURES))
@pytest.mark.parametrize("mode", ["sync", "async-streamed"])
def test_conformance(scenario, mode):
    scenario(partial(drive, mode=mode))


def test_a_lone_malformed_call_does_not_end_the_run():
    assert play(drive, [], [("refund", "{oops")], [refund()]).ran == [refund()]


def test_a_hosted_tool_needs_leave():
    stage = Stage([], [])
    agent = partial(create_agent, langchain_model(stage), [{"type": "web_search"}])
    with stage.governor():
        with pytest.raises(AnnealError, match="web_search"):
            agent(middleware=[Governed()]).invoke({"messages": ["Hi."]})
        agent(middleware=[Governed(allow_hosted_tools=True)]).invoke({"messages": ["Hi."]})
    assert len(stage.requests) == 1
