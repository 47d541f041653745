"""The `anneal neo4j` commands."""

import os
from contextlib import AbstractContextManager
from typing import Annotated, Any

from typer import Option

from anneal.cli.graphs import report
from anneal.console.options import Options, command, new_app
from anneal.console.terminal import say
from anneal.graphs.neo4j import session_at
from anneal.services import graphs, neo4j
from anneal.text import counted

app = new_app("Mirror the process in Neo4j. The login comes from NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.")
Uri = Annotated[str, Option(envvar="NEO4J_URI", show_envvar=True, help="Such as bolt://localhost:7687.")]


def _session(uri: str) -> AbstractContextManager[Any]:
    setting = os.environ.get
    return session_at(uri, setting("NEO4J_USERNAME", "neo4j"), setting("NEO4J_PASSWORD"), setting("NEO4J_DATABASE"))


@command(app)
def push(
    options: Options,
    uri: Uri,
    overwrite: Annotated[bool, Option("--overwrite", help="Discard edits made there and not pulled.")] = False,
) -> None:
    """Write the graph, the patches and their provenance."""
    with options.reading() as tx, _session(uri) as session:
        network = neo4j.push(tx, session, overwrite=overwrite)
    if not options.printed({"nodes": len(network.nodes), "relationships": len(network.links)}):
        say(f"Pushed {counted(len(network.nodes), 'node')} and {counted(len(network.links), 'relationship')}.")


@command(app)
def pull(options: Options, uri: Uri) -> None:
    """Read back the graph, with any edits made there, as a new version."""
    with options.reading() as tx, _session(uri) as session:
        graph = neo4j.pulled(session, tx.process)
    loaded = graphs.load_graph(options, graph)
    report(options, loaded.process, loaded)
