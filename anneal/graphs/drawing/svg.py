"""A picture as SVG. It uses attributes and `currentColor` only, so that it suits any theme and a strict page."""

import re
from collections.abc import Sequence
from html import escape
from itertools import pairwise
from textwrap import wrap

from anneal.graphs.drawing.layout import Position, Size, lay_out
from anneal.graphs.drawing.picture import Arrow, Box, Picture

COLOURS = {"added": "#1a9850", "removed": "#e0463c", "changed": "#d98a00", "patched": "#d98a00"}
ACTION, INK, PAPER = "#4a86e8", "#1f2328", "#ffffff"
LETTER, SMALL_LETTER, LINE, MARGIN, LOOP = 7.3, 6.3, 16, 12, 20
MAX_PATCH_NAMES = 2
MAX_KEY_NAMES = 2
_DASHED = ' stroke-dasharray="5 3"'

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def svg_of(picture: Picture, *, alone: bool = False) -> str:
    """With `alone`, for a file of its own, the picture sets its colours instead of inheriting a page's."""
    loops = {arrow.source: arrow for arrow in picture.arrows if arrow.source == arrow.target}
    sizes = {name: _size(box) for name, box in picture.boxes.items()}
    padded = {name: (w, h + 2 * LOOP if name in loops else h) for name, (w, h) in sizes.items()}
    labels = [arrow_lines(arrow) for arrow in picture.arrows]
    layout = lay_out(picture.start, padded, picture.arrows, [_extent(lines, SMALL_LETTER) for lines in labels])
    most = max((arrow.count or 0 for arrow in picture.arrows), default=0) or 1
    parts = [
        _arrow(arrow, route, lines, most) if route else _loop(arrow, layout.boxes[arrow.source], lines)
        for arrow, route, lines in zip(picture.arrows, layout.routes, labels, strict=True)
    ]
    parts += [_box(box, layout.boxes[name], sizes[name]) for name, box in picture.boxes.items()]
    width = max(layout.width, len(picture.note) * SMALL_LETTER) + 2 * MARGIN
    height = layout.height + 2 * MARGIN
    if picture.note:
        height += 1.5 * LINE
        parts.append(_text([picture.note], 0, layout.height + LINE, 'font-size="11" opacity=".7" text-anchor="start"'))
    if alone:
        paper = f'<rect x="{-MARGIN}" y="{-MARGIN}" width="100%" height="100%" fill="{PAPER}"/>'
        parts = [paper, f'<g color="{INK}" fill="{INK}">', *parts, "</g>"]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" role="img" '
        f'viewBox="{-MARGIN} {-MARGIN} {width:.0f} {height:.0f}" aria-label="The process graph" fill="currentColor" '
        f'font-family="system-ui, sans-serif" font-size="13" text-anchor="middle">\n' + "\n".join(parts) + "\n</svg>"
    )


def _extent(lines: Sequence[str], letter: float) -> Size:
    widths = (sum(letter * (1 if ord(char) < 0x2E80 else 1.8) for char in line) for line in lines)
    return max(widths, default=0), LINE * len(lines)


def footnotes(box: Box) -> list[str]:
    names = box.patches if len(box.patches) <= MAX_PATCH_NAMES else [f"{len(box.patches)} patches"]
    if box.keys:
        more = f" +{len(box.keys) - MAX_KEY_NAMES}" if len(box.keys) > MAX_KEY_NAMES else ""
        names = [f"takes {', '.join(box.keys[:MAX_KEY_NAMES])}{more}", *names]
    notes = [name if len(name) <= 34 else f"{name[:33]}…" for name in names]
    if box.change in ("added", "removed", "changed"):
        notes.append(box.change)
    return notes


def _size(box: Box) -> Size:
    (width, height), (small_width, more) = _extent(box_lines(box), LETTER), _extent(footnotes(box), SMALL_LETTER)
    return max(width, small_width) + (34 if box.kind == "judgment" else 20), height + more + 12


def box_lines(box: Box) -> list[str]:
    return [*box.lines[:-1], box.lines[-1] + (f" · {box.count:,}" if box.count else "")]


def arrow_lines(arrow: Arrow) -> list[str]:
    return wrap(arrow.label, 22, max_lines=3) + ([f"{arrow.count:,}"] if arrow.count else [])


def _text(lines: Sequence[str], x: float, top: float, attributes: str = "") -> str:
    return "".join(
        f'<text x="{x:.1f}" y="{top + LINE * number + 12:.1f}" {attributes}>{escape(UNPRINTABLE.sub("?", line))}</text>'
        for number, line in enumerate(lines)
    )


def _box(box: Box, place: Position, size: Size) -> str:
    (width, height), colour = size, COLOURS.get(box.change or "", ACTION if box.kind == "action" else "currentColor")
    left, top = place.x - width / 2, place.y - height / 2
    heavy = box.change or box.kind in ("start", "final")
    paint = f'fill="{colour}" fill-opacity=".11" stroke="{colour}" stroke-width="{2 if heavy else 1}"'
    if box.change == "removed":
        paint += _DASHED
    if box.kind == "judgment":
        rise, side = height / 2, width - 26
        corners = f"M{left:.1f} {place.y:.1f}l13 {-rise}h{side:.1f}l13 {rise}l-13 {rise}h{-side:.1f}z"
        shape = f'<path d="{corners}" {paint}/>'
    else:
        radius = 4 if box.kind == "action" else 14
        shape = f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height}" rx="{radius}" {paint}/>'
    notes = _text(footnotes(box), place.x, top + 6 + LINE * len(box.lines), f'font-size="11" fill="{colour}"')
    tooltip = f"<title>{escape(', '.join(box.patches))}</title>" if box.patches else ""
    mark = ' data-changed=""' if box.change or box.patches else ""  # a page scrolls to the first of these
    return f"<g{mark}>{tooltip}{shape}{_text(box_lines(box), place.x, top + 6)}{notes}</g>"


def _stroke(arrow: Arrow, path: str, head: str, thickness: float) -> str:
    colour = COLOURS.get(arrow.change or "", "currentColor")
    dashes = _DASHED if arrow.change == "removed" else ""
    line = f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{thickness:.1f}"{dashes}/>'
    return f'<g opacity="{1 if arrow.change else 0.5}">{line}<path d="{head}" fill="{colour}"/></g>'


def _arrow(arrow: Arrow, route: list[Position], label: list[str], most: int) -> str:
    """An arrow runs under its label, and enters and leaves boxes at their sides."""
    direction = 1 if route[-1].x > route[0].x else -1
    shift = 0 if direction == 1 else 7  # so that an arrow back does not end where one forward starts
    points = [(route[0].x + direction * route[0].width / 2, route[0].y + shift)]
    points.append((route[0].x + direction * route[0].reach, route[0].y + shift))
    for place in route[1:-1]:
        points += [(place.x + side * direction * place.reach, place.y + place.height / 2) for side in (-1, 1)]
    points.append((route[-1].x - direction * (route[-1].reach + 8), route[-1].y + shift))
    points.append((x := route[-1].x - direction * (route[-1].width / 2 + 8), y := route[-1].y + shift))
    path = "M{:.1f} {:.1f}".format(*points[0]) + "".join(
        f"C{(ax + bx) / 2:.1f} {ay:.1f} {(ax + bx) / 2:.1f} {by:.1f} {bx:.1f} {by:.1f}"
        for (ax, ay), (bx, by) in pairwise(points)
    )
    head = f"M{x:.1f} {y - 4.5:.1f}l{8 * direction} 4.5l{-8 * direction} 4.5z"
    text = _text(label, route[1].x, route[1].y - route[1].height / 2 - 1, 'font-size="11" opacity=".8"')
    thickness = 1.2 + 3.5 * ((arrow.count or 0) / most) ** 0.7 + (0.6 if arrow.change else 0)
    return _stroke(arrow, path, head, thickness) + text


def _loop(arrow: Arrow, place: Position, label: list[str]) -> str:
    top = place.y - place.height / 2 + LOOP
    path, head = f"M{place.x - 12:.1f} {top:.1f}c0 -20 24 -22 24 -7", f"M{place.x + 8:.1f} {top - 7:.1f}h8l-4 7z"
    text = _text([" ".join(label)], place.x + 20, top - LOOP, 'font-size="11" opacity=".8" text-anchor="start"')
    return _stroke(arrow, path, head, 1.2) + text
