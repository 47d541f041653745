"""The history of one episode as it stood at each of its calls, on one index that all of them share."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from anneal.conditions.facts import Log, Step
from anneal.conditions.tree import Query
from anneal.conditions.values import MISSING, Gap, objects_in
from anneal.runtime.history import Keys, key_of


class EpisodeIndex:
    """Built for each tool and each combination of keys when that is first asked about."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.is_readable = not any(isinstance(step.args, Gap) or isinstance(step.result, Gap) for step in steps)
        self._calls: dict[tuple[str, Keys], dict[Hashable, list[int]]] = {}
        self._records: dict[Keys, dict[Hashable, tuple[list[int], list[dict[str, Any]]]]] = {}

    def calls(self, tool: str, where: Mapping[str, Any]) -> Sequence[int]:
        names = tuple(where)
        if (index := self._calls.get((tool, names))) is None:
            index = self._calls[tool, names] = {}
            for place, step in enumerate(self.steps):
                if step.tool == tool and isinstance(step.args, dict) and all(name in step.args for name in names):
                    index.setdefault(key_of(step.args, names), []).append(place)
        return index.get(key_of(where, names), ())

    def versions(self, where: Mapping[str, Any]) -> tuple[Sequence[int], Sequence[dict[str, Any]]]:
        """The places at which a record changed, and the record after each."""
        names = tuple(where)
        if (index := self._records.get(names)) is None:
            index = self._records[names] = {}
            for place, step in enumerate(self.steps):
                for fields in objects_in(step.result):
                    if all(name in fields for name in names):
                        places, records = index.setdefault(key_of(fields, names), ([], []))
                        places.append(place)
                        records.append(records[-1] | fields if records else fields)
        return index.get(key_of(where, names), ((), ()))


class HistoryAt:
    """Answers as `log` does, which must hold the first steps of the episode, without going through them."""

    __slots__ = ("_index", "log")

    def __init__(self, index: EpisodeIndex, log: Log) -> None:
        self._index, self.log = index, log

    def ask(self, question: Query, tool: str, where: Mapping[str, Any]) -> Any:
        if not self._index.is_readable or self.log.in_flight or question in (Query.RESULTS, Query.POSITION):
            return self.log.ask(question, tool, where)
        places = self._index.calls(tool, where)
        count = bisect_left(places, len(self.log.done))
        if question == Query.RESULT:
            return self.log.done[places[count - 1]].result if count else MISSING
        return count if question == Query.COUNT else count > 0

    def record(self, where: Mapping[str, Any]) -> Any:
        places, records = self._index.versions(where)
        count = bisect_left(places, len(self.log.done))
        return records[count - 1] if count else MISSING
