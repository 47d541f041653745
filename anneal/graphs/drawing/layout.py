"""A layered layout from left to right, after Sugiyama: break cycles, rank, order each column, and place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import networkx as nx

from anneal.graphs.drawing.picture import Arrow

COLUMN_GAP = 30
ROW_GAP = 12
SWEEPS = 12

Size = tuple[float, float]


@dataclass(eq=False)
class Position:
    """The place of a box, or of a point that an arrow passes through. `x` and `y` are its centre."""

    width: float
    height: float
    x: float = 0
    y: float = 0
    reach: float = 0
    """Half the width of its column. An arrow runs straight that far, to keep clear of wider boxes."""
    left: list[tuple["Position", float]] = field(default_factory=list)
    right: list[tuple["Position", float]] = field(default_factory=list)


@dataclass
class Layout:
    boxes: dict[str, Position]
    routes: list[list[Position]]
    """For each arrow, its points from source to target; the second is kept free for its label. Empty for a loop."""
    width: float
    height: float


def lay_out(start: str, sizes: Mapping[str, Size], arrows: Sequence[Arrow], labels: Sequence[Size]) -> Layout:
    ranks = _ranks(start, list(sizes), arrows)
    boxes = {name: Position(*size) for name, size in sizes.items()}
    # Boxes take the even columns, which leaves an odd one for the label of every arrow.
    columns: list[list[Position]] = [[] for _ in range(2 * max(ranks.values()) + 1)]
    for name, place in boxes.items():
        columns[2 * ranks[name]].append(place)
    routes = []
    for arrow, label in zip(arrows, labels, strict=True):
        first, last = 2 * ranks[arrow.source], 2 * ranks[arrow.target]
        between = range(first + 1, last) if first < last else range(first - 1, last, -1)
        points = [Position(*label) if column == between[0] else Position(0, 0) for column in between]
        for index, point in zip(between, points, strict=True):
            columns[index].append(point)
        routes.append(route := [boxes[arrow.source], *points, boxes[arrow.target]] if points else [])
        for a, b in pairwise(route if first < last else route[::-1]):
            weight = 1 + (arrow.count or 0) ** 0.3
            a.right.append((b, weight))
            b.left.append((a, weight))
    _place(columns)
    x = 0.0
    for column in columns:
        width = max((place.width for place in column), default=0)
        for place in column:
            place.x, place.reach = x + width / 2, width / 2
        x += width + COLUMN_GAP
    places = [place for column in columns for place in column]
    top = min(place.y - place.height / 2 for place in places)
    for place in places:
        place.y -= top
    return Layout(boxes, routes, x - COLUMN_GAP, max(place.y + place.height / 2 for place in places))


def _ranks(start: str, names: list[str], arrows: Sequence[Arrow]) -> dict[str, int]:
    """The busiest arrows point forward; one that would close a cycle is reversed."""
    net: nx.DiGraph[str] = nx.DiGraph([(arrow.source, arrow.target) for arrow in arrows])
    distance = nx.single_source_shortest_path_length(net, start) if start in net else {}
    forward: nx.DiGraph[str] = nx.DiGraph()
    forward.add_nodes_from(names)
    for arrow in sorted(arrows, key=lambda arrow: (-(arrow.count or 0), distance.get(arrow.source, 0))):
        if arrow.source != arrow.target:
            backward = arrow.target == start or nx.has_path(forward, arrow.target, arrow.source)
            if not (backward and nx.has_path(forward, arrow.source, arrow.target)):
                forward.add_edge(*((arrow.target, arrow.source) if backward else (arrow.source, arrow.target)))
    ranks = {name: rank for rank, layer in enumerate(nx.topological_generations(forward)) for name in layer}
    for name in names:  # a detour whose incoming arrow was reversed belongs beside its step, not beside the start
        if name != start and not forward.in_degree(name):
            ranks[name] = min((ranks[onward] for onward in forward[name]), default=1) - 1
    return ranks


def _place(columns: list[list[Position]]) -> None:
    """Move each position towards its neighbours, in alternating sweeps. The last ones keep the order and smooth."""
    for column in columns:
        _pack(column, [0.0] * len(column))
    for sweep in range(2 * SWEEPS):
        for column in columns[:: -1 if sweep % 2 else 1]:
            targets = {}
            for place in column:
                if sweep > SWEEPS:
                    neighbours = place.left + place.right
                elif sweep % 2:
                    neighbours = place.right
                else:
                    neighbours = place.left
                total = sum(weight for _, weight in neighbours)
                targets[place] = (
                    sum(other.y * weight for other, weight in neighbours) / total if neighbours else place.y
                )
            if sweep <= SWEEPS:
                column.sort(key=targets.__getitem__)
            _pack(column, [targets[place] for place in column])


def _pack(column: list[Position], targets: list[float]) -> None:
    """Place a column in order, without overlap and as near the targets as possible (pool adjacent violators)."""
    offsets = [0.0]
    for above, below in pairwise(column):
        offsets.append(offsets[-1] + (above.height + below.height) / 2 + ROW_GAP)
    pools: list[list[float]] = []
    for target, offset in zip(targets, offsets, strict=False):
        pools.append([target - offset])
        while len(pools) > 1 and sum(pools[-2]) / len(pools[-2]) > sum(pools[-1]) / len(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    levels = [sum(pool) / len(pool) for pool in pools for _ in pool]
    for place, level, offset in zip(column, levels, offsets, strict=False):
        place.y = level + offset
