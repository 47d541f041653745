"""A picture as Mermaid or DOT text. Nodes get numbers for names, so that users' text stands only in quoted labels."""

import re

from anneal.graphs.drawing.picture import Box, Picture
from anneal.graphs.drawing.svg import ACTION, COLOURS, UNPRINTABLE, arrow_lines, box_lines, footnotes

_MERMAID_SHAPES = {"action": "[{}]", "judgment": "{{{{{}}}}}"}
_DOT_SHAPES = {"action": "shape=box", "judgment": "shape=hexagon", "final": "shape=box style=rounded peripheries=2"}


def mermaid_of(picture: Picture) -> str:
    def quoted(lines: list[str]) -> str:
        plain = (re.sub(r"[^\w ,.?·…]|(?<![^\W_])_", lambda m: f"#{ord(m[0])};", line) for line in _printable(lines))
        return '"' + ("<br>".join(plain) or " ") + '"'

    ids = {name: f"n{number}" for number, name in enumerate(picture.boxes)}
    lines = ["flowchart LR"]
    for name, box in picture.boxes.items():
        lines.append(ids[name] + _MERMAID_SHAPES.get(box.kind, "([{}])").format(quoted(_all_lines(box))))
        if box.change:
            lines.append(f"style {ids[name]} stroke:{COLOURS[box.change]},stroke-width:2px")
    for number, arrow in enumerate(picture.arrows):
        label = f"|{quoted(words)}|" if (words := arrow_lines(arrow)) else ""
        lines.append(f"{ids[arrow.source]} {'-.->' if arrow.change == 'removed' else '-->'}{label} {ids[arrow.target]}")
        if arrow.change:
            lines.append(f"linkStyle {number} stroke:{COLOURS[arrow.change]}")
    if picture.note:
        lines.append(f"%% {picture.note}")
    return "\n  ".join(lines)


def dot_of(picture: Picture) -> str:
    def quoted(lines: list[str]) -> str:
        plain = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in _printable(lines))
        return '"' + r"\n".join(plain) + '"'

    ids = {name: f"n{number}" for number, name in enumerate(picture.boxes)}
    most = max((arrow.count or 0 for arrow in picture.arrows), default=0) or 1
    lines = ["digraph process {", f"rankdir=LR label={quoted([picture.note])}"]
    lines += [f'{part} [fontname="sans-serif" fontsize=11]' for part in ("graph", "node", "edge")]
    for name, box in picture.boxes.items():
        colour = COLOURS.get(box.change or "", ACTION if box.kind == "action" else "black")
        shape = _DOT_SHAPES.get(box.kind, "shape=box style=rounded")
        lines.append(f'{ids[name]} [label={quoted(_all_lines(box))} {shape} color="{colour}"]')
    for arrow in picture.arrows:
        look = f'color="{COLOURS.get(arrow.change or "", "gray45")}" penwidth={1 + 3 * (arrow.count or 0) / most:.1f}'
        if arrow.change == "removed":
            look += " style=dashed"
        lines.append(f"{ids[arrow.source]} -> {ids[arrow.target]} [label={quoted(arrow_lines(arrow))} {look}]")
    return "\n  ".join(lines) + "\n}"


def _all_lines(box: Box) -> list[str]:
    return box_lines(box) + footnotes(box)


def _printable(lines: list[str]) -> list[str]:
    return [UNPRINTABLE.sub("?", line) for line in lines]
