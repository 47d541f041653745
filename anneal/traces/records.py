"""JSON values from a file that holds one to a line, or one list of them, each with its place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from anneal.model.errors import InputError
from anneal.model.values import MAX_NESTING, too_deep
from anneal.runtime.files import read_text, reading

MAX_LINE = 64 * 2**20


class Record(NamedTuple):
    place: str
    value: Any
    """An `InputError` where the text could not be read, so that the caller can choose to go on."""


def records(path: Path) -> Iterator[Record]:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        first = True
        for number, line in _lines(file, path):
            record = _decode(line, path, number)
            if first and isinstance(record.value, InputError) and line.lstrip()[0] in "[{":
                whole = _decode(read_text(path), path, 1)
                if not isinstance(whole.value, InputError) or line.strip() in ("[", "{", "[{"):
                    yield from _opened(whole)
                    return
            first = False
            yield from _opened(record)


def _lines(file: TextIO, path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
        if len(line) == MAX_LINE:
            raise InputError(f"a line may have {MAX_LINE >> 20} MB", place=f"{path}:{number}")
        if not line.isspace():
            yield number, line


def _decode(text: str, path: Path, line: int) -> Record:
    place = f"{path}:{line}"
    try:
        value = json.loads(text.rstrip())
        if not too_deep(value):
            return Record(place, value)
    except json.JSONDecodeError as error:
        place = f"{path}:{line + error.lineno - 1}"
        return Record(place, InputError(f"not JSON: {error.msg}, column {error.colno}", place=place))
    except ValueError:
        return Record(place, InputError("a number has too many digits", place=place))
    except RecursionError:
        pass
    return Record(place, InputError(f"values may nest {MAX_NESTING} deep", place=place))


def _opened(record: Record) -> list[Record]:
    if not isinstance(record.value, list):
        return [record]
    return [Record(f"{record.place}, item {number}", item) for number, item in enumerate(record.value, 1)]
