"""The OpenAI Agents SDK. Needs the `openai-agents` extra and OPENAI_API_KEY."""

from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.openai_agents import govern

set_tracing_disabled(True)


@function_tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


agent = govern(Agent("clerk", model=OpenAIChatCompletionsModel("gpt-4o-mini", AsyncOpenAI()), tools=[refund]))


def answer(interceptor: Interceptor, ticket: str, text: str) -> str:
    """One turn. Its run is new, and goes on from the ticket's earlier turns, which the session holds."""
    run = interceptor.start(ticket, context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        result = Runner.run_sync(agent, text, session=sessions[ticket])
    run.finish()
    return result.final_output


sessions = {"ticket-42": SQLiteSession("ticket-42")}  # in memory; a real backend gives it a database

with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    print(answer(interceptor, "ticket-42", "Refund 250 on order 7, or as much of it as you may."))
    interceptor.report("ticket-42", "success")
sessions["ticket-42"].close()
