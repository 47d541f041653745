"""A simulated help-desk agent, to try `anneal eval` on. It calls no model: seeded chance stands in for its slips."""

from random import Random

from anneal import Run


def right_group(ticket: dict) -> str:
    return "finance" if ticket["amount"] > 1000 else "B" if ticket["tier"] == "VIP" else "A"


def agent(task: dict, run: Run) -> bool:
    """Route one ticket, and say whether it reached the right group."""
    group = right_group(task["context"])
    if Random(run.id).random() < (0.4 if group == "B" else 0.1):
        group = "A"  # the slip: it falls back on the usual team
    decision = run.before_tool("assign_ticket", {"ticket": task["id"], "group": group})
    if decision.kind not in ("allow", "rewrite"):
        return False
    run.after_tool(decision.tool, decision.args, "assigned")
    return decision.args["group"] == right_group(task["context"])
