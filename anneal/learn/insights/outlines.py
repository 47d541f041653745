"""A run, shrunk to a few small facts about each call, so that thousands of runs fit in memory."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from anneal.conditions.values import MISSING
from anneal.learn.evidence.tools import read_only_tools
from anneal.learn.insights.causes import cause_of
from anneal.learn.priors.names import is_key
from anneal.learn.priors.words import UNSPACED, cue_table, cues, folded, name_words, tool_name_words
from anneal.model.graph import Graph
from anneal.model.trajectory import Attempt, Trajectory

Role = Literal["read", "write", "hand_over", "close"]

LONGEST_VALUE = 60  # longer text is prose, which no two runs word alike
EDGE = 160  # the characters at the start of an answer, or the end of a question, in which consent is looked for


class Step(NamedTuple):
    tool: str
    role: Role
    cause: str | None
    """Why the tool refused the call, if it did."""
    repeats: bool
    """The same call had the same answer before, and no other write came in between."""
    values: tuple[tuple[str, int], ...] = ()
    """Of a write: a hash of each argument but prose."""
    looked_up: tuple[tuple[str, bool], ...] = ()
    """Of a write: for each argument that names something, whether an earlier call dealt with that thing."""
    confirmed: bool = False

    @property
    def wrote(self) -> bool:
        return self.role == "write" and self.cause is None


@dataclass(slots=True, eq=False)
class Outline:
    id: str
    task: str
    """A run that names no task is a task of its own."""
    outcome: str | None
    time: float | None
    steps: tuple[Step, ...]

    @property
    def failed(self) -> bool:
        return self.outcome == "failure"


class Outliner:
    """Takes runs a batch at a time. A tool gets its role from the first batch that calls it."""

    def __init__(self, graph: Graph | None) -> None:
        self.graph = graph
        self.roles: dict[str, Role] = {}

    def meet(self, batch: Sequence[Trajectory]) -> None:
        if new := {call.tool for run in batch for call in run.calls} - self.roles.keys():
            reading = read_only_tools(batch, self.graph)
            for tool in new:
                hands_over = "hand_over" in cues(*tool_name_words(tool))
                self.roles[tool] = "read" if tool in reading else "hand_over" if hands_over else "write"

    def outline(self, run: Trajectory, time: float | None) -> Outline:
        return Outline(run.id, run.task or f"\0{run.id}", run.outcome, time, tuple(self._steps(run)))

    def _steps(self, run: Trajectory) -> Iterator[Step]:
        asked, question, answer = "", "", ""
        since_write: dict[str, Any] = {}
        known = _Known()
        for kind, what in run.events:
            if kind == "agent":
                asked = what
            elif kind == "user":
                question, answer = asked, what
            elif kind == "result" and not what.error:
                known.calls.append(what)
            elif kind == "call":
                args = what.args if isinstance(what.args, dict) else {}
                role = "close" if what is run.calls[-1] and not args else self.roles[what.tool]
                cause = cause_of(what.result, args) if what.error else None
                call = f"{what.tool}{args}"
                repeats = what.result is not MISSING and since_write.get(call, MISSING) == what.result
                step = Step(sys.intern(what.tool), role, cause, repeats)
                if step.wrote:
                    since_write.clear()
                    names = [name for name, value in args.items() if _names_a_thing(name, value)]
                    step = step._replace(
                        values=tuple(_hashed(args)),
                        looked_up=tuple((sys.intern(name), known.has(str(args[name]))) for name in names),
                        confirmed=bool(question) and _is_consent(question, answer),
                    )
                since_write[call] = what.result
                yield step


class _Known:
    """What a run's answered calls have dealt with. A call is turned into text only when a search gets to it."""

    def __init__(self) -> None:
        self.calls: list[Attempt] = []
        self._texts: dict[int, str] = {}

    def has(self, name: str) -> bool:
        if any(isinstance(call.args, dict) and name in call.args.values() for call in self.calls):
            return True
        return any(name in self._text(call) for call in self.calls)

    def _text(self, call: Attempt) -> str:
        if call.index not in self._texts:
            self._texts[call.index] = f"{call.args}{call.result}"
        return self._texts[call.index]


@lru_cache(maxsize=4096)
def _name_cues(name: str) -> frozenset[str]:
    return cues(*name_words(name))


def _names_a_thing(name: str, value: Any) -> bool:
    said = _name_cues(name)
    return type(value) in (str, int) and "secret" not in said and ("identifier" in said or is_key(value))


def _hashed(args: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for name, value in args.items():
        if not (isinstance(value, str) and len(value) > LONGEST_VALUE):
            yield sys.intern(name), hash(_canonical(value))


def _canonical(value: Any) -> Any:
    """The order of a list does not count, and 5 is 5.0."""
    if isinstance(value, dict):
        return frozenset((key, _canonical(part)) for key, part in value.items())
    if isinstance(value, list):
        return tuple(sorted(hash(_canonical(part)) for part in value))
    return value if isinstance(value, str | int | float) else json.dumps(value, default=str)


def _is_consent(question: str, answer: str) -> bool:
    """The user says yes, or has answered a request to confirm."""
    return _says(answer[:EDGE], "assent", "confirm") or _says(question[-EDGE:], "confirm")


def _says(text: str, *wanted: str) -> bool:
    words = [folded(word) for word in re.findall(r"[^\W\d_]+", text)]
    spaced, unspaced = _cue_words(wanted)
    phrases = map("_".join, pairwise(words))
    return not (spaced.isdisjoint(words) and spaced.isdisjoint(phrases)) or any(word in text for word in unspaced)


@cache
def _cue_words(wanted: tuple[str, ...]) -> tuple[frozenset[str], tuple[str, ...]]:
    words = frozenset(word for word, given in cue_table().items() if not given.isdisjoint(wanted))
    return words, tuple(filter(UNSPACED.match, words))
