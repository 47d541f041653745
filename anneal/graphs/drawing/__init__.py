"""Pictures of a graph, with frequencies and patches laid over it."""

from collections.abc import Sequence

from anneal.graphs.drawing.notations import dot_of, mermaid_of
from anneal.graphs.drawing.picture import picture_of
from anneal.graphs.drawing.svg import svg_of
from anneal.model.graph import Graph
from anneal.model.patch import Patch


def svg(graph: Graph, patches: Sequence[Patch] = (), *, focus: bool = False) -> str:
    """An `<svg>` element in the current text colour. `focus` cuts a large graph down to what the patches touch."""
    return svg_of(picture_of(graph, patches, focus=focus))


def drawn(graph: Graph, patches: Sequence[Patch], format: str) -> str:
    """The text of a file in the format `svg`, `mermaid` or `dot`."""
    picture = picture_of(graph, patches)
    return svg_of(picture, alone=True) if format == "svg" else {"mermaid": mermaid_of, "dot": dot_of}[format](picture)
