"""pass^k against k as SVG. It has no script or style sheet, so a page with a strict content policy can embed it."""

from collections.abc import Iterator, Mapping
from html import escape

from anneal.govern.evaluation.reliability import Estimate
from anneal.govern.evaluation.report import Evaluation

WIDTH, HEIGHT = 720, 420
LEFT, RIGHT, TOP, BOTTOM = 56, 696, 96, 364
INK, FAINT, GRID = "#1f2328", "#59636e", "#e4e7eb"
STYLES = (("#767676", "2 4"), ("#d55e00", "7 4"), ("#0072b2", "none"))
"""A colour and a dash for each arm, the subject's last. They can be told apart without colour vision."""
ARM_OFFSET = 9  # arms stand this far apart, so that their intervals do not hide each other


def plot(evaluation: Evaluation) -> str:
    curves = evaluation.curves
    most, title = max(map(len, curves.values())), _label(evaluation.headline, 76)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="13" fill="{FAINT}">',
        f"<title>pass^k: {title}</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        f'<text x="{LEFT}" y="28" font-size="15" font-weight="600" fill="{INK}">{title}</text>',
        f'<text x="{LEFT}" y="48">pass^k, the chance that k trials of a task all succeed, with 95% intervals</text>',
        *_axes(most),
    ]
    for number, ((name, curve), (colour, dash)) in enumerate(zip(curves.items(), STYLES[-len(curves) :], strict=True)):
        x = LEFT + number * (RIGHT - LEFT) // len(STYLES)
        parts += [
            f'<text x="{x + 34}" y="77" fill="{INK}">{_label(name, 24)}</text>',
            f'<g stroke="{colour}" fill="{colour}">',
            f'<path d="M{x} 72h28" stroke-width="2" stroke-dasharray="{dash}"/>',
            *_curve(curve, most, (number - (len(curves) - 1) / 2) * ARM_OFFSET, dash),
            "</g>",
        ]
    return "\n".join([*parts, "</svg>\n"])


def _axes(most: int) -> Iterator[str]:
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{LEFT} {_y(share)}H{RIGHT}" stroke="{GRID}"/>'
        yield f'<text x="{LEFT - 8}" y="{_y(share) + 4}" text-anchor="end">{share:.2f}</text>'
    for k in range(1, most + 1):
        yield f'<text x="{_x(k, most)}" y="{BOTTOM + 20}" text-anchor="middle">{k}</text>'
    yield f'<text x="{(LEFT + RIGHT) // 2}" y="{BOTTOM + 42}" text-anchor="middle">k (1 is mean success)</text>'


def _curve(curve: Mapping[int, Estimate], most: int, shift: float, dash: str) -> Iterator[str]:
    points = [(_x(k, most) + shift, estimate) for k, estimate in curve.items()]
    line = " ".join(f"{x},{_y(estimate.value)}" for x, estimate in points)
    yield f'<polyline points="{line}" fill="none" stroke-width="2" stroke-dasharray="{dash}"/>'
    for x, estimate in points:
        yield f'<path d="M{x - 3} {_y(estimate.low)}h6m-3 0V{_y(estimate.high)}m-3 0h6" fill="none" opacity="0.6"/>'
        yield f'<circle cx="{x}" cy="{_y(estimate.value)}" r="3.5"><title>{estimate.text()}</title></circle>'


def _x(k: int, most: int) -> int:
    return round(LEFT + (k - 0.5) / most * (RIGHT - LEFT))


def _y(share: float) -> float:
    return round(BOTTOM - share * (BOTTOM - TOP), 1)


def _label(text: str, room: int) -> str:
    """Text fit for XML, which cannot hold control characters. Long names are paths, so the end is kept."""
    text = "".join(filter(str.isprintable, text))
    return escape(text if len(text) <= room else f"…{text[1 - room :]}")
