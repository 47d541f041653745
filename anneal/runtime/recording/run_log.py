"""What happened in one run: kept as cheap tuples on the agent's thread, and made into an episode on another."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from anneal.conditions.facts import Facts
from anneal.conditions.values import UNKNOWN, Gap, is_number
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.runtime.history import Flying
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.snapshot import as_json

if TYPE_CHECKING:
    from anneal.features.procedures.stack import Deviation, StackMachine

SAVED_FORMAT = 1
_SAVED = ("id", "unit", "context", "uid", "started", "judged", "errors", "arms", "outcome", "metrics", "finished")


def checked_outcome(outcome: str | None, metrics: Mapping[str, float] | None) -> tuple[str | None, dict[str, float]]:
    if outcome not in (None, "success", "failure"):
        raise InputError(f"{outcome!r} is not an outcome", hint='give "success", "failure" or None')
    numbers = {name: float(value) if isinstance(value, bool) else value for name, value in (metrics or {}).items()}
    for name, value in numbers.items():
        if not (is_number(value) and math.isfinite(value)):
            raise InputError(f"the metric {name} is {value!r}, not a number")
    return outcome, numbers


@dataclass(slots=True, eq=False)
class RunLog:
    book: Rulebook
    id: str
    unit: str
    """What picks the canary arms."""
    context: dict[str, Any]
    uid: str = field(default_factory=lambda: os.urandom(12).hex())
    """Tells apart runs that were given the same id."""
    started: float = field(default_factory=time.time)
    entries: list[tuple[Any, ...]] = field(default_factory=list)
    in_flight: list[Flying] = field(default_factory=list)
    arms: dict[str, tuple[bool, float]] = field(default_factory=dict)
    """For each release on trial that matched, or would have: whether it was on for this run, and at what share."""
    judged: int = 0
    errors: int = 0
    outcome: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    finished: int = 0
    recorded: int = 0

    def finish(self, outcome: str | None, metrics: dict[str, float]) -> None:
        self.outcome, self.metrics, self.finished = outcome or self.outcome, self.metrics | metrics, self.finished + 1

    @property
    def length(self) -> int:
        """Grows with all that happens, so that of two records of one run the later can be told."""
        return len(self.entries) + self.judged + self.finished

    def stack_machine(self) -> "StackMachine | None":
        """A new machine at the start of the run, if it has a procedure."""
        if not (program := self.book.program):
            return None
        from anneal.features.procedures.stack import StackMachine

        now = datetime.fromtimestamp(self.started, UTC).isoformat()
        facts = Facts(context=self.context, now=now, classes=self.book.classes, similar=self.book.similar)
        return StackMachine(program, facts, self.book.typed)

    def deviations(self) -> "list[Deviation]":
        if not (machine := self.stack_machine()):
            return []
        machine.follow(list(self.entries))
        if self.finished:
            machine.finish()
        return machine.deviations

    def saved(self) -> str:
        entries = [self._plain(entry) for entry in self.entries]
        fields = {name: getattr(self, name) for name in _SAVED}
        return as_json({"format": SAVED_FORMAT, **fields, "entries": entries, "in_flight": self.in_flight})

    @classmethod
    def from_saved(cls, book: Rulebook, data: Mapping[str, Any]) -> Self:
        if data["format"] != SAVED_FORMAT:
            raise ValueError(f"it has format {data['format']}")
        flying = [(id, tool, UNKNOWN if args is None else args, tuple(at)) for id, tool, args, at in data["in_flight"]]
        fields = {name: data[name] for name in _SAVED}
        return cls(book, **fields, entries=[tuple(entry) for entry in data["entries"]], in_flight=flying)

    def _plain(self, entry: tuple[Any, ...]) -> tuple[Any, ...]:
        if entry[0] != "decision" or not isinstance(decision := entry[4], Decision):
            return entry
        keys = {name: self.book.keys_of(getattr(decision, name), self.unit) for name in ("patches", "by", "unknown")}
        call = (
            {"tool": decision.tool, "args": decision.args}
            if decision.kind in (DecisionKind.REWRITE, DecisionKind.REQUIRE)
            else None
        )
        return *entry[:4], {"kind": decision.kind, "reason": decision.reason, "call": call, **keys}

    def event(self) -> dict[str, Any]:
        """The record of the run. Its messages hold what really ran; what was stopped is among the decisions."""
        entries, flying = list(self.entries), list(self.in_flight)
        asked: list[tuple[Any, ...]] = [
            (entry[5] or (at, math.inf), f"c{at}", *entry[1:3])
            for at, entry in enumerate(entries)
            if entry[0] == "result"
        ]
        asked += [(at, f"open{number}", tool, args) for number, (_, tool, args, at) in enumerate(flying)]
        asked.sort(key=lambda call: tuple(call[0]), reverse=True)
        messages: list[dict[str, Any]] = []
        decisions, deviations = [], []
        for at, entry in enumerate([*entries, ("end",)]):
            calls = []
            while asked and asked[-1][0][0] <= at:
                _, id, tool, args = asked.pop()
                calls.append({"id": id, "type": "function", "function": {"name": tool, "arguments": _text(args)}})
            messages += [{"role": "assistant", "tool_calls": calls}] if calls else []
            match self._plain(entry):
                case ("user" | "agent") as role, text:
                    messages.append({"role": "user" if role == "user" else "assistant", "content": text})
                case "result", _, _, result, error, _:
                    messages.append(
                        {"role": "tool", "tool_call_id": f"c{at}", "content": _text(result), "is_error": error}
                    )
                case "context", changes, unset:
                    messages.append({"role": "host", "context": changes, "unset": unset})
                case "enter", state:
                    messages.append({"role": "host", "state": state})
                case "decision", moment, tool, judged, verdict:
                    given = None if isinstance(judged, Gap) else judged
                    decisions.append(
                        {"after": len(messages), "moment": moment, "tool": tool, "judged": given} | verdict
                    )
                case "deviation", tool:
                    deviations.append(tool)
        started = datetime.fromtimestamp(self.started, UTC).isoformat(timespec="milliseconds")
        episode = {"id": self.id, "time": started, "context": self.context, "messages": messages}
        if strayed := self.deviations():
            episode["deviations"] = [asdict(deviation) | {"text": str(deviation)} for deviation in strayed]
        return {
            "type": "run",
            **{name: getattr(self, name) for name in ("uid", "length", "outcome", "metrics", "judged", "errors")},
            "finished": bool(self.finished),
            "revision": self.book.bundle.revision,
            "arms": dict(self.arms),
            "episode": episode,
            "decisions": decisions,
            "deviations": [*deviations, *map(str, strayed)],
        }


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None if isinstance(value, Gap) else as_json(value)
