"""A share of a count, and how far it can be trusted."""

from math import sqrt
from typing import Any, NamedTuple

from anneal.text import counted

_Z = 1.959964  # the normal quantile that leaves 2.5% in each tail


class Rate(NamedTuple):
    part: int
    of: int

    @property
    def value(self) -> float | None:
        return self.part / self.of if self.of else None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval, which unlike the normal one still has a width at 0 of 5."""
        if not self.of:
            return 0.0, 1.0
        centre = self.part + _Z**2 / 2
        spread = _Z * sqrt(self.part * (self.of - self.part) / self.of + _Z**2 / 4)
        low, high = ((centre + side) / (self.of + _Z**2) for side in (-spread, spread))
        return low if self.part else 0.0, high if self.part < self.of else 1.0

    def to_data(self) -> dict[str, Any]:
        return {"count": self.part, "of": self.of, "rate": self.value, "interval": list(self.interval)}

    def told(self, noun: str) -> str:
        """Such as "3 of 40 good episodes (7.5%, 95% interval 2.6% to 19.9%)"."""
        low, high = self.interval
        share = f" ({self.value:.1%}, 95% interval {low:.1%} to {high:.1%})" if self.of else ""
        return f"{self.part:,} of {counted(self.of, noun)}{share}"
