"""A LangChain agent as a backend drives it, with a new run for each request."""

import asyncio
from dataclasses import dataclass
from functools import partial

from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import Command

from anneal.adapters.langchain import Governed
from tests.adapters.backend import Hooks, giving
from tests.adapters.conformance import RUN_ID
from tests.adapters.simulated import langchain_model

THREAD = {"configurable": {"thread_id": RUN_ID}}


def agent_of(stage, *middleware, **options):
    return create_agent(langchain_model(stage), stage.tools, middleware=[*middleware, Governed()], **options)


def send(stage, agent, given, config=THREAD, **options):
    """One request, with a new run."""
    with stage.governor(**options):
        return agent.invoke({"messages": [given]} if isinstance(given, str) else given, config)


def answer(state, approved=True):
    answers = {asked.id: asked.value | {"approved": approved, "by": "manager"} for asked in state["__interrupt__"]}
    return Command(resume=answers)


def ending_with_refund(stage):
    stage.tools[1] = tool(stage.tools[1], return_direct=True)
    return stage


@dataclass
class Letter:
    text: str


class Checkpointed(Hooks):
    forms = ("blocks", "message", "command", "commands")

    def build(self, stage, saver):
        return agent_of(stage, checkpointer=saver)

    def send(self, stage, saver, given, **options):
        return send(stage, self.build(stage, saver), given, **options)

    def turn(self, stage, text, memory):
        self.send(stage, memory := memory or InMemorySaver(), text)
        return memory

    def pause(self, stage):
        state = self.send(stage, saver := InMemorySaver(), stage.prompt, pause=True)
        return (saver, state), [asked.value for asked in state["__interrupt__"]]

    def resume(self, stage, memory, approved):
        stage.shown.append(self.send(stage, memory[0], answer(memory[1], approved), pause=True)["messages"][-1].text)

    def failing(self, stage):
        self.turn(giving(stage, partial(ToolMessage, tool_call_id="call_1", status="error")), stage.prompt, None)

    def in_form(self, stage, form):
        def formed(text):
            blocks = [{"type": "text", "text": text}]
            message = ToolMessage(blocks, tool_call_id=f"call_{len(stage.ran)}")
            command = Command(update={"messages": [message]})
            return {"blocks": blocks, "message": message, "command": command, "commands": [command]}[form]

        self.turn(giving(stage, formed), stage.prompt, None)

    def ending(self, stage):
        stage.shown.append(self.send(ending_with_refund(stage), None, stage.prompt)["messages"][-1].text)

    def structured(self, stage):
        send(stage, agent_of(stage, response_format=ToolStrategy(Letter)), stage.prompt)


class AsyncSubgraph(Checkpointed):
    """Between turns it has only the messages of the graph around it."""

    def send(self, stage, saver, given, **options):
        graph = StateGraph(MessagesState).add_node("clerk", agent_of(stage)).set_entry_point("clerk").compile(saver)
        with stage.governor(**options):
            return asyncio.run(graph.ainvoke({"messages": [given]} if isinstance(given, str) else given, THREAD))
