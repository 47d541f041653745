"""Governing plain functions, as a backend does. Needs no model and no key."""

import json
from pathlib import Path

from anneal import Interceptor
from anneal.adapters import Governor, Toolbox

tool = Toolbox()
histories: dict[str, list] = {}  # a real backend keeps these in its database


@tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


def handle(ticket: str, amount: int) -> str:
    """One request. A toolbox keeps no history, so the run is started from the conversation's messages."""
    messages = histories.setdefault(ticket, [])
    run = interceptor.start(ticket, context={"tier": "basic"}, messages=messages)
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)) as governor:
        governor.user_said(text := f"Refund {amount} on order 7.")
        call = {"name": "refund", "arguments": json.dumps({"order": "7", "amount": amount})}  # a model would send this
        answer = tool.answer(call["name"], call["arguments"])
    messages += [
        {"role": "user", "content": text},
        {"role": "assistant", "tool_calls": [{"id": str(len(messages)), "type": "function", "function": call}]},
        {"role": "tool", "tool_call_id": str(len(messages)), "content": answer},
    ]
    return answer


with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    print(handle("ticket-42", 250))
    handle("ticket-42", 100)
    interceptor.report("ticket-42", "success")
