"""Writing to the terminal. Users' text goes out as text: never as markup, and never as a control sequence."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from anneal.console.hints import completed
from anneal.model.progress import Progress, quiet

Piece = str | tuple[str, str]
"""Plain text, or text and its style."""

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def styled(*pieces: Piece) -> Text:
    pairs = [(piece, "") if isinstance(piece, str) else piece for piece in pieces]
    return Text.assemble(*((_CONTROLS.sub(lambda m: ascii(m[0])[1:-1], text), style) for text, style in pairs))


def say(*pieces: Piece, indent: int = 0, error: bool = False, verbatim: bool = False) -> None:
    """One line. A terminal wraps it under its indent; a pipe gets it whole.

    A command that it suggests gets the user's flags, unless the line is `verbatim`: a rule, or what a run said.
    """
    if not verbatim:
        pieces = tuple(completed(p) if isinstance(p, str) else (completed(p[0]), p[1]) for p in pieces)
    console = Console(stderr=error, highlight=False)
    if console.is_terminal and not error:
        console.print(Padding(styled(*pieces), (0, 0, 0, indent), expand=False))
    else:
        console.print(styled(" " * indent, *pieces), soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[Piece]]) -> None:
    grid = Table(box=None, header_style="dim", pad_edge=False)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*map(styled, row))
    console = Console(highlight=False)
    (console if console.is_terminal else Console(highlight=False, width=160)).print(grid)


def emit(data: Any) -> None:
    print(json.dumps(data, indent=2))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error that goes away when the work is done."""
    if not sys.stderr.isatty():
        yield quiet
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Bars(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(task: str, done: int, total: int | None) -> None:
            if [shown.description for shown in bars.tasks] != [task]:
                for old in bars.task_ids:
                    bars.remove_task(old)
                bars.add_task(task, total=total)
            bars.update(bars.task_ids[0], completed=done, total=total)

        yield show
