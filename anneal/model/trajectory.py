"""An episode as engines read it: calls paired with their results, in the order that a live run would see."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from anneal.conditions.facts import Facts, Log, Step, updated
from anneal.conditions.values import MISSING, Gap, read_args, read_result, with_masked
from anneal.model.machine import Machine

ERROR_PATTERN = r"^(Error\b|\w+Error:)"


@dataclass(slots=True, eq=False)
class Attempt:
    """One tool call. `result` is MISSING where the episode holds no answer to it."""

    index: int
    tool: str
    args: dict[str, Any] | Gap
    result: Any = MISSING
    error: bool = False

    @property
    def succeeded(self) -> bool:
        return self.result is not MISSING and not self.error


class Event(NamedTuple):
    kind: str
    """`user` and `agent` carry text; `call` and `result` the attempt; `context` its changes; `enter` a state."""
    what: Any


@dataclass(slots=True, eq=False)
class Trajectory:
    id: str
    outcome: str | None = None
    task: str | None = None
    time: str | None = None
    context: dict[str, Any] = field(default_factory=dict)
    calls: list[Attempt] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    instructions: str = ""
    """Its system prompt."""
    masked: bool = False
    """Whether secrets in it have been replaced."""

    def moments(self, machine: Machine | None = None) -> Iterator[tuple[Attempt, Facts]]:
        """Each call, with the facts as they stood when it was judged.

        Calls sent in one message are all judged before any of them is answered.
        """
        facts = Facts(context=self.context, now=self.time or MISSING, classes=machine.classes if machine else {})
        position, named = machine.start if machine else frozenset(), None
        done: tuple[Step, ...] = ()
        in_flight: dict[int, Step] = {}
        for kind, what in self.events:
            if kind == "user":
                facts.user_text = what
            elif kind == "agent":
                facts.agent_text = what
            elif kind == "context":
                facts.context = updated(facts.context, what)
            elif kind == "enter":
                position, named = frozenset([what]).intersection(machine.nodes if machine else ()), what
            else:
                facts.args = machine.typed(what.tool, what.args) if machine else what.args
                facts.history = Log(done, tuple(in_flight.values()))
                if kind == "call":
                    yield what, replace(facts, state=named or (machine.state(position, facts) if machine else MISSING))
                    in_flight[what.index] = Step(what.tool, facts.args)
                    continue
                del in_flight[what.index]
                if not what.error:
                    if machine and (moved := machine.advance(position, what.tool, facts)) is not position:
                        position, named = moved, None
                    done += (Step(what.tool, facts.args, what.result),)


def trajectory_of(episode: Mapping[str, Any], error_pattern: str = ERROR_PATTERN) -> Trajectory:
    """Read an episode that has been validated already, given as plain data.

    A result answers the oldest open call with its id, or with no id on either side, the oldest open call.
    One that answers no call is left out.
    """
    outcome, task, time = map(episode.get, ("outcome", "task", "time"))
    found = Trajectory(episode["id"], outcome, task, time, episode.get("context") or {})
    is_error = re.compile(error_pattern).search
    waiting: dict[str | None, list[Attempt]] = {}
    for message in episode["messages"]:
        role, content = message["role"], message.get("content")
        if role == "host":
            changes = (message.get("context") or {}) | dict.fromkeys(message.get("unset") or (), MISSING)
            found.events += [Event("context", changes)] if changes else []
            found.events += [Event("enter", message["state"])] if message.get("state") else []
        elif role == "tool":
            queue = waiting.get(call_id := message.get("tool_call_id")) or waiting.get(None)
            if not queue and call_id is None:
                queue = min(filter(None, waiting.values()), key=lambda calls: calls[0].index, default=None)
            if queue:
                attempt, flag = queue.pop(0), message.get("is_error")
                answer = text_of(content) if _is_parts(content) else content
                attempt.result = read_result(answer)
                attempt.error = isinstance(answer, str) and bool(is_error(answer)) if flag is None else flag
                found.events.append(Event("result", attempt))
        elif role in ("system", "developer"):
            found.instructions = f"{found.instructions}\n\n{text_of(content)}".strip()
        elif role == "user":
            found.events.append(Event("user", text_of(content)))
        elif role == "assistant":
            if text := text_of(content):
                found.events.append(Event("agent", text))
            for call in message.get("tool_calls") or ():
                attempt = Attempt(
                    len(found.calls), call["function"]["name"], read_args(call["function"].get("arguments"))
                )
                waiting.setdefault(call.get("id"), []).append(attempt)
                found.calls.append(attempt)
                found.events.append(Event("call", attempt))
    if episode.get("masked"):
        found.masked, found.context = True, with_masked(found.context)
        for attempt in found.calls:
            attempt.args, attempt.result = with_masked(attempt.args), with_masked(attempt.result)
    return found


def _is_parts(content: Any) -> bool:
    return bool(content) and isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content)


def text_of(content: Any) -> str:
    """The text of a message, whose content is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(
            part["text"] for part in content if isinstance(part, dict) and isinstance(part.get("text"), str)
        )
    return content if isinstance(content, str) else ""
