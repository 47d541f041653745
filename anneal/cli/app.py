"""The commands, in the order of a patch's road."""

from importlib.metadata import version as version_of
from typing import Annotated

import typer

from anneal.cli import (
    checking,
    demo,
    evaluating,
    explaining,
    exporting,
    forgetting,
    graphs,
    history,
    importing,
    learning,
    mirroring,
    operating,
    patches,
    procedures,
    proxying,
    releasing,
    repairing,
    serving,
    telling,
    tidying,
)
from anneal.cli.common import JsonOption, Options, ProcessOption, WorkspaceOption, new_app

app = new_app("Correct an LLM agent once, and the mistake does not come back.")
for part in (demo, history, learning, patches, checking, releasing, operating, serving, proxying):
    app.add_typer(part.app)
for part in (evaluating, explaining, forgetting, tidying):
    app.add_typer(part.app)
app.add_typer(telling.app)
app.add_typer(telling.hook_app, name="hook")
app.add_typer(graphs.app, name="graph")
app.add_typer(procedures.app, name="sop")
app.add_typer(repairing.app, name="repair")
app.add_typer(mirroring.app, name="neo4j")
app.add_typer(serving.token_app, name="token")
app.add_typer(exporting.app, name="export")
app.add_typer(importing.app, name="import")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"anneal {version_of('anneal-governor')}")
        raise typer.Exit


@app.callback()
def _shared(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    process: ProcessOption = None,
    as_json: JsonOption = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    context.obj = Options(workspace, process, as_json)
