"""Telling a sudden rise in a rate from noise."""

import math
from typing import NamedTuple

from pydantic import Field

from anneal.model.formats import Format

# The log likelihood ratio that a rise must reach. Steady traffic gets there in fewer than one look in a million.
MIN_LOG_RATIO = 12


class EventRate(NamedTuple):
    hits: int
    runs: int

    @property
    def share(self) -> float:
        return self.hits / self.runs if self.runs else 0

    def log_likelihood(self, chance: float) -> float:
        sides = (self.hits, chance), (self.runs - self.hits, 1 - chance)
        return sum(count * math.log(side) for count, side in sides if count)


class Tripwire(Format):
    """When a rate of stops, unknown conditions or errors counts as sudden."""

    window: int = Field(default=200, ge=20, le=10_000, description="The latest runs, compared with those before.")
    rise: float = Field(default=0.1, gt=0, le=1, description="The least rise that counts, as a share of runs.")
    ceiling: float = Field(default=0.5, gt=0, le=1, description="The most that is normal while there is no past.")
    roll_back: bool = Field(default=False, description="Roll the patch back as well as alerting.")

    def has_jumped(self, recent: EventRate, before: EventRate, exposure: float = 1) -> bool:
        """`exposure` is the share of runs that the patch is in force for."""
        if recent.share - before.share < self.rise * exposure:
            return False
        pooled = (recent.hits + before.hits) / (recent.runs + before.runs)
        gains = (rate.log_likelihood(rate.share) - rate.log_likelihood(pooled) for rate in (recent, before))
        return sum(gains) >= MIN_LOG_RATIO

    def is_over_ceiling(self, rate: EventRate, exposure: float = 1) -> bool:
        limit = self.ceiling * exposure
        return rate.share > limit and rate.log_likelihood(rate.share) - rate.log_likelihood(limit) >= MIN_LOG_RATIO
