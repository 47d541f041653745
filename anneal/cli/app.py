"""The commands, in the order of a patch's road."""

from importlib.metadata import version as version_of
from typing import Annotated

import typer

from anneal.cli import (
    catalog,
    checks,
    demo,
    episodes,
    erasure,
    evaluations,
    exports,
    graphs,
    imports,
    lessons,
    mcp_proxy,
    neo4j,
    operations,
    patches,
    releases,
    runs,
    server,
    upkeep,
)
from anneal.console.options import JsonOption, Options, ProcessOption, WorkspaceOption, new_app
from anneal.features.coding import commands as telling
from anneal.features.procedures import commands
from anneal.features.repairs import commands as repairing

app = new_app("Correct an LLM agent once, and the mistake does not come back.")
for part in (demo, episodes, lessons, catalog, patches, checks, releases, operations, server, mcp_proxy):
    app.add_typer(part.app)
for part in (evaluations, runs, erasure, upkeep):
    app.add_typer(part.app)
app.add_typer(telling.app)
app.add_typer(telling.hook_app, name="hook")
app.add_typer(graphs.app, name="graph")
app.add_typer(commands.app, name="sop")
app.add_typer(repairing.app, name="repair")
app.add_typer(neo4j.app, name="neo4j")
app.add_typer(server.token_app, name="token")
app.add_typer(exports.app, name="export")
app.add_typer(imports.app, name="import")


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
