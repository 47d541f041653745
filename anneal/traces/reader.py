"""Episodes from files of any known format. No workspace is needed."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from anneal.errors import InputError
from anneal.model.progress import Progress, quiet
from anneal.traces import detection, logs, outcomes, sources, unread
from anneal.traces.builder import Imported
from anneal.traces.cells import CellParser, DateOrder, DecimalMark
from anneal.traces.detection import RecordSource
from anneal.traces.formats import csv_log, xes
from anneal.traces.groups import Groups
from anneal.traces.metadata import Mapper
from anneal.traces.outcomes import Label, Score
from anneal.traces.records import Item, Record, items
from anneal.traces.tables import Table
from anneal.traces.unread import Unread, UnreadKind

_JSON_FORMATS = {reader.name: reader for reader in detection.JSON_FORMATS}
# A trace may mix conventions, so each span is read by its own.
_JSON_FORMATS |= dict.fromkeys(["openinference", "jaeger"], _JSON_FORMATS["otel"])
FORMATS = (*sorted(_JSON_FORMATS), "xes", "csv", "outcomes")
_KNOWN = f"known formats: {', '.join(FORMATS)}"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot say about itself."""

    format: str | None = None
    context: Mapping[str, str] = field(default_factory=dict)
    """For each context key, a dotted path in the trace's metadata."""
    score: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The names of a table's `case`, `activity` and `time` columns."""
    time_format: str | None = None
    """For that time column, as `strptime` takes it."""
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    prefix: str = ""
    """Goes before every id."""


def episodes_in(
    paths: Iterable[Path],
    *,
    format: str | None = None,
    progress: Progress = quiet,
    left_out: list[UnreadKind] | None = None,
    **choices: Any,
) -> Iterator[Record]:
    """Each episode as plain data, not yet validated, or the `InputError` that stands in its place.

    `choices` are the other fields of `ReadOptions`. A file that cannot be opened, and a wrong choice, raise.
    The parts that were not understood are counted in `left_out`.
    """
    for place, value in contents(paths, ReadOptions(format=format, **choices), progress):
        if isinstance(value, Label):
            raise InputError("this is a table of outcomes, not of episodes", place=place, hint="`ingest` takes it")
        if not isinstance(value, Unread):
            yield Record(place, value)
        elif left_out is not None:
            unread.count(left_out, value, place)


def contents(paths: Iterable[Path], choices: ReadOptions, progress: Progress = quiet) -> Iterator[Record]:
    """As `episodes_in`, with a `Label` for each row of a table of outcomes, and an `Unread` for each part left out."""
    if choices.format not in (None, *FORMATS):
        raise InputError(f"there is no format {choices.format!r}", hint=_KNOWN)
    mapper = Mapper(choices.context, Score.of(choices.score) if choices.score else None)
    for place, value in _imported(list(sources.files_in(paths)), choices, progress):
        try:
            mapped = mapper.episode(value) if isinstance(value, Imported) else value
            yield Record(place, _prefixed(mapped, choices.prefix) if choices.prefix else mapped)
        except InputError as error:
            yield Record(place, InputError(error.message, place=place, hint=error.hint))
    mapper.finish()


def _prefixed(value: Any, prefix: str) -> Any:
    if isinstance(value, Label):
        return value._replace(id=prefix + value.id)
    has_id = isinstance(value, dict) and type(value.get("id")) in (str, int)
    return value | {"id": f"{prefix}{value['id']}"} if has_id else value


def _imported(files: list[Path], choices: ReadOptions, progress: Progress) -> Iterator[Record]:
    total = sum(file.stat().st_size for file in files) >> 10 if all(file.is_file() for file in files) else None
    done = 0

    def on_read(count: int) -> None:
        nonlocal done
        done += count
        progress("Reading, in kB", done >> 10, total)

    # Grouped across all files: a trace may be exported in several batches, and a session has a file for each agent.
    with closing(Groups()) as groups:
        for file in files:
            with sources.opened(file, on_read) as stream:
                try:
                    yield from _file(stream, file, choices, groups)
                except InputError as error:
                    yield Record(error.place or sources.name_of(file), error)
        for number, (place, parts) in enumerate(groups.groups()):
            progress("Assembling episodes", number, None)
            if isinstance(parts, InputError):
                yield Record(place, parts)
                continue
            reader = _JSON_FORMATS[parts[0][0]]
            for value in _converted(partial(reader.assemble, [part for _, part in parts]), reader.name, place):
                yield Record(place, value)


def _file(stream: io.BufferedReader, path: Path, choices: ReadOptions, groups: Groups) -> Iterator[Record]:
    name, suffix, format = sources.name_of(path), sources.suffix_of(path), choices.format
    opening = stream.peek().removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    if format == "xes" or (not format and (opening == b"<" or suffix == ".xes")):
        return xes.read(stream, name)
    text = io.TextIOWrapper(stream, encoding="utf-8-sig")
    is_json = suffix in sources.JSON_SUFFIXES or (opening in (b"{", b"[") and suffix not in sources.TABLE_SUFFIXES)
    if format in _JSON_FORMATS or (not format and is_json):
        found = logs.marked(_pages(items(text, name, detection.wraps)), detection.LOG_FORMATS)
        return _json(_conversations(found), name, format, groups)
    return _table(Table(text, name), choices)


def _table(table: Table, choices: ReadOptions) -> Iterator[Record]:
    if table.is_empty:
        return iter(())
    if choices.format != "outcomes" and (header := csv_log.header_of(table, choices.columns)):
        parser = CellParser(header.separator, choices.dates, choices.decimal, choices.time_format)
        return csv_log.read(table, header, parser)
    if header := table.header(outcomes.COLUMNS, "id", "outcome"):
        return outcomes.read(table, header)
    if choices.format == "outcomes":
        raise InputError("the columns `id` and `outcome` are missing", place=table.name, hint="add a header row")
    if choices.format or choices.columns or any(header.roles for header in table.headers(csv_log.USUAL)):
        raise csv_log.missing_column(table, choices.columns)
    hint = f"{_KNOWN}; outcomes need the header id,outcome, and a log's columns can be named with --column"
    raise InputError("the format is not known", place=table.name, hint=hint)


def _pages(found: Iterator[Item]) -> Iterator[Item]:
    """Open the envelopes in a list, such as the pages of an API's answer that were saved together."""
    for item in found:
        members = item.value if isinstance(item.value, dict) and item.line else {}
        lists = {key: value for key, value in members.items() if isinstance(value, list)}
        key = next((key for key in lists if detection.wraps(members, key, None)), None)
        if not key or detection.is_message(members) or any(each.fits(members) for each in detection.JSON_FORMATS):
            yield item
            continue
        values = (each for name in lists if name == key or detection.wraps(members, name, key) for each in lists[name])
        yield from (Item(f"{item.place}.{number}", value, members, item.line) for number, value in enumerate(values, 1))


def _conversations(found: Iterator[Item]) -> Iterator[Item]:
    """Put bare messages together: those of one list, or those on consecutive lines."""

    def list_of(item: Item) -> int | None:
        return item.line if isinstance(item.value, dict) and detection.is_message(item.value) else None

    for line, run in groupby(found, list_of):
        if line is not None:
            messages = list(run)
            yield Item(messages[0].place, detection.conversation([item.value for item in messages]))
            continue
        for item in run:
            is_list = isinstance(item.value, list) and all(isinstance(part, dict) for part in item.value)
            if is_list and item.value and all(map(detection.is_message, item.value)):
                yield Item(item.place, detection.conversation(item.value))
            else:
                yield item


def _json(found: Iterator[Item], name: str, format: str | None, groups: Groups) -> Iterator[Record]:
    reader = _JSON_FORMATS.get(format or "")
    for place, record, envelope, _ in found:
        if isinstance(record, InputError):
            yield Record(place, record)
            continue
        if isinstance(record, dict) and not format:
            # A record that fits nothing is a faulty one of the kind before it, whose reader can say what it lacks.
            reader = next((each for each in detection.JSON_FORMATS if each.fits(record)), reader)
        if not reader:
            yield Record(place, InputError("the format is not known", place=place, hint=_KNOWN))
        elif not isinstance(record, dict):
            yield Record(place, InputError("a record must be a JSON object", place=place))
        else:
            for piece in _converted(partial(reader.pieces, record, RecordSource(name, envelope)), reader.name, place):
                if isinstance(piece, Imported | InputError | Unread):
                    yield Record(place, piece)
                else:
                    groups.add(f"{reader.name} {piece[0]}", place, (reader.name, piece[1]))


def _converted(convert: Callable[[], Iterable[Any]], format: str, place: str) -> list[Any]:
    """Readers are written for well-formed records. This is the one place where the others become errors."""
    try:
        with unread.collecting() as noted:
            return [*convert(), *noted]
    except InputError as error:
        return [InputError(error.message, place=place, hint=error.hint)]
    except KeyError as error:
        problem = f"{error} is missing"
    except (AttributeError, IndexError, OverflowError, RecursionError, TypeError, ValueError):
        problem = "a value is of the wrong kind"
    return [InputError(f"read as {format}, {problem}", place=place, hint="if it is another format, give --format")]
