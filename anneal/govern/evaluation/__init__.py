"""How reliably an agent solves a fixed set of tasks, and whether a change made that better or worse."""

from anneal.govern.evaluation.plot import plot
from anneal.govern.evaluation.reliability import Estimate, Failure, Results
from anneal.govern.evaluation.report import Evaluation

__all__ = ["Estimate", "Evaluation", "Failure", "Results", "plot"]
