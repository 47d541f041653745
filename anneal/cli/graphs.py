"""The `anneal graph` commands."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from anneal.console import views
from anneal.console.drafts import COMMAND_TOKENS, ModelName, drafting_model, expect_new_file, read_tools
from anneal.console.options import SAYS_NO, Options, command, new_app
from anneal.console.terminal import say
from anneal.errors import InputError, did_you_mean
from anneal.graphs.definitions import starter
from anneal.graphs.diff import differences
from anneal.graphs.drafts import described
from anneal.graphs.drawing import drawn
from anneal.graphs.drawing.outline import outline
from anneal.graphs.miner import NOISE
from anneal.model.documents import as_yaml
from anneal.model.graph import Graph
from anneal.runtime.bundles.sources import read_graph
from anneal.runtime.files import read_text, write_atomically
from anneal.services import graphs
from anneal.services.assessments import approved_patches
from anneal.text import counted

app = new_app("Mine, write, compare and draw the process graph.")
FORMATS = ("text", "yaml", "svg", "mermaid", "dot")
SUFFIXES = {".yaml": "yaml", ".yml": "yaml", ".svg": "svg", ".mmd": "mermaid", ".dot": "dot", ".gv": "dot"}
UNWRITTEN = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".json")  # any other suffix gets text
MARKS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
SHOWN_REASONS = 3  # for each patch; --json has them all

NewFile = Annotated[Path, Option(help="A new file to write the graph to.")]


def report(options: Options, process: str, loaded: graphs.Loaded, more: Mapping[str, Any] = {}) -> None:
    sizes = {"node": len(loaded.graph.nodes), "edge": len(loaded.graph.edges), "tool": len(loaded.graph.tools)}
    data = {"process": process, "version": loaded.version, "new": loaded.is_new, "flagged": loaded.flagged, **more}
    data |= {f"{noun}s": size for noun, size in sizes.items()}
    if not options.printed(data | {"findings": [finding.to_data() for finding in loaded.findings]}):
        lead = f"The graph of {process} is {'now' if loaded.is_new else 'still'} version {loaded.version}"
        say(f"{lead}: {', '.join(counted(size, noun) for noun, size in sizes.items())}.")
        views.findings(loaded.findings)
        for id, reasons in loaded.flagged.items():
            shown = [reason.rstrip(".") for reason in reasons[:SHOWN_REASONS]]
            if len(reasons) > SHOWN_REASONS:
                shown.append(f"and {len(reasons) - SHOWN_REASONS} more")
            say((id, "bold"), " needs another look: ", "; ".join(shown))


@command(app)
def mine(
    options: Options,
    noise: Annotated[float, Option(help="Leave out routes that a smaller share of the cases take.")] = NOISE,
    replace: Annotated[bool, Option("--replace", help="Take the place of a written graph.")] = False,
) -> None:
    """Infer states, actions, judgments, schemas and keys from the stored episodes."""
    loaded, (graph, left_out, fit) = graphs.mine_graph(options, replace_written=replace, noise=noise)
    judgments = {name: node.when for name, node in graph.nodes.items() if node.when}
    more: dict[str, Any] = {
        "judgments": judgments,
        "routes_left_out": left_out,
        "held_back": asdict(fit) if fit else None,
    }
    more["keys"] = list(graph.keys)
    report(options, loaded.process, loaded, more)
    if options.as_json:
        return
    for name, when in judgments.items():
        say(f"{name}: {when}", indent=2)
    if graph.keys:
        say(f"Keys that link results and calls: {', '.join(graph.keys)}.")
    if left_out:
        say(f"Left out {counted(left_out, 'rare route')}; --noise 0 keeps all.")
    if fit:
        say(f"Mined without {counted(fit.cases, 'held-back case')}, it replays {fit.replayed:.1%} of them.")
        anything = f"{fit.unseen_if_all_allowed:.1%} for a graph that allows everything"
        say(f"Of the next steps that it allows them, {fit.unseen:.1%} were never seen ({anything}).")


@command(app)
def load(options: Options, file: Path) -> None:
    """Store a written graph as the next version, and check the approved patches against it."""
    graph = read_graph(file)
    with options.writing(graph.process) as tx:
        added = graphs.add_graph(tx, graph)
    report(options, tx.process, graphs.checked(options.within(tx), added))


@command(app)
def tools(
    options: Options,
    file: Path,
    output: Annotated[Path | None, Option(help="Store nothing, and write a starter graph to this new file.")] = None,
) -> None:
    """Merge OpenAI or MCP tool definitions into the graph, or start a graph from them."""
    if output:
        _write_draft(options, starter(read_tools(file)), expect_new_file(output))
        return
    loaded = graphs.load_tools(options, read_tools(file))
    report(options, loaded.process, loaded)


@command(app)
def draft(
    options: Options,
    policy: Path,
    model: ModelName,
    output: NewFile,
    tools: Annotated[Path | None, Option(help="Tool definitions; the draft may use no others.")] = None,
) -> None:
    """Have a model draft a graph from a policy in prose, for you to edit and load."""
    expect_new_file(output)
    text, defined = read_text(policy), read_tools(tools) if tools else {}
    found = graphs.draft_graph(text, defined, drafting_model(model, COMMAND_TOKENS, options.folder))
    _write_draft(options, found.graph, output, {"repairs": found.repairs, "faults": found.faults})
    for fault in found.faults:
        say(("still wrong: ", "yellow"), fault, error=True)
    if found.faults:
        raise Exit(SAYS_NO)


@command(app)
def describe(options: Options, model: ModelName, output: NewFile) -> None:
    """Have a model describe the graph's nodes, for you to edit and load."""
    expect_new_file(output)
    with options.reading() as tx:
        graph = graphs.stored_graph(tx).graph
    _write_draft(options, described(graph, drafting_model(model, COMMAND_TOKENS, options.folder)), output)


@command(app)
def diff(
    options: Options,
    old: Annotated[str | None, Argument(help="A version or a file.")] = None,
    new: Annotated[str | None, Argument(help="A version or a file.")] = None,
) -> None:
    """Compare two graphs: by default the last two versions, or one that is named with the current one."""

    def named(name: str | None) -> Graph:
        if name and not name.isdecimal():
            return read_graph(name)
        with options.reading() as tx:
            return graphs.stored_graph(tx, int(name[:9]) if name else None).graph

    if old is None:
        with options.reading() as tx:
            old = str(max(1, graphs.stored_graph(tx).version - 1))
    is_proposal = new is None and not old.isdecimal()
    found = differences(named(None), named(old)) if is_proposal else differences(named(old), named(new))
    if options.printed([difference.to_data() for difference in found]):
        return
    for difference in found:
        sides = [json.dumps(side, ensure_ascii=False) for side in difference[1:] if side is not None]
        say(MARKS[difference.change], f" {difference.name}  ", ("" if sides == ["{}"] else " → ".join(sides), "dim"))
    if not found:
        say("The graphs do not differ.")


@command(app)
def show(
    options: Options,
    version: Annotated[int | None, Option(help="An earlier version.")] = None,
    format: Annotated[str | None, Option(help=f"{', '.join(FORMATS)}. [default: by the file's name, or text]")] = None,
    output: Annotated[Path | None, Option(help="Write to this file.")] = None,
) -> None:
    """Show the graph. Pictures have its frequencies, and the approved patches."""
    if output and not format and output.suffix.lower() in UNWRITTEN:
        raise InputError("a graph is not written in this format", place=str(output), hint=f"use {', '.join(SUFFIXES)}")
    format = (format or SUFFIXES.get(output.suffix.lower() if output else "", "text")).lower()
    if format not in FORMATS:
        raise InputError(f"there is no format {format!r}", hint=did_you_mean(format, FORMATS))
    with options.reading() as tx:
        graph, patches = graphs.stored_graph(tx, version).graph, approved_patches(tx)
    if format in ("text", "yaml"):
        text = outline(graph) if format == "text" else as_yaml(graph.to_data())
    else:
        text = drawn(graph, patches, format)
    if output:
        write_atomically(output, f"{text}\n".encode())
        if not options.printed({"format": format, "output": str(output)}):
            say(f"Wrote {output}.")
    elif not options.printed(graph.to_data() if format in ("text", "yaml") else {"format": format, "text": text}):
        (say if format == "text" else print)(text)  # a terminal must not wrap what is to be parsed


def _write_draft(options: Options, graph: Graph, output: Path, more: Mapping[str, Any] = {}) -> None:
    data = graph.to_data()
    write_atomically(output, f"{json.dumps(data, indent=2) if output.suffix == '.json' else as_yaml(data)}\n".encode())
    if not options.printed({"output": str(output), "nodes": len(graph.nodes), **more}):
        say(f"Wrote {counted(len(graph.nodes), 'node')} to {output}. Edit it, then `anneal graph load {output}`.")
