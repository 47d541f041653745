"""The statistics of a rollout. Nothing here reads a clock or a database."""

from anneal.govern.rollout.comparison import ArmComparison, Observation, Policy, compare
from anneal.govern.rollout.series import Arm, Point, series
from anneal.govern.rollout.tripwire import EventRate, Tripwire

__all__ = ["Arm", "ArmComparison", "EventRate", "Observation", "Point", "Policy", "Tripwire", "compare", "series"]
