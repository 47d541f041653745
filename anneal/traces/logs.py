"""Logs in which only the first line names the session, as Codex and Gemini CLI write them."""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from typing import NamedTuple

from anneal.traces.builder import Data
from anneal.traces.records import Item

_MARK = "line of a session's log"

Timed = tuple[str, Data]
"""A message after the time at which it was written."""


class LogFormat(NamedTuple):
    name: str
    opens: Callable[[Data, Data | None], bool]
    """Whether a record is a log's first line, given the first line of the log that it would otherwise belong to."""
    continues: Callable[[Data], bool]


class LogLine(NamedTuple):
    format: str
    opening: Data
    record: Data


def marked(found: Iterable[Item], formats: Iterable[LogFormat]) -> Iterator[Item]:
    """Put each line of a log in a record from which `line_of` tells its format and its session."""
    current, opening = None, None
    for item in found:
        if isinstance(record := item.value, dict):
            if begun := next((each for each in formats if each.opens(record, opening)), None):
                current, opening = begun, record
            if current and opening and (begun or current.continues(record)):
                item = item._replace(value={_MARK: LogLine(current.name, opening, record)})
        yield item


def line_of(record: Data, format: str) -> LogLine | None:
    line = record.get(_MARK)
    return line if isinstance(line, LogLine) and line.format == format else None


def separate(lines: list[tuple[bool, Data]]) -> list[list[Data]]:
    """The logs that these lines make, each flagged where it is a first one. A copy or an earlier copy is left out."""
    logs: list[list[Data]] = []
    for is_first, record in lines:
        if is_first or not logs:
            logs.append([])
        logs[-1].append(record)

    def is_copy(number: int, log: list[Data]) -> bool:
        return any(other[: len(log)] == log and (len(other), -n) > (len(log), -number) for n, other in enumerate(logs))

    return [log for number, log in enumerate(logs) if not is_copy(number, log)]


def interleaved(agents: Iterable[Iterable[Timed]]) -> list[Data]:
    """The messages of several agents by time. Each agent's keep their order."""
    return [message for _, message in merge(*agents, key=lambda timed: timed[0])]
