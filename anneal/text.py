"""Counts, figures and lists in English."""

import math
from collections.abc import Iterable
from decimal import Decimal


def counted(number: int, noun: str) -> str:
    """Such as `1 patch` or `2,480 patches`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}{'es' if noun.endswith(('ch', 's')) else 's'}"


def figure(number: float, digits: int = 3, *, signed: bool = False) -> str:
    """Such as `2,480` or `0.0000125`, never with an exponent. Only decimals are rounded, to `digits` in all."""
    if not math.isfinite(number):
        return str(number)
    rounded = Decimal(f"{number:.{digits}g}" if abs(number) < 10**digits else f"{number:.0f}")
    return f"{rounded:{'+' if signed else ''},f}" if rounded else "0"


def listed(items: Iterable[str], joint: str = "and", *, limit: int | None = None) -> str:
    """Such as `a, b and c`. A list longer than `limit` ends in `and 5 more`."""
    words = list(items)
    if limit and len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    *most, last = words or [""]
    return f"{', '.join(most)} {joint} {last}" if most else last
