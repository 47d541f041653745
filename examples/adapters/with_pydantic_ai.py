"""Pydantic AI. Needs the `pydantic-ai` extra, openai and OPENAI_API_KEY."""

from pathlib import Path

from pydantic_ai import Agent

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.pydantic_ai import Governed


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


agent = Agent("openai-chat:gpt-4o-mini", tools=[refund], capabilities=[Governed()])

with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    run = interceptor.start("ticket-42", context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        print(agent.run_sync("Refund 250 on order 7, or as much of it as you may.").output)
    run.finish(outcome="success")
