"""The built-in loop. Needs the `models` extra and OPENAI_API_KEY."""

from pathlib import Path

from anneal import Interceptor
from anneal.adapters import GovernedAgent, Governor


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


agent = GovernedAgent("openai/gpt-4o-mini", tools=[refund])

with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    run = interceptor.start("ticket-42", context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        print(agent.run("Refund 250 on order 7, or as much of it as you may.").reply)
    run.finish(outcome="success")
