"""A run's calls, indexed so that a look-up costs the same at step 1,000 as at step 10."""

from collections.abc import Hashable, Mapping
from typing import Any

from anneal.conditions.facts import Log, Step
from anneal.conditions.values import MISSING, UNKNOWN, Gap, same

_Index = dict[Hashable, tuple[int, int]]
"""For each combination of argument values: how many calls had it, and the position of the latest."""
Flying = tuple[str | None, str, Any, Any]
"""A call that was let through and has not been answered: its id, tool and arguments, and when it was asked about."""


def _frozen(value: Any) -> Hashable:
    """Two values have equal keys exactly where they are `same`."""
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return bool, value
    if isinstance(value, list | tuple):
        return list, *map(_frozen, value)
    if isinstance(value, dict):
        return frozenset((key, _frozen(part)) for key, part in value.items())
    return value if isinstance(value, Hashable) and value == value else object()


class _Calls:
    """The finished calls of one tool. An index is built when its combination of arguments is first asked about."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.indexes: dict[tuple[str, ...], _Index] = {}
        self.latest_unreadable = -1

    def add(self, step: Step) -> None:
        self.steps.append(step)
        if isinstance(step.args, Gap):
            self.latest_unreadable = len(self.steps) - 1
        for names, index in self.indexes.items():
            self._file(index, names, len(self.steps) - 1)

    def _file(self, index: _Index, names: tuple[str, ...], position: int) -> None:
        args = self.steps[position].args
        if not isinstance(args, Gap) and all(name in args for name in names):
            key = tuple([_frozen(args[name]) for name in names])
            index[key] = index.get(key, (0, -1))[0] + 1, position

    def find(self, where: Mapping[str, Any]) -> tuple[int, int, int]:
        """How many calls fit, the position of the latest, and that of the latest which cannot be told."""
        if not where:
            return len(self.steps), len(self.steps) - 1, -1
        names = tuple(where)
        if (index := self.indexes.get(names)) is None:
            index = self.indexes[names] = {}
            for position in range(len(self.steps)):
                self._file(index, names, position)
        return *index.get(tuple([_frozen(value) for value in where.values()]), (0, -1)), self.latest_unreadable


class IndexedHistory:
    __slots__ = ("_calls", "in_flight")

    def __init__(self, in_flight: list[Flying] | None = None) -> None:
        self._calls: dict[str, _Calls] = {}
        self.in_flight = [] if in_flight is None else in_flight

    def add(self, step: Step) -> None:
        if step.tool not in self._calls:
            self._calls[step.tool] = _Calls()
        self._calls[step.tool].add(step)

    def land(self, call_id: str | None, tool: str | None, args: Any) -> Any:
        """Take a call out of flight: the one with this id, else the oldest just like it, else its tool's oldest."""
        flying = list(enumerate(self.in_flight))
        named = [i for i, call in flying if call_id is not None and call[0] == call_id]
        unnamed = [i for i, call in flying if call[1] == tool and None in (call[0], call_id)]
        candidates = [i for i in named if self.in_flight[i][1] == tool] or named or unnamed
        for position in [i for i in candidates if same(self.in_flight[i][2], args)] or candidates:
            return self.in_flight.pop(position)[3]
        return None

    def ask(self, question: str, tool: str, where: Mapping[str, Any]) -> Any:
        calls = self._calls.get(tool)
        count, latest, unsure = calls.find(where) if calls else (0, -1, -1)
        if question == "called":
            return count > 0 or (unsure >= 0 and UNKNOWN)
        if question == "result":
            return UNKNOWN if unsure > latest else calls.steps[latest].result if calls and count else MISSING
        flying = [Step(name, args) for _, name, args, _ in self.in_flight if name == tool]
        more = Log((), flying).ask("count", tool, where) if flying else 0
        return UNKNOWN if unsure >= 0 or more is UNKNOWN else count + more
