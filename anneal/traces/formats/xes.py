"""XES event logs (IEEE 1849)."""

import math
from collections.abc import Iterator
from typing import IO, Any, NoReturn
from xml.parsers import expat

from anneal.conditions.values import MAX_NESTING, instant
from anneal.errors import InputError
from anneal.traces.builder import Data
from anneal.traces.cases import LogEvent, episode_of
from anneal.traces.records import MAX_RECORD, Record, too_large

_CHUNK = 2**20
_NAME, _TIME = "concept:name", "time:timestamp"


def read(file: IO[bytes], name: str) -> Iterator[Record]:
    log, held = _Log(name), 0
    while True:
        chunk = file.read(_CHUNK)
        try:
            log.parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            raise InputError(f"not XML: {expat.ErrorString(error.code)}", place=f"{name}:{error.lineno}") from None
        except InputError:
            raise
        except (LookupError, ValueError):
            raise InputError("its encoding cannot be read", place=name, hint="save it as UTF-8") from None
        held = 0 if log.cases else held + len(chunk)
        if held > MAX_RECORD:
            raise too_large("a case", log.place)
        yield from log.cases
        log.cases.clear()
        if not chunk:
            return


class _Log:
    """Builds cases as the parser passes. No tree is kept, so memory does not grow with the log."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cases: list[Record] = []
        self.open: list[Data | list[Any] | None] = []  # where each open element puts its children, if anywhere
        self.events: list[LogEvent] = []
        self.start = name
        self.fault: InputError | None = None
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._enter, self._leave
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype

    @property
    def place(self) -> str:
        return f"{self.name}:{self.parser.CurrentLineNumber}"

    def _refuse_doctype(self, *_: object) -> NoReturn:
        """Entities can only be declared in a DOCTYPE, so without one none can expand or read a file."""
        raise InputError("XES has no DOCTYPE, and one is not read", place=self.place, hint="remove it")

    def _enter(self, tag: str, given: dict[str, str]) -> None:
        depth, tag = len(self.open), tag.rpartition(":")[2]
        children: Data | list[Any] | None = None
        if depth == 0:
            if tag != "log":
                raise InputError(f"this XML is not XES: it starts with <{tag}>, not <log>", place=self.place)
        elif depth > MAX_NESTING // 2:
            raise InputError(f"elements may nest {MAX_NESTING // 2} deep", place=self.place)
        elif depth == 1 and tag == "trace":
            children, self.events, self.start, self.fault = {}, [], self.place, None
        elif depth == 1 and tag == "event":
            raise InputError("an event is outside any <trace>", place=self.place, hint="export the log with its cases")
        elif (parent := self.open[-1]) is not None:
            if tag == "event" and depth == 2:
                children = {}
            elif tag == "values":
                children = parent
            else:
                children = [] if tag == "list" else {} if tag == "container" else None
                value = given.get("value") if tag == "string" else self._typed(tag, given, children)
                if isinstance(parent, list):
                    parent.append(value)
                else:
                    parent[given.get("key", "")] = value
        self.open.append(children)

    def _typed(self, tag: str, given: dict[str, str], children: Any) -> Any:
        if children is not None:
            return children
        text = given.get("value", "")
        try:
            if tag == "float":
                return number if math.isfinite(number := float(text)) else None
            if tag == "boolean":
                return text.lower() in ("true", "1")
            return int(text) if tag == "int" else text
        except ValueError:
            return self._mark_invalid(f"{given.get('key')!r} is not a number: {text[:40]!r}")

    def _mark_invalid(self, message: str) -> None:
        self.fault = self.fault or InputError(message, place=self.place)

    def _leave(self, tag: str) -> None:
        attributes = self.open.pop()
        if not isinstance(attributes, dict):
            return
        if len(self.open) == 1:
            name = attributes.pop(_NAME, None)
            case = episode_of(None if name is None else str(name), attributes, self.events)
            self.cases.append(Record(self.start, self.fault or case))
        elif len(self.open) == 2 and tag.endswith("event"):
            activity, stamp = attributes.pop(_NAME, ""), attributes.pop(_TIME, None)
            if (time := instant(stamp)) is None and stamp is not None:
                self._mark_invalid(f"{_TIME} is not an ISO 8601 time: {str(stamp)[:40]!r}")
            if activity in ("", None):
                self._mark_invalid(f"the event has no {_NAME}")
            self.events.append(LogEvent(str(activity), time, attributes))
