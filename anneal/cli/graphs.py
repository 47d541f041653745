"""`anneal graph ...`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from anneal.cli import views
from anneal.cli.common import Options, command, new_app
from anneal.cli.terminal import counted, say
from anneal.graphs.drawing.outline import outline
from anneal.runtime.sources import read_graph
from anneal.workspace import mapping

app = new_app("Mine, load and show the process graph.")


def _report(options: Options, process: str, loaded: mapping.Loaded) -> None:
    sizes = {"node": len(loaded.graph.nodes), "edge": len(loaded.graph.edges), "tool": len(loaded.graph.tools)}
    data = {"process": process, "version": loaded.version, "new": loaded.is_new}
    data |= {f"{noun}s": size for noun, size in sizes.items()}
    if not options.printed(data | {"findings": [finding.to_data() for finding in loaded.findings]}):
        lead = f"The graph of {process} is {'now' if loaded.is_new else 'still'} version {loaded.version}"
        say(f"{lead}: {', '.join(counted(size, noun) for noun, size in sizes.items())}.")
        views.findings(loaded.findings)


@command(app)
def mine(
    options: Options,
    replace: Annotated[bool, Option("--replace", help="Take the place of a written graph.")] = False,
) -> None:
    """Infer states, actions and schemas from the stored episodes."""
    with options.writing() as desk:
        loaded = mapping.mine_graph(desk, replace_written=replace)
    _report(options, desk.process, loaded)


@command(app)
def load(options: Options, file: Path) -> None:
    """Store a written graph as the next version, and check the approved patches against it."""
    graph = read_graph(file)
    with options.writing(graph.process) as desk:
        loaded = mapping.load_graph(desk, graph)
    _report(options, desk.process, loaded)


@command(app)
def show(
    options: Options,
    version: Annotated[int | None, Option(help="An earlier version.")] = None,
    format: Annotated[str, Option(help="text, or yaml to edit and load again.")] = "text",
) -> None:
    """Show the graph."""
    with options.reading() as desk:
        graph = mapping.stored_graph(desk, version).graph
    if not options.printed(graph.to_data()):
        say(views.as_yaml(graph.to_data()) if format.lower() == "yaml" else outline(graph))
