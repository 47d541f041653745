"""Event logs as CSV: a row for each event, in any order."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace

from anneal.errors import InputError, did_you_mean
from anneal.traces.builder import Data, Imported
from anneal.traces.cases import LogEvent, episode_of
from anneal.traces.cells import CellParser, looks_like_time, numeric_time
from anneal.traces.groups import Groups
from anneal.traces.records import Record
from anneal.traces.tables import Header, Names, Table
from anneal.traces.unread import Unread

USUAL: Names = {
    "case": ("case:concept:name", "case id", "case", "case key", "case number", "case name", "trace id", "trace"),
    "activity": ("concept:name", "activity", "activity name", "event name", "event", "action", "task", "activity id"),
    "time": (
        *("time:timestamp", "timestamp", "complete timestamp", "end timestamp", "end time", "event time"),
        *("date time", "start timestamp", "start time", "created at", "time", "end date", "start date", "date"),
    ),
}
_OF_TIME = re.compile(r"time|date|stamp|epoch|(\b|_)(ts|at)$", re.IGNORECASE)
_OF_CASE = ("case:", "(case)")  # as pm4py and Disco mark a case's attributes


def names(columns: Mapping[str, str]) -> Names:
    if unknown := sorted(columns.keys() - USUAL.keys()):
        raise InputError(f"a column cannot be the {unknown[0]!r}", hint=did_you_mean(unknown[0], USUAL))
    return {role: [name] for role, name in columns.items()} | {r: USUAL[r] for r in USUAL if r not in columns}


def header_of(table: Table, columns: Mapping[str, str]) -> Header | None:
    return table.header(names(columns), "case", "activity", *columns)


def missing_column(table: Table, columns: Mapping[str, str]) -> InputError:
    best = max(table.headers(names(columns)), key=lambda header: (len(header.roles), len(header.names)))
    role = next(role for role in (*columns, "case", "activity") if role not in best.roles)
    what = f"is called {columns[role]!r}" if role in columns else f"holds the {role}"
    hint = f"say which with --column {role}=NAME; found: {', '.join(name[:30] for name in best.names[:20])}"
    return InputError(f"no column {what}", place=f"{table.name}:{best.line}", hint=hint)


def read(table: Table, header: Header, parser: CellParser) -> Iterator[Record]:
    if twice := next((name for name in header.names if name and header.names.count(name) > 1), None):
        raise InputError(f"two columns are called {twice!r}", place=f"{table.name}:{header.line}", hint="rename one")
    labels = header.roles["case"], header.roles["activity"]
    timelike = Counter[int]()  # for each other column, the values that look like times less those that do not
    with closing(Groups()) as groups:
        for place, cells in table.rows(header):
            if isinstance(cells, InputError):
                yield Record(place, cells)
            elif not cells[labels[0]]:
                yield Record(place, InputError(f"{header.names[labels[0]]!r} is empty", place=place))
            else:
                for column, text in enumerate(cells):
                    if column not in labels:
                        parser.note(column, text)
                        if text and "time" not in header.roles:
                            timelike[column] += 1 if _is_time(text, header.names[column], parser) else -1
                groups.add(cells[labels[0]], place, (place, cells))
        times = [column for column, lead in timelike.items() if lead > 0 and not _owner(header.names[column])[0]]
        if parser.time_format and timelike and "time" not in header.roles:
            if len(times) != 1:
                problem = f"{'several columns have' if times else 'no column has'} times like {parser.time_format!r}"
                raise InputError(problem, place=f"{table.name}:{header.line}", hint="say which with --column time=NAME")
            header = replace(header, roles=header.roles | {"time": times.pop()})
        for column in times:
            hint = "events keep the order of their rows, unless you give --column time=NAME or --time-format"
            yield Record(f"{table.name}:{header.line}", Unread(f"time column {header.names[column][:100]!r}", hint))
        for place, rows in groups.groups():
            try:
                yield Record(place, rows if isinstance(rows, InputError) else _case(rows, header, parser))
            except InputError as error:
                yield Record(error.place or place, error)


def _is_time(text: str, name: str, parser: CellParser) -> bool:
    """A number could be anything, so it counts only under a name that speaks of time."""
    if parser.time_format:
        return bool(parser.as_formatted(text))
    return looks_like_time(text) or bool(_OF_TIME.search(name) and numeric_time(text))


def _case(rows: list[tuple[str, list[str]]], header: Header, parser: CellParser) -> Imported:
    roles = header.roles
    others = [(n, *_owner(name)) for n, name in enumerate(header.names) if name and n not in roles.values()]
    context: Data = {}
    events = []
    for place, cells in rows:
        attributes: Data = {}
        try:
            if not (activity := cells[roles["activity"]]):
                hint = "each row below the header must be an event; --skip-invalid leaves out this case"
                raise InputError(f"{header.names[roles['activity']]!r} is empty", hint=hint)
            stamp = cells[roles["time"]] if "time" in roles else ""
            events.append(LogEvent(activity, parser.time(stamp) if stamp else None, attributes))
            for column, of_case, name in others:
                if cells[column] and name not in (owner := context if of_case else attributes):
                    value = parser.value(column, cells[column])
                    if value is not None:
                        owner[name] = value
        except InputError as error:
            raise InputError(error.message, place=place, hint=error.hint) from None
    return episode_of(rows[0][1][roles["case"]], context, events)


def _owner(name: str) -> tuple[bool, str]:
    prefix = next((prefix for prefix in _OF_CASE if name.lower().startswith(prefix)), "")
    return bool(prefix), name[len(prefix) :].strip()
