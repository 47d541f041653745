"""A run's calls, indexed so that a look-up costs the same at step 1,000 as at step 10."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from anneal.conditions.facts import Log, Step
from anneal.conditions.tree import Query
from anneal.conditions.values import MISSING, UNKNOWN, Gap, holds_unknown, is_gap, objects_in, same

_Index = dict[Hashable, list[int]]
"""For each combination of argument values, the places of the calls that had it."""
Flying = tuple[str | None, str, Any, Any]
"""A call that was let through and has not been answered: its id, tool and arguments, and when it was asked about."""
Keys = tuple[str, ...]

# Reading a member off its class would cost every look-up.
_CALLED, _RESULT, _LATEST = Query.CALLED, Query.RESULT, (Query.RESULT, Query.POSITION)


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


def key_of(fields: Mapping[str, Any], names: Keys) -> Hashable:
    return tuple([_frozen(fields[name]) for name in names])


class _Calls:
    """The finished calls of one tool. An index is built when its combination of arguments is first asked about."""

    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps
        self._places: list[int] = []
        self._indexes: dict[Keys, _Index] = {}
        self._latest_unreadable = -1

    def add(self, place: int) -> None:
        self._places.append(place)
        if isinstance(self._steps[place].args, Gap):
            self._latest_unreadable = place
        for names, index in self._indexes.items():
            self._file(index, names, place)

    def _file(self, index: _Index, names: Keys, place: int) -> None:
        args = self._steps[place].args
        if not isinstance(args, Gap) and all(name in args for name in names):
            index.setdefault(key_of(args, names), []).append(place)

    def find(self, where: Mapping[str, Any]) -> tuple[Sequence[int], int]:
        """The places of the calls that fit, and that of the latest which cannot be told, or -1."""
        if not where:
            return self._places, -1
        names = tuple(where)
        if (index := self._indexes.get(names)) is None:
            index = self._indexes[names] = {}
            for place in self._places:
                self._file(index, names, place)
        return index.get(key_of(where, names), ()), self._latest_unreadable


def _merge(result: Any, indexes: Mapping[Keys, dict[Hashable, dict[str, Any]]]) -> None:
    for fields in objects_in(result):
        for names, records in indexes.items():
            if all(name in fields for name in names):
                key = key_of(fields, names)
                records[key] = records[key] | fields if key in records else fields


class IndexedHistory:
    __slots__ = ("_calls", "_is_unsure", "_records", "_steps", "in_flight")

    def __init__(self, in_flight: list[Flying] | None = None, record_keys: Iterable[Keys] = ()) -> None:
        """Results are indexed by `record_keys` as they come, and by any other keys once those are asked for."""
        self._steps: list[Step] = []
        self._calls: dict[str, _Calls] = {}
        self._records: dict[Keys, dict[Hashable, dict[str, Any]]] = {names: {} for names in record_keys}
        self._is_unsure = False  # some argument is unknown, which no index can hold
        self.in_flight = [] if in_flight is None else in_flight

    def add(self, step: Step) -> None:
        self._steps.append(step)
        self._is_unsure |= step.args is not UNKNOWN and holds_unknown(step.args)
        if step.tool not in self._calls:
            self._calls[step.tool] = _Calls(self._steps)
        self._calls[step.tool].add(len(self._steps) - 1)
        if self._records:
            _merge(step.result, self._records)

    def land(self, call_id: str | None, tool: str | None, args: Any) -> Any:
        """Take a call out of flight: the one with this id, else the oldest just like it, else its tool's oldest."""
        flying = list(enumerate(self.in_flight))
        named = [i for i, call in flying if call_id is not None and call[0] == call_id]
        unnamed = [i for i, call in flying if call[1] == tool and None in (call[0], call_id)]
        candidates = [i for i in named if self.in_flight[i][1] == tool] or named or unnamed
        for position in [i for i in candidates if same(self.in_flight[i][2], args)] or candidates:
            return self.in_flight.pop(position)[3]
        return None

    def ask(self, question: Query, tool: str, where: Mapping[str, Any]) -> Any:
        if where and (self._is_unsure or holds_unknown(where)):
            return Log(self._steps, [Step(*call[1:3]) for call in self.in_flight]).ask(question, tool, where)
        calls = self._calls.get(tool)
        places, unsure = calls.find(where) if calls else ((), -1)
        if question == _CALLED:
            return bool(places) or (unsure >= 0 and UNKNOWN)
        if question in _LATEST:
            if unsure > (places[-1] if places else -1):
                return UNKNOWN
            if not places:
                return MISSING
            return self._steps[places[-1]].result if question == _RESULT else places[-1] + 1
        if unsure >= 0:
            return UNKNOWN
        if question == Query.RESULTS:
            results = [self._steps[place].result for place in places]
            return UNKNOWN if any(map(is_gap, results)) else results
        assert question == Query.COUNT, question
        flying = [Step(name, args) for _, name, args, _ in self.in_flight if name == tool]
        more = Log((), flying).ask(question, tool, where) if flying else 0
        return UNKNOWN if more is UNKNOWN else len(places) + more

    def record(self, where: Mapping[str, Any]) -> Any:
        names = tuple(where)
        if (records := self._records.get(names)) is None:
            records = self._records[names] = {}
            for step in self._steps:
                _merge(step.result, {names: records})
        return MISSING if holds_unknown(where) else records.get(key_of(where, names), MISSING)
