"""CSV as people save it: any usual separator, a title above the header, empty rows, names in any case."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

from anneal.errors import InputError
from anneal.traces.records import Record

SEPARATORS = ",;\t|"
MAX_TITLE = 50
"""The header is looked for in this many lines."""
MAX_ROW = 2**20

Names = Mapping[str, Sequence[str]]
"""For each role that a column can have, its usual names, the most specific first."""


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    roles: dict[str, int]


class Table:
    def __init__(self, file: TextIO, name: str) -> None:
        self.name = name
        self._lines = self._bounded(file)
        self._top = list(islice(self._lines, MAX_TITLE))

    @property
    def is_empty(self) -> bool:
        return not any(map(str.strip, self._top))

    def headers(self, names: Names) -> Iterator[Header]:
        """Each way of reading one of the first lines as a header, with the roles that it would fill."""
        for number, line in enumerate(self._top, 1):
            for separator in SEPARATORS:
                try:
                    cells = [
                        cell.strip()
                        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                    ]
                except csv.Error:
                    continue
                found = [plain(cell) for cell in cells]
                roles: dict[str, int] = {}
                for role, usual in names.items():
                    columns = (found.index(name) for name in map(plain, usual) if name in found)
                    if (column := next((c for c in columns if c not in roles.values()), None)) is not None:
                        roles[role] = column
                yield Header(number, separator, cells, roles)

    def header(self, names: Names, *required: str) -> Header | None:
        return next((header for header in self.headers(names) if header.roles.keys() >= set(required)), None)

    def rows(self, header: Header) -> Iterator[Record]:
        """The rows below a header, each as wide as it. Empty rows and repeats of the header are left out."""
        lines, width = chain(self._top[header.line :], self._lines), len(header.names)
        reader = csv.reader(lines, delimiter=header.separator, strict=True, skipinitialspace=True)
        place = f"{self.name}:{header.line + 1}"
        try:
            for row in reader:
                cells = [cell.strip() for cell in row] + [""] * (width - len(row))
                if any(cells[width:]):
                    hint = f"put quotes around a value that holds {header.separator!r}"
                    yield Record(place, InputError("the row has more cells than the header", place=place, hint=hint))
                elif any(cells) and cells != header.names:
                    yield Record(place, cells[:width])
                place = f"{self.name}:{header.line + reader.line_num + 1}"
        except csv.Error as error:
            raise InputError(f"not CSV: {error}", place=place, hint="check the quotes in this row") from None

    def _bounded(self, file: TextIO) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW), ""), 1):
            if len(line) == MAX_ROW:
                raise InputError(f"a row may have {MAX_ROW >> 20} MB", place=f"{self.name}:{number}")
            yield unicodedata.normalize("NFC", line)
