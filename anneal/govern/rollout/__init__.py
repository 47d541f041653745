"""The statistics of a rollout. Nothing here reads a clock or a database."""

from anneal.govern.rollout.comparison import Comparison, Observation, Policy, compare
from anneal.govern.rollout.series import Arm, Point, series
from anneal.govern.rollout.tripwire import Rate, Tripwire

__all__ = ["Arm", "Comparison", "Observation", "Point", "Policy", "Rate", "Tripwire", "compare", "series"]
