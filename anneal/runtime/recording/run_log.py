"""The log of one run. The agent's thread appends tuples, and the recording thread turns them into an episode."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Self

from anneal.conditions.values import UNKNOWN, Gap, instant, is_number
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.runtime.history import Flying
from anneal.runtime.observers import Deviation
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.snapshot import as_json

SAVED_FORMAT = 2  # only for a run with a fixed clock, which a reader of format 1 would lose
_SAVED = ("id", "unit", "context", "uid", "started", "judged", "errors", "arms", "outcome", "metrics", "finished")


def checked_outcome(outcome: str | None, metrics: Mapping[str, float] | None) -> tuple[str | None, dict[str, float]]:
    if outcome not in (None, "success", "failure"):
        raise InputError(f"{outcome!r} is not an outcome", hint='give "success", "failure" or None')
    numbers = {name: float(value) if isinstance(value, bool) else value for name, value in (metrics or {}).items()}
    for name, value in numbers.items():
        if not (is_number(value) and math.isfinite(value)):
            raise InputError(f"the metric {name} is {value!r}, not a number")
    return outcome, numbers


def checked_clock(now: str | date) -> str:
    """A fixed clock, spelled as an episode's `time` is, so that a condition reads the same text live and in replay."""
    if not (moment := instant(now.isoformat() if isinstance(now, date) else now)):
        raise InputError(f"now cannot be {now!r}", hint='give a datetime, or ISO text such as "2024-05-15T15:00:00"')
    return moment.isoformat()


@dataclass(slots=True, eq=False)
class RunLog:
    book: Rulebook
    id: str
    unit: str
    """The run's id or canary key, which picks its canary arms."""
    context: dict[str, Any]
    now: str | Gap | None = None
    """A fixed clock. Replay fixes it at MISSING for an episode with no time."""
    uid: str = field(default_factory=lambda: os.urandom(12).hex())
    """Tells apart runs that were given the same id."""
    started: float = field(default_factory=time.time)
    entries: list[tuple[Any, ...]] = field(default_factory=list)
    in_flight: list[Flying] = field(default_factory=list)
    arms: dict[str, tuple[bool, float]] = field(default_factory=dict)
    """For each shadow or canary release that matched: whether it was on for this run, and its percentage."""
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
        """Grows with every step, so the later of two records of a run has the greater length."""
        return len(self.entries) + self.judged + self.finished

    def deviations(self) -> list[Deviation]:
        return [deviation for observer in self.book.observers.values() for deviation in observer.deviations(self)]

    def saved(self) -> str:
        entries = [self._plain(entry) for entry in self.entries]
        fields = {name: getattr(self, name) for name in _SAVED}
        head = {"format": SAVED_FORMAT, "now": self.now} if self.now else {"format": 1}
        return as_json({**head, **fields, "entries": entries, "in_flight": self.in_flight})

    @classmethod
    def from_saved(cls, book: Rulebook, data: Mapping[str, Any]) -> Self:
        if data["format"] not in (1, SAVED_FORMAT):
            raise ValueError(f"it has format {data['format']}")
        in_flight = [
            (id, tool, UNKNOWN if args is None else args, tuple(at)) for id, tool, args, at in data["in_flight"]
        ]
        fields = {name: data[name] for name in _SAVED}
        fields["now"] = checked_clock(data["now"]) if "now" in data else None
        return cls(book, **fields, entries=[tuple(entry) for entry in data["entries"]], in_flight=in_flight)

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
        # The run may go on meanwhile. Its length is read first, so that its next record always outranks this one.
        length, finished = self.length, bool(self.finished)
        entries, in_flight = list(self.entries), list(self.in_flight)
        asked: list[tuple[Any, ...]] = [
            (entry[5] or (at, math.inf), f"c{at}", *entry[1:3])
            for at, entry in enumerate(entries)
            if entry[0] == "result"
        ]
        asked += [(at, f"open{number}", tool, args) for number, (_, tool, args, at) in enumerate(in_flight)]
        asked.sort(key=lambda call: tuple(call[0]), reverse=True)
        messages: list[dict[str, Any]] = []
        decisions, deviations = [], []
        for at, entry in enumerate([*entries, ("end",)]):
            calls = []
            while asked and asked[-1][0][0] <= at:
                _, id, tool, args = asked.pop()
                calls.append({"id": id, "type": "function", "function": {"name": tool, "arguments": _text(args)}})
            if calls:
                messages.append({"role": "assistant", "tool_calls": calls})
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
        if observed := self.deviations():
            episode["deviations"] = [asdict(deviation) | {"text": str(deviation)} for deviation in observed]
        return {
            "type": "run",
            **{name: getattr(self, name) for name in ("uid", "outcome", "metrics", "judged", "errors")},
            **({"now": self.now} if self.now else {}),
            "length": length,
            "finished": finished,
            "revision": self.book.bundle.revision,
            "arms": dict(self.arms),
            "episode": episode,
            "decisions": decisions,
            "deviations": [*deviations, *map(str, observed)],
        }


def _text(value: Any) -> str | None:
    if isinstance(value, Gap):
        return None
    return value if isinstance(value, str) else as_json(value)
