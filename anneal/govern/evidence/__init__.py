"""What a reviewer sees before approving: a patch's own examples, its replay over history, and its scorecard."""

from anneal.govern.evidence.batches import replay
from anneal.govern.evidence.examples import run_examples
from anneal.govern.evidence.executors import executor_for
from anneal.govern.evidence.gate import Gate, Scorecard, scorecard
from anneal.govern.evidence.harm import Corrected
from anneal.govern.evidence.impact import Flip, Impact, Replay
from anneal.govern.evidence.rate import Rate

__all__ = [
    "Corrected",
    "Flip",
    "Gate",
    "Impact",
    "Rate",
    "Replay",
    "Scorecard",
    "executor_for",
    "replay",
    "run_examples",
    "scorecard",
]
