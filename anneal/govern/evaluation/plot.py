"""An evaluation as SVG. It has no script or style sheet, so a page with a strict content policy can embed it."""

from collections.abc import Iterator, Mapping
from html import escape

from anneal.govern.evaluation.reliability import Estimate
from anneal.govern.evaluation.report import Evaluation

WIDTH, HEIGHT = 720, 420
LEFT, RIGHT, TOP, BOTTOM = 56, 696, 96, 364
INK, FAINT, GRID = "#1f2328", "#59636e", "#e4e7eb"
STYLES = (("#767676", "2 4"), ("#d55e00", "7 4"), ("#0072b2", "none"))
"""A colour and a dash for each arm, the subject's last. They can be told apart without colour vision."""
BAR_ROOM = 54
ARM_OFFSET = 9  # arms stand this far apart, so that their intervals do not hide each other


def plot(evaluation: Evaluation) -> str:
    """pass^k against k, or where each task has one trial, a bar of success for each arm."""
    curves = evaluation.curves
    most, title = max(map(len, curves.values())), _label(evaluation.headline, 76)
    if most == 1:
        return _bars({name: curve[1] for name, curve in curves.items()}, title)
    about = "pass^k, the chance that k trials of a task all succeed"
    parts = [*_opening(f"pass^k: {title}", title, about, HEIGHT), *_axes(most)]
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


def _opening(name: str, title: str, about: str, height: int) -> list[str]:
    return [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="13" fill="{FAINT}">',
        f"<title>{name}</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="{LEFT}" y="28" font-size="15" font-weight="600" fill="{INK}">{title}</text>',
        f'<text x="{LEFT}" y="48">{about}, with 95% intervals</text>',
    ]


def _bars(arms: Mapping[str, Estimate], title: str) -> str:
    top, bottom = 64, 64 + BAR_ROOM * len(arms)
    parts = _opening(f"Success: {title}", title, "The share of tasks that succeeded", bottom + 32)

    def x(share: float) -> float:
        return round(LEFT + share * (RIGHT - LEFT), 1)

    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{x(share)} {top}V{bottom}" stroke="{GRID}"/>')
        parts.append(f'<text x="{x(share)}" y="{bottom + 18}" text-anchor="middle">{share:.0%}</text>')
    for number, ((name, each), (colour, _)) in enumerate(zip(arms.items(), STYLES[-len(arms) :], strict=True)):
        y = top + number * BAR_ROOM
        figures = f"{each.value:.0%} ({each.low:.0%} to {each.high:.0%})"
        parts += [
            f'<text x="{LEFT + 4}" y="{y + 18}" fill="{INK}">{_label(name, 60)}: {figures}</text>',
            f'<rect x="{LEFT}" y="{y + 25}" width="{x(each.value) - LEFT:.1f}" height="20" fill="{colour}"/>',
            f'<path d="M{x(each.low)} {y + 30}v10m0 -5H{x(each.high)}m0 -5v10" fill="none" stroke="{INK}"/>',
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
