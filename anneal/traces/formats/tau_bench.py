"""Results of τ-bench and τ²-bench."""

from collections.abc import Iterator, Mapping
from typing import Any

from anneal.conditions.values import is_number
from anneal.traces.builder import Data, Imported, call, fingerprint, present, result, said, turn
from anneal.traces.formats.openai_chat import modern

_TOLERANCE = 1e-6  # the benchmarks' own test of a full reward


def fits(record: Data) -> bool:
    return "traj" in record and "task_id" in record


def fits_tau2(record: Data) -> bool:
    return "task_id" in record and "messages" in record and ("reward_info" in record or "termination_reason" in record)


def read(record: Data) -> Imported:
    messages = [modern(message) for message in record["traj"]]
    return Imported(_episode(record, messages, record.get("reward")), record)


def read_tau2(record: Data, envelope: Mapping[str, Any]) -> Imported:
    info = envelope.get("info") or {}
    reward = (record.get("reward_info") or {}).get("reward")
    episode = _episode(record, list(_agent_side(record["messages"])), reward)
    episode |= present(id=record.get("id"), model=(info.get("agent_info") or {}).get("llm"))
    return Imported(episode, {"info": info, "reward": reward} | record)


def _episode(record: Data, messages: list[Data], reward: Any) -> Data:
    """Every model's run has the same tasks and trials, so the id also depends on what was said."""
    task, trial = str(record["task_id"]), record.get("trial")
    outcome = ("success" if reward >= 1 - _TOLERANCE else "failure") if is_number(reward) else None
    id = f"tau-{task[:200]}-{trial or 0}-{fingerprint(messages)}"
    return present(id=id, messages=messages, outcome=outcome, task=task, trial=trial)


def _agent_side(messages: list[Data]) -> Iterator[Data]:
    """The simulated user may have tools too. The agent neither makes those calls nor sees their results."""
    for message in (each for entry in messages for each in entry.get("tool_messages") or [entry]):
        role, content = message["role"], message.get("content")
        if role == "assistant":
            made = message.get("tool_calls") or ()
            yield turn(content, [call(each.get("id"), each["name"], each.get("arguments")) for each in made])
        elif role == "tool":
            if message.get("requestor") != "user":
                yield result(message.get("id"), content, message.get("error") or None)
        elif content:
            yield said(role, content)
