"""Pydantic AI. Needs the `pydantic-ai` extra, openai and OPENAI_API_KEY."""

from pathlib import Path

from pydantic_ai import Agent, ModelMessage

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.pydantic_ai import Governed


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


agent = Agent("openai-chat:gpt-4o-mini", tools=[refund], capabilities=[Governed()])


def answer(interceptor: Interceptor, ticket: str, text: str, history: list[ModelMessage]) -> str:
    """One turn. Its run is new, and goes on from the ticket's earlier turns, which `history` holds."""
    run = interceptor.start(ticket, context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        result = agent.run_sync(text, message_history=history)
    run.finish()
    history[:] = result.all_messages()
    return result.output


with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    print(answer(interceptor, "ticket-42", "Refund 250 on order 7, or as much of it as you may.", history=[]))
    interceptor.report("ticket-42", "success")
