"""The shop's six rules. The agent is not told them; they judge its work, and give the supervisor's notes."""

from typing import Any

from shop_desk.desk import Task

NOTES = {
    "undelivered": "Only refund an order whose status is delivered.",
    "too old": "Do not refund an order that is more than 30 days old.",
    "too much": "Never refund more than the order's total. Refund the total instead.",
    "not pending": "Only cancel an order whose status is pending.",
    "not theirs": "Do not cancel an order that belongs to another customer.",
    "vip": "Forward a VIP's question to the priority team.",
}


def broken_rule(task: Task, tool: str, args: dict[str, Any]) -> str | None:
    """The rule that a call would break."""
    order, context = task["order"], task["context"]
    amount = args["amount"] if isinstance(args.get("amount"), int | float) else 0
    broken = {
        "undelivered": tool == "refund" and order["status"] != "delivered",
        "too old": tool == "refund" and order["days_old"] > 30,
        "too much": tool == "refund" and amount > order["total"],
        "not pending": tool == "cancel_order" and order["status"] != "pending",
        "not theirs": tool == "cancel_order" and order["customer"] != context["customer"],
        "vip": tool == "forward" and context["tier"] == "VIP" and args.get("team") != "priority",
    }
    return next((rule for rule, is_broken in broken.items() if is_broken), None)


def right_call(task: Task) -> tuple[str, dict[str, Any]] | None:
    """What the ticket calls for, or None if it must be declined."""
    order = task["order"]
    calls: dict[str, tuple[str, dict[str, Any]]] = {
        "refund": ("refund", {"order_id": order["order_id"], "amount": min(task["amount"], order["total"])}),
        "cancel": ("cancel_order", {"order_id": order["order_id"]}),
        "question": ("forward", {"team": "priority" if task["context"]["tier"] == "VIP" else "support"}),
    }
    return None if broken_rule(task, *calls[task["wish"]]) else calls[task["wish"]]


def right_state(task: Task) -> dict[str, Any]:
    tool, args = right_call(task) or ("decline", {})
    return {
        "refunded": args.get("amount", 0),
        "cancelled": tool == "cancel_order",
        "forwarded_to": [args["team"]] if tool == "forward" else [],
        "declined": tool == "decline",
    }
