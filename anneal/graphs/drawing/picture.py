"""What to draw, whatever the output format: boxes, arrows, and what patches do to them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from textwrap import wrap
from typing import Any

import networkx as nx

from anneal.conditions.parser import parse
from anneal.conditions.printer import spell
from anneal.conditions.tree import Not
from anneal.errors import InputError
from anneal.model.calls import call_text
from anneal.model.edits import edited
from anneal.model.graph import Graph
from anneal.model.patch import Patch

ARROWS_PER_BOX = 1.5  # beyond this a picture of a mined graph is unreadable
FOCUS_ABOVE = 12  # boxes
NEIGHBOURS = 5
LINE_WIDTH = 22  # letters; a picture runs from left to right, so height is cheaper than width


@dataclass
class Box:
    kind: str
    """`state`, `action` or `judgment`; or `start` or `final`, which are states."""
    lines: list[str]
    count: int | None = None
    change: str | None = None
    """`added`, `removed`, `changed`, or `patched` where a patch has it in its scope."""
    patches: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    """Those that an action's tool takes."""


@dataclass
class Arrow:
    source: str
    target: str
    label: str = ""
    count: int | None = None
    change: str | None = None


@dataclass
class Picture:
    start: str
    boxes: dict[str, Box]
    arrows: list[Arrow]
    note: str = ""
    """What has been left out."""


def picture_of(graph: Graph, patches: Sequence[Patch] = (), *, focus: bool = False, whole: bool = False) -> Picture:
    before = after = graph.machine.graph
    for patch in patches:
        with suppress(InputError):  # the static checks report an edit that cannot be applied
            after = edited(after, [patch.rule])
    picture = Picture(graph.start, _boxes(before, after), _arrows(before, after))
    for patch in patches:
        state = patch.rule.state
        actions = [name for name, node in after["nodes"].items() if node.get("tool") in patch.rule.tools]
        from_state = [arrow.target for arrow in picture.arrows if arrow.source == state and arrow.target in actions]
        inside = [name for name in after["nodes"] if patch.scope.module and name.startswith(f"{patch.scope.module}.")]
        actions = [name for name in actions if name in inside] or inside or actions
        for box in filter(None, map(picture.boxes.get, from_state or actions or [state or ""])):
            box.change = box.change or "patched"
            box.patches.append(patch.id)
    if graph.mined:
        _gather_branches(picture, after)
        _fold_states(picture)
    boxes, arrows = len(picture.boxes), len(picture.arrows)
    if focus and boxes > FOCUS_ABOVE:
        _keep_neighbourhood(picture)
    if not whole:
        _thin_out(picture)
    if len(picture.arrows) < arrows:
        picture.note = f"Showing {len(picture.boxes)} of {boxes} steps and {len(picture.arrows)} of {arrows} routes."
    return picture


def _boxes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Box]:
    boxes = {}
    for name, node in (before["nodes"] | after["nodes"]).items():
        kind = "final" if node.get("final") else "start" if name == before["start"] else node["kind"]
        text = name
        if node["kind"] == "action":
            text = call_text(node["tool"], node["args"]).replace("(", " (", 1) if node.get("args") else node["tool"]
        elif node["kind"] == "judgment":
            kind, text = "judgment", f"{node['when']}?"
        old, new = before["nodes"].get(name), after["nodes"].get(name)
        change = None if old == new else "removed" if new is None else "added" if old is None else "changed"
        lines = wrap(text, LINE_WIDTH, max_lines=5, break_long_words=len(text) > 60)
        keys = [key for key, links in before.get("keys", {}).items() if node.get("tool") in links.get("taken_by", ())]
        boxes[name] = Box(kind, lines or [""], change=change, keys=keys)
    return boxes


def _arrows(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Arrow]:
    def routes(graph: Mapping[str, Any]) -> dict[tuple[str, str, str], int | None]:
        found = {(e["from"], e["to"], e.get("when", "")): e.get("count") for e in graph.get("edges", ())}
        for name, node in graph["nodes"].items():
            if node["kind"] == "judgment":
                found[name, node["then"], "yes"] = found[name, node["else"], "no"] = None
        return found

    old, new = routes(before), routes(after)
    return [
        Arrow(*route, count, "removed" if route not in new else "added" if route not in old else None)
        for route, count in (old | new).items()
    ]


def _gather_branches(picture: Picture, graph: Mapping[str, Any]) -> None:
    """A mined state's routes that depend on its judgment are drawn from that judgment, as yes and no."""
    for way_in in [arrow for arrow in picture.arrows if picture.boxes[arrow.target].kind == "judgment"]:
        state, judgment = way_in.source, way_in.target
        if way_in.change or picture.boxes[judgment].change:
            continue
        when = parse(graph["nodes"][judgment]["when"])
        words = {spell(when): "yes", spell(Not(when)): "no"}
        if routes := [arrow for arrow in picture.arrows if arrow.source == state and arrow.label in words]:
            drawn = {state, *(arrow.target for arrow in routes)}
            picture.arrows = [a for a in picture.arrows if not (a.source == judgment and a.target in drawn)]
            for arrow in routes:
                arrow.source, arrow.label = judgment, words[arrow.label]
            way_in.count = sum(arrow.count or 0 for arrow in routes) or None
            if picture.boxes[state].kind == "final":  # in an open graph every state is
                picture.boxes[state].kind = "start" if state == picture.start else "state"


def _fold_states(picture: Picture) -> None:
    """A mined state says only "after this action", so it is drawn as that action."""
    ways_in, ways_out = (Counter(getattr(arrow, end) for arrow in picture.arrows) for end in ("target", "source"))
    folded = {
        arrow.target: arrow.source
        for arrow in picture.arrows
        if (picture.boxes[arrow.source].kind, picture.boxes[arrow.target].kind) == ("action", "state")
        and ways_in[arrow.target] == ways_out[arrow.source] == 1
        and not (arrow.change or picture.boxes[arrow.target].change)
    }
    picture.boxes = {name: box for name, box in picture.boxes.items() if name not in folded}
    picture.arrows = [arrow for arrow in picture.arrows if arrow.target not in folded]
    for arrow in picture.arrows:
        arrow.source = folded.get(arrow.source, arrow.source)
        if arrow.count and picture.boxes[arrow.target].kind != "judgment":
            picture.boxes[arrow.target].count = (picture.boxes[arrow.target].count or 0) + arrow.count


def _keep_neighbourhood(picture: Picture) -> None:
    if not (touched := {name for name, box in picture.boxes.items() if box.change}):
        return
    near = [arrow for arrow in picture.arrows if touched & {arrow.source, arrow.target}]
    near.sort(key=lambda arrow: -(arrow.count or 0))
    kept = touched | {a.source for a in near if a.change} | {a.target for a in near if a.change}
    for end in ("source", "target"):
        kept |= set([name for name in dict.fromkeys(getattr(a, end) for a in near) if name not in touched][:NEIGHBOURS])
    picture.boxes = {name: box for name, box in picture.boxes.items() if name in kept}
    picture.arrows = [arrow for arrow in near if {arrow.source, arrow.target} <= kept]


def _thin_out(picture: Picture) -> None:
    """Keep the busiest arrows, and enough others that every box can still be reached."""
    busiest = sorted(picture.arrows, key=lambda arrow: -(arrow.count or 0))
    kept = [arrow for arrow in busiest if arrow.count is None or arrow.change]
    counted = [arrow for arrow in busiest if arrow not in kept]
    net: nx.DiGraph[str] = nx.DiGraph([(arrow.source, arrow.target) for arrow in kept])
    net.add_nodes_from(picture.boxes)
    reached = {name for name in picture.boxes if all(a.target != name or a.source == name for a in busiest)}
    while True:
        reached |= {onward for name in reached for onward in nx.descendants(net, name)}
        outside = [arrow for arrow in counted if arrow.target not in reached]
        if not outside:
            break
        arrow = next((a for a in outside if a.source in reached), outside[0])
        kept.append(arrow)
        reached.add(arrow.target)
    room = max(0, round(ARROWS_PER_BOX * len(picture.boxes)) + 4 - sum(arrow.count is not None for arrow in kept))
    kept += [arrow for arrow in counted if arrow not in kept][:room]
    picture.arrows = [arrow for arrow in picture.arrows if arrow in kept]
