"""SWE-agent's `.traj` files."""

from collections.abc import Iterator
from pathlib import PurePath

from anneal.conditions.values import get, read_result
from anneal.model.trajectory import text_of
from anneal.traces.builder import Data, Imported, call, fingerprint, present, result, said, turn


def fits(record: Data) -> bool:
    return isinstance(record.get("trajectory"), list) and any(key in record for key in ("history", "environment"))


def read(record: Data, file: str) -> Imported:
    """`trajectory` has every step and its raw result; `history` has the prompt, and the arguments by name."""
    history = [message for message in record.get("history") or () if not message.get("is_demo")]
    opening = next((n for n, message in enumerate(history) if message["role"] == "assistant"), len(history))
    messages = [said(message["role"], text_of(message.get("content"))) for message in history[:opening]]
    messages += _steps(record["trajectory"], history)
    config = read_result(record.get("replay_config"))
    task, model = get(get(config, "problem_statement"), "id"), get(get(get(config, "agent"), "model"), "name")
    if not isinstance(task, str):  # SWE-agent names the file after the task
        name = PurePath(file).name.removesuffix(".gz")
        task = name.removesuffix(".traj") if name.endswith(".traj") else None
    id = f"{task or 'swe'}-{fingerprint(messages)}"
    episode = present(id=id, messages=messages, task=task, model=model if isinstance(model, str) else None)
    return Imported(episode, (record.get("info") or {}) | record)


def _steps(steps: list[Data], history: list[Data]) -> Iterator[Data]:
    named: dict[str, Data] = {}
    for message in history:
        if message.get("tool_calls"):
            named[str(message.get("action")).strip()] = message["tool_calls"][0]["function"]
    for number, step in enumerate(steps):
        if not (action := (step.get("action") or "").strip()):
            yield turn(step.get("thought"), [])
            continue
        tool = action.split()[0]
        # The history ends before the last call, which is usually a bare `submit`.
        function = named.get(action) or {
            "name": tool,
            "arguments": {} if named and action == tool else {"command": action},
        }
        yield turn(step.get("thought"), [call(f"step-{number}", function["name"], function.get("arguments"))])
        yield result(f"step-{number}", step.get("observation") or "")
