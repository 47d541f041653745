"""Governing plain functions. Needs no model and no key."""

from pathlib import Path

from anneal import Interceptor
from anneal.adapters import CallRefusedError, Governor, Toolbox

tool = Toolbox()


@tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    run = interceptor.start("ticket-42", context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        for amount in (250, 100):
            try:
                refund("7", amount)
            except CallRefusedError as refusal:
                print(refusal)  # in an agent, this is the tool reply
    run.finish(outcome="success")
