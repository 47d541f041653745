"""Counts and lists in English."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """Such as `1 patch` or `2,480 patches`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}{'es' if noun.endswith(('ch', 's')) else 's'}"


def listed(items: Iterable[str], joint: str = "and", *, limit: int | None = None) -> str:
    """Such as `a, b and c`. A list longer than `limit` ends in `and 5 more`."""
    words = list(items)
    if limit and len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    *most, last = words or [""]
    return f"{', '.join(most)} {joint} {last}" if most else last
