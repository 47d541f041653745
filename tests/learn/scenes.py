"""Small hand-made episodes, and ways to learn from them and to try what was learned."""

import json
from collections.abc import Sequence
from typing import Any

from anneal.learn.learner import learn
from anneal.learn.lessons import Demonstration, LearnerInput, Lessons, Standing
from anneal.model.decision import Decision, decide, scan
from anneal.model.episode import Call
from anneal.model.trajectory import Trajectory, trajectory_of

Turn = str | tuple[str, dict[str, Any], Any]
"""What the user said, or a call with its result."""


def run(name: str, *turns: Turn, outcome: str | None = "success", **more: Any) -> Trajectory:
    messages: list[dict[str, Any]] = []
    for turn in turns:
        if isinstance(turn, str):
            messages.append({"role": "user", "content": turn})
            continue
        tool, args, result = turn
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": args}}]}
        )
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "tool", "tool_call_id": "1", "content": content})
    return trajectory_of({"id": name, "messages": messages, "outcome": outcome, **more})


def failed(name: str, *turns: Turn, **more: Any) -> Trajectory:
    return run(name, *turns, outcome="failure", **more)


def instead(wrong: Trajectory, step: int, *calls: tuple[str, dict[str, Any]], **more: Any) -> Demonstration:
    return Demonstration(f"fix-{wrong.id}", wrong, None, step, [Call(tool=t, args=a) for t, a in calls], **more)


def pair(wrong: Trajectory, right: Trajectory) -> Demonstration:
    return Demonstration(f"fix-{wrong.id}", wrong, right)


def taught(*shown: Demonstration, history: Sequence[Trajectory] = (), **more: Any) -> Lessons:
    return learn(LearnerInput([*history, *(each.wrong for each in shown)], shown, **more))


def stand(lessons: Lessons, status: str = "active") -> list[Standing]:
    return [Standing(each.patch, status, True, each.corrections, each.episodes) for each in lessons.proposals]


def last_call(lessons: Lessons, *turns: Turn, **more: Any) -> Decision:
    """What the proposed patches decide about the last of some calls."""
    call, facts = list(run("probe", *turns, **more).moments())[-1]
    return decide(scan([each.patch.rule for each in lessons.proposals]), "tool", call.tool, facts)


def assign(group: str) -> Turn:
    return "assign_ticket", {"ticket_id": "T-1001", "group": group}, "ok"


def ticket(tier: str, category: str = "billing", amount: int = 80) -> dict[str, Any]:
    return {"amount": amount, "category": category, "tier": tier}


def reassigned(name: str, tier: str, to: str = "B", category: str = "billing", **more: Any) -> Demonstration:
    wrong = failed(name, assign("A"), context=ticket(tier, category))
    return instead(wrong, 0, ("assign_ticket", {"ticket_id": "T-1001", "group": to}), **more)
