"""The demo's help desk: its tickets, and a simulated agent that works them."""

import json
from itertools import product
from typing import Any, NamedTuple

from anneal import Decision, Interceptor


class Ticket(NamedTuple):
    id: str
    tier: str
    amount: int
    category: str

    @property
    def context(self) -> dict[str, Any]:
        return {"tier": self.tier, "amount": self.amount, "category": self.category}

    def __str__(self) -> str:
        return f"{self.id}, a {self.tier} customer's {self.category} ticket worth {self.amount}"


def past_tickets() -> list[Ticket]:
    """The tickets that the agent has had so far. None came from a VIP."""
    kinds = product((30, 120, 450, 1800), ("billing", "delivery", "account"))
    return [Ticket(f"T-{number}", "basic", *kind) for number, kind in enumerate(kinds, 1)]


def work(interceptor: Interceptor, ticket: Ticket) -> tuple[Decision, dict[str, Any]]:
    """A scripted agent that has never heard of team B. Returns the decision on its assignment, and the episode."""
    run = interceptor.start(ticket.id, ticket.context)
    messages: list[dict[str, Any]] = [{"role": "user", "content": f"Please route ticket {ticket.id}."}]
    run.user_said(messages[0]["content"])
    plan: list[tuple[str, dict[str, Any], Any]] = [
        ("get_ticket", {"ticket": ticket.id}, {"subject": f"A question about {ticket.category}", "status": "open"}),
        ("assign_ticket", {"ticket": ticket.id, "group": "finance" if ticket.amount > 1000 else "A"}, "assigned"),
    ]
    for tool, args, result in plan:
        decision = run.before_tool(tool, args)
        run.after_tool(tool, decision.args or args, result)
        call = {"id": tool, "function": {"name": tool, "arguments": json.dumps(decision.args)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": tool, "content": json.dumps(result)})
    return decision, {"id": ticket.id, "context": ticket.context, "messages": messages}
