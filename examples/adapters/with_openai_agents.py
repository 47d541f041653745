"""The OpenAI Agents SDK. Needs the `openai-agents` extra and OPENAI_API_KEY."""

from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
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

with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    run = interceptor.start("ticket-42", context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        print(Runner.run_sync(agent, "Refund 250 on order 7, or as much of it as you may.").final_output)
    run.finish(outcome="success")
