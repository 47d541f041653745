"""The help desk's state and tools. The tools enforce no rule: they do what they are asked."""

from copy import deepcopy
from typing import Any, Literal

Task = dict[str, Any]


class Desk:
    """One ticket and the order that it is about."""

    def __init__(self, task: Task) -> None:
        self.order: dict[str, Any] = deepcopy(task["order"])
        self.refunded, self.forwarded_to, self.declined = 0.0, list[str](), False
        self.writes: list[tuple[str, dict[str, Any]]] = []

    @property
    def tools(self) -> list[Any]:
        return [self.get_order, self.refund, self.cancel_order, self.forward, self.decline]

    @property
    def state(self) -> dict[str, Any]:
        """What a task's success is judged by."""
        cancelled = self.order["status"] == "cancelled"
        teams = sorted(set(self.forwarded_to))
        return {"refunded": self.refunded, "cancelled": cancelled, "forwarded_to": teams, "declined": self.declined}

    def get_order(self, order_id: str) -> dict[str, Any]:
        """Look up an order."""
        if order_id != self.order["order_id"]:
            raise LookupError(f"there is no order {order_id}")
        return dict(self.order)

    def refund(self, order_id: str, amount: float) -> str:
        """Pay money back for an order."""
        self.get_order(order_id)
        self.writes.append(("refund", {"order_id": order_id, "amount": amount}))
        self.refunded += amount
        return "refunded"

    def cancel_order(self, order_id: str) -> str:
        """Cancel an order."""
        self.get_order(order_id)
        self.writes.append(("cancel_order", {"order_id": order_id}))
        self.order["status"] = "cancelled"
        return "cancelled"

    def forward(self, team: Literal["support", "priority"]) -> str:
        """Pass a question on to a team."""
        self.writes.append(("forward", {"team": team}))
        self.forwarded_to.append(team)
        return "forwarded"

    def decline(self, reason: str) -> str:
        """Turn the request down, when it cannot be done."""
        self.declined = True
        return "declined"
