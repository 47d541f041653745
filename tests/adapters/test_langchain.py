import asyncio
from functools import partial

import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState, StateGraph

from anneal import AnnealError
from anneal.adapters.langchain import Governed
from tests.adapters.backend import backend_scenarios
from tests.adapters.conformance import FEATURES, LIMIT, NO_PROMISES, Stage, play, refund, scenarios
from tests.adapters.langchain_hooks import AsyncSubgraph, Checkpointed, Letter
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


@pytest.mark.parametrize("scenario", backend_scenarios(Checkpointed))
@pytest.mark.parametrize("hooks", [Checkpointed, AsyncSubgraph])
def test_in_a_backend(scenario, hooks):
    scenario(hooks())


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


def test_an_agent_is_governed_as_a_node_of_a_graph():
    stage = Stage([LIMIT], [[refund(1000)], [refund()]])
    agent = create_agent(langchain_model(stage), stage.tools, middleware=[Governed()])
    graph = StateGraph(MessagesState).add_node("clerk", agent).set_entry_point("clerk").compile()
    with stage.governor():
        graph.invoke({"messages": [stage.prompt]})
    assert stage.ran == [refund()]


def test_structured_output_is_judged_as_a_reply():
    stage = Stage([NO_PROMISES], [[("Letter", {"text": text})] for text in ("I guarantee it.", "I will try.")])
    agent = create_agent(langchain_model(stage), response_format=ToolStrategy(Letter), middleware=[Governed()])
    with stage.governor():
        assert agent.invoke({"messages": ["Write."]})["structured_response"].text == "I will try."
