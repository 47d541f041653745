"""The `anneal` command, which lists its subcommands without importing them."""

import gc
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from anneal.cli.commands import COMMANDS, SECTIONS
from anneal.console.flags import JsonOption, ProcessOption, WorkspaceOption

_MAKE_A_WORKSPACE = ("init", "import", "demo")


class LazyGroup(TyperGroup):
    """Typer keeps click's types private, hence `Any`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {name: TyperCommand(name) for name in COMMANDS}  # for Typer's "Did you mean"

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        module, _, variable = COMMANDS[cmd_name].location.partition(":")
        group = get_group(getattr(import_module(f"anneal.{module}"), variable or "app"))
        return group if variable else group.commands[cmd_name]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        formatter.write_heading("Commands")
        width = max(map(len, COMMANDS))
        for title, entries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(entry.name.ljust(width), entry.summary) for entry in entries])


app = typer.Typer(
    cls=LazyGroup, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # slow to import, and seldom needed

        print(f"anneal {version('anneal-governor')}")
        raise typer.Exit


def _workspace_above() -> Path | None:
    with suppress(OSError):  # this folder is gone, which the command will say
        if not Path(".anneal").exists():
            from anneal.features.coding.folders import hooked_workspace  # most commands load no feature

            return hooked_workspace()
    return None


@app.callback()
def _shared(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Correct an LLM agent once, and the mistake does not come back."""
    if not (workspace or os.environ.get("ANNEAL_WORKSPACE") or context.invoked_subcommand in _MAKE_A_WORKSPACE):
        workspace = _workspace_above()
    context.obj = workspace, process, as_json
    if not gc.isenabled():  # the command is imported by now, and no collection need look at those objects
        gc.freeze()
        gc.enable()
