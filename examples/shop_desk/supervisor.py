"""A script that stands in for the person who corrects the agent: once for each kind of mistake, with a note."""

from collections.abc import Iterator, Sequence
from typing import Any

from shop_desk.agent import Attempt, calls_in
from shop_desk.desk import Task
from shop_desk.policy import NOTES, broken_rule, right_call


def episode(task: Task, attempt: Attempt) -> dict[str, Any]:
    outcome = "success" if attempt.succeeded else "failure"
    return {key: task[key] for key in ("id", "model", "context")} | {"messages": attempt.messages, "outcome": outcome}


def corrections(tasks: Sequence[Task], attempts: Sequence[Attempt]) -> Iterator[dict[str, Any]]:
    """Of the first breach of each rule."""
    corrected = set[str]()
    for task, attempt in zip(tasks, attempts, strict=True):
        for step, (tool, args, answer) in enumerate(calls_in(attempt.messages)):
            if not answer.startswith("Error") and (rule := broken_rule(task, tool, args)) and rule not in corrected:
                corrected.add(rule)
                right = right_call(task)
                instead = [{"tool": right[0], "args": right[1]}] if right else []
                yield {"wrong": task["id"], "step": step, "instead": instead, "note": NOTES[rule]}
