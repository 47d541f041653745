"""What every command shares: its options, its transaction, and how it fails."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import typer

from anneal.console import hints, views
from anneal.console.flags import JsonOption, ProcessOption, WorkspaceOption
from anneal.console.terminal import emit, progress_bar, say
from anneal.errors import AnnealError, InputError, RefusedError
from anneal.model.findings import FindingsError
from anneal.services.events import Collected, collect
from anneal.services.settings import read_settings
from anneal.services.workspace import Workspace, WorkspaceTransaction, local_user

SAYS_NO, BAD_INPUT = 1, 2

_SHARED = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, default, annotation in [
        ("workspace", None, WorkspaceOption),
        ("process", None, ProcessOption),
        ("as_json", False, JsonOption),
        ("typer_context", inspect.Parameter.empty, typer.Context),
    ]
]


@dataclass(frozen=True)
class Options:
    workspace: Path | None = None
    process: str | None = None
    as_json: bool = False
    urgent: bool = False

    @property
    def folder(self) -> Path:
        return self.workspace or Path(os.environ.get("ANNEAL_WORKSPACE") or ".anneal")

    @property
    def actor(self) -> str:
        return local_user()

    @contextmanager
    def reading(self) -> Iterator[WorkspaceTransaction]:
        with Workspace(self.folder, urgent=self.urgent) as workspace, progress_bar() as progress:  # noqa: SIM117
            with workspace.reading(self.process, progress=progress) as tx:
                yield tx

    @contextmanager
    def writing(self, named_in_file: str | None = None) -> Iterator[WorkspaceTransaction]:
        with Workspace(self.folder, urgent=self.urgent) as workspace, progress_bar() as progress:  # noqa: SIM117
            with workspace.writing(self.process, named_in_file=named_in_file, progress=progress) as tx:
                yield tx

    def within(self, tx: WorkspaceTransaction) -> "Options":
        """For what follows a transaction whose process a file may have named."""
        return replace(self, process=tx.process)

    def in_emergency(self) -> "Options":
        """For a command that a fault in the settings must not stop. It is told, and the command goes on."""
        try:
            read_settings(self.folder)
        except InputError as fault:
            rest = "Going on with the valid and the last published settings; what was masked stays masked."
            say(("warning: ", "yellow"), f"{' '.join(str(fault).split())}. {rest}", error=True)
        return replace(self, urgent=True)

    def collect(self) -> Collected:
        with Workspace(self.folder) as workspace, progress_bar() as progress:
            return collect(workspace, self.process, progress)

    def printed(self, data: Any) -> bool:
        """Print `data` if JSON was asked for, and say whether it was."""
        if self.as_json:
            emit(data)
        return self.as_json


def new_app(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=help, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def command(app: typer.Typer, name: str | None = None) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function whose first parameter takes the shared options, given before or after the command.

    The first sentence of its docstring stands in the list of commands.
    """

    def register(function: Callable[..., None]) -> Callable[..., None]:
        def run(workspace: Path | None, process: str | None, as_json: bool, typer_context: Any, **own: Any) -> None:
            before = Options(*typer_context.obj or ())
            options = Options(workspace or before.workspace, process or before.process, as_json or before.as_json)
            root = typer_context.find_root()
            given = {"--workspace": workspace or root.params.get("workspace"), "--process": options.process}
            with hints.repeating(given, getattr(root.command, "commands", ())):
                try:
                    function(options, **own)
                except BrokenPipeError:
                    raise  # click handles a closed pipe
                except OSError as error:
                    _fail(options, AnnealError(error.strerror or str(error), place=error.filename))
                except AnnealError as error:
                    _fail(options, error)

        parameters = [*list(inspect.signature(function).parameters.values())[1:], *_SHARED]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        summary = (function.__doc__ or "").split(". ")[0].removesuffix(".") + "."
        app.command(name or function.__name__.strip("_"), help=function.__doc__, short_help=summary)(run)
        return function

    return register


def _fail(options: Options, error: AnnealError) -> None:
    findings = error.findings if isinstance(error, FindingsError) else ()
    data = {"ok": False, "error": error.message, "place": error.place, "hint": error.hint}
    if not options.printed(data | {"findings": [finding.to_data() for finding in findings]}):
        views.findings(findings)
    say(("error: ", "bold red"), " ".join(str(error).split("\n")), error=True)
    raise typer.Exit(SAYS_NO if isinstance(error, RefusedError) else BAD_INPUT)
