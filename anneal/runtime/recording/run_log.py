"""The log of one run. The agent's thread appends tuples, and the recording thread turns them into an episode."""

import json
import logging
import math
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Self

from anneal.conditions.values import UNKNOWN, Gap, instant
from anneal.errors import InputError
from anneal.model.decision import Decision
from anneal.model.effects import DecisionKind
from anneal.runtime.history import Flying
from anneal.runtime.observers import Deviation
from anneal.runtime.rulebook import Rulebook
from anneal.runtime.snapshot import as_json, snapshot

FORMATS = (1, 2, 3)
"""Of a saved run. 2 has a fixed clock and 3 an unknown value, each of which a reader of the one before would lose."""
LONGEST_ID = 300
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
log = logging.getLogger("anneal")
_SAVED = ("id", "unit", "context", "uid", "started", "judged", "errors", "arms", "outcome", "metrics", "finished")


def checked_outcome(outcome: str | None, metrics: Mapping[str, float] | None) -> tuple[str | None, dict[str, float]]:
    if outcome not in (None, "success", "failure"):
        raise InputError(f"{outcome!r} is not an outcome", hint='give "success", "failure" or None')
    numbers = {}
    for name, given in (metrics or {}).items():
        if (value := snapshot(given)) is UNKNOWN:
            log.warning("the metric %s is left out, as it is no finite number", name)
        elif isinstance(value, int | float):
            numbers[str(snapshot(name))] = float(value) if isinstance(value, bool) else value
        else:
            raise InputError(f"the metric {name} is {value!r}, not a number")
    return outcome, numbers


def checked_id(id: object) -> str:
    """Refuses now what the workspace would refuse later, when nobody is there to hear of it."""
    text = str(id)
    if not 0 < len(text) <= LONGEST_ID or _UNSTORABLE.search(text):
        hint = f"give 1 to {LONGEST_ID} characters of Unicode text, with no NUL"
        raise InputError(f"a run's id cannot be {text[:40]!r}{'...' * (len(text) > 40)}", hint=hint)
    return text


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
    amended: Rulebook | None = None
    """What a rollback, a pause or an emergency block has made of `book`."""

    def amend(self, book: Rulebook) -> None:
        """The decisions so far keep the versions that made them."""
        if book is not (self.amended or self.book):
            self.entries[:] = [self.plain(entry) for entry in self.entries]
            self.amended = book

    def move_to(self, book: Rulebook) -> None:
        self.amend(book)
        self.book, self.amended, self.arms = book, None, book.edit_arms(self.unit) | self.arms

    def keys_of(self, ids: Sequence[str]) -> list[str]:
        return (self.amended or self.book).keys_of(ids, self.unit)

    def finish(self, outcome: str | None, metrics: dict[str, float]) -> None:
        self.outcome, self.metrics, self.finished = outcome or self.outcome, self.metrics | metrics, self.finished + 1

    @property
    def length(self) -> int:
        """Grows with every step, so the later of two records of a run has the greater length."""
        return len(self.entries) + self.judged + self.finished

    def deviations(self) -> list[Deviation]:
        return [deviation for observer in self.book.observers.values() for deviation in observer.deviations(self)]

    def saved(self) -> str:
        """An unknown value is written as a word of this text's own, which no other value can spell."""
        data = {name: getattr(self, name) for name in _SAVED}
        data |= {"entries": [self.plain(entry) for entry in self.entries], "in_flight": self.in_flight}
        data |= {"format": 2, "now": self.now} if self.now else {"format": 1}
        word = os.urandom(12).hex()
        text = json.dumps(data, default=lambda gap: word if gap is UNKNOWN else None, separators=(",", ":"))
        return as_json(json.loads(text) | {"format": 3, "unknown": word}) if word in text else text

    @classmethod
    def from_saved(cls, book: Rulebook, data: Mapping[str, Any]) -> Self:
        if data["format"] not in FORMATS:
            raise ValueError(f"it has format {data['format']}")
        if "unknown" in data:
            data = _with_unknown(data, data["unknown"])
        in_flight = [
            (id, tool, UNKNOWN if args is None else args, tuple(at)) for id, tool, args, at in data["in_flight"]
        ]
        fields = {name: data[name] for name in _SAVED}
        fields["now"] = checked_clock(data["now"]) if "now" in data else None
        return cls(book, **fields, entries=[tuple(entry) for entry in data["entries"]], in_flight=in_flight)

    def plain(self, entry: tuple[Any, ...]) -> tuple[Any, ...]:
        """The entry with a decision as data, and its patches as `id@version`."""
        if entry[0] != "decision" or not isinstance(decision := entry[4], Decision):
            return entry
        keys = {name: self.keys_of(getattr(decision, name)) for name in ("patches", "by", "unknown")}
        is_other_call = decision.kind in (DecisionKind.REWRITE, DecisionKind.REQUIRE)
        call = {"tool": decision.tool, "args": decision.args} if is_other_call else None
        approval = {"approval": decision.approval} if decision.approval else {}
        return *entry[:4], {"kind": decision.kind, "reason": decision.reason, "call": call, **keys, **approval}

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
        decisions, deviations, read = [], [], 0
        for at, entry in enumerate([*entries, ("end",)]):
            calls = []
            while asked and asked[-1][0][0] <= at:
                _, id, tool, args = asked.pop()
                calls.append({"id": id, "type": "function", "function": {"name": tool, "arguments": _text(args)}})
            if calls:
                messages.append({"role": "assistant", "tool_calls": calls})
            match self.plain(entry):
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
                case ("read",):
                    read = len(messages)
        started = datetime.fromtimestamp(self.started, UTC).isoformat(timespec="milliseconds")
        episode = {"id": self.id, "time": started, "context": self.context, "messages": messages}
        if observed := self.deviations():
            episode["deviations"] = [asdict(deviation) | {"text": str(deviation)} for deviation in observed]
        return {
            "type": "run",
            **{name: getattr(self, name) for name in ("uid", "outcome", "metrics", "judged", "errors")},
            **({"now": self.now} if self.now else {}),
            **({"read": read} if read else {}),
            "length": length,
            "finished": finished,
            "revision": self.book.bundle.revision,
            "arms": dict(self.arms),
            "episode": episode,
            "decisions": decisions,
            "deviations": [*deviations, *map(str, observed)],
        }


def _with_unknown(value: Any, word: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_unknown(part, word) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_unknown(part, word) for part in value]
    return UNKNOWN if value == word else value


def _text(value: Any) -> str | None:
    if isinstance(value, Gap):
        return None
    return value if isinstance(value, str) else as_json(value)
