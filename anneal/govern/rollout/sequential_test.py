"""A test of the difference between two arms that stays valid however often it is looked at.

A run is patched (z = 1) with a known chance p, and scores y between 0 and 1. For any c fixed before the run,
(z - p)(y - c) has the mean p(1 - p)d, where d is the effect of the patch. A gambler who bets on that term against a
false d gets rich. Against the true d the game is fair, and by Ville's inequality the chance of ever multiplying the
stake by 1/alpha is at most alpha. Each run brings its own p, so stages with different shares add up without bias.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

Side = Literal[-1, 1]
BELOW: Side = -1
ABOVE: Side = 1

# The best fraction to bet is about effect / variance: these suit effects of 2 to 20 points at 80% success. No payoff
# is below -1, so a fraction under 1 never loses all.
FRACTIONS = (0.1, 0.3, 0.6, 0.9)
MEMORY = 200  # runs in the moving mean c, which only lowers the variance: enough to be steady, and follows a drift
GRID = 20  # c is rounded to twentieths. That lets equal bets be counted, and adds under 0.001 to the variance
HALVINGS = 12  # finds a bound to within 0.05 points


@dataclass(eq=False)
class Bets:
    """The bets so far, as counts of (term, weight)."""

    bets: Counter[tuple[float, float]] = field(default_factory=Counter)
    runs: int = 0
    level: float = 0.5

    def add(self, share: float, patched: bool, score: float) -> None:
        self.bets[(patched - share) * (score - round(self.level * GRID) / GRID), share * (1 - share)] += 1
        self.runs += 1
        self.level += (score - self.level) / min(self.runs + 1, MEMORY)

    @property
    def estimate(self) -> float:
        weight = sum(weight * count for (_, weight), count in self.bets.items())
        total = sum(term * count for (term, _), count in self.bets.items())
        return max(-1, min(1, total / weight)) if weight else 0

    def shows(self, side: Side, effect: float, alpha: float) -> bool:
        """Whether the true effect is shown to lie on that side of `effect`."""
        logs = self._log_wealth(side, effect)
        best = max(logs)
        return best + math.log(sum(math.exp(log - best) for log in logs) / len(logs)) >= -math.log(alpha)

    def bound(self, side: Side, alpha: float) -> float:
        """A one-sided confidence bound, by bisection: the true effect is shown to lie on that side of it."""
        shown, not_shown = -float(side), float(side)
        for _ in range(HALVINGS):
            middle = (shown + not_shown) / 2
            if self.shows(side, middle, alpha):
                shown = middle
            else:
                not_shown = middle
        return shown

    def runs_to_show(self, side: Side, effect: float, alpha: float) -> float:
        """How many more runs that takes if the wealth grows as it has."""
        best = max(self._log_wealth(side, effect))
        return max(0, self.runs * (math.log(len(FRACTIONS) / alpha) / best - 1)) if best > 0 else math.inf

    def _log_wealth(self, side: Side, effect: float) -> list[float]:
        payoffs = [(side * (term - weight * effect), count) for (term, weight), count in self.bets.items()]
        return [sum(count * math.log1p(fraction * payoff) for payoff, count in payoffs) for fraction in FRACTIONS]
