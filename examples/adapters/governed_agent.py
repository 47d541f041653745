"""The built-in loop, as a backend uses it. Needs the `models` extra and OPENAI_API_KEY."""

from pathlib import Path

from anneal import Interceptor
from anneal.adapters import GovernedAgent, Governor


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


agent = GovernedAgent("openai/gpt-4o-mini", tools=[refund])
histories: dict[str, list] = {}  # a real backend keeps these in its database


def handle(ticket: str, text: str) -> str:
    """One request. Its run is new, and learns of the earlier turns from `history`."""
    run = interceptor.start(ticket, context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        turn = agent.run(text, history=histories.get(ticket, []))
    histories[ticket] = turn.messages
    return turn.reply


with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    print(handle("ticket-42", "Refund 250 on order 7, or as much of it as you may."))
    interceptor.report("ticket-42", "success")
