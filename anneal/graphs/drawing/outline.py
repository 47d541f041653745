"""A graph as a tree of text, for a terminal."""

from anneal.model.calls import call_text
from anneal.model.graph import Graph, Key


def outline(graph: Graph) -> str:
    """Each state and judgment, with its successors. An action with a single successor shares a line with it.

    The keys follow, each with the tools that return it and the arguments that carry it.
    """
    onward: dict[str, list[tuple[str, str]]] = {name: [] for name in graph.nodes}
    for edge in sorted(graph.edges, key=lambda edge: -(edge.count or 0)):
        note = (f"  if {edge.when}" if edge.when else "") + (f"  ({edge.count:,}x)" if edge.count else "")
        onward[edge.source].append((edge.to, note))
    for name, node in graph.nodes.items():
        if node.then and node.otherwise:
            onward[name] = [(node.then, "  if so"), (node.otherwise, "  if not")]

    def is_inline(name: str) -> bool:
        return graph.nodes[name].kind == "action" and [note for _, note in onward[name]] == [""]

    def way(name: str) -> str:
        node = graph.nodes[name]
        return f"{call_text(node.tool, node.args)} → {onward[name][0][0]}" if is_inline(name) else name

    lines = []
    for name in sorted(graph.nodes, key=lambda name: name != graph.start):
        node = graph.nodes[name]
        if not is_inline(name):
            marks = ["start"] if name == graph.start else []
            if node.final:
                marks.append("final")
            if node.when:
                marks.append(f"is {node.when}?")
            elif node.tool:
                marks.append(call_text(node.tool, node.args))
            lines.append(name + "".join(f"  [{mark}]" for mark in marks))
            for number, (target, note) in enumerate(onward[name], 1):
                lines.append(f"  {'└─' if number == len(onward[name]) else '├─'} {way(target)}{note}")
    for name, key in graph.keys.items():
        lines += _key_lines(name, key)
    return "\n".join(lines)


def _key_lines(name: str, key: Key) -> list[str]:
    takers = [tool if paths == [name] else f"{tool}({', '.join(paths)})" for tool, paths in key.taken_by.items()]
    links = [
        f"{verb} by {', '.join(tools)}" for verb, tools in (("returned", key.returned_by), ("taken", takers)) if tools
    ]
    return [f"{name}  [key]", *(f"  {'└─' if link == links[-1] else '├─'} {link}" for link in links)]
