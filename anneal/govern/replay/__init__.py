"""What a reviewer sees before approving: a patch's own examples, its replay over history, and its scorecard."""

from anneal.govern.replay.batches import replay
from anneal.govern.replay.evidence import Evidence, evidence_of
from anneal.govern.replay.examples import run_examples
from anneal.govern.replay.executors import executor_for
from anneal.govern.replay.failure_point import CorrectedEpisode
from anneal.govern.replay.gate import Gate
from anneal.govern.replay.impact import Flip, Impact, Replay
from anneal.govern.replay.rate import Rate
from anneal.govern.replay.scorecards import Scorecard, scorecard
from anneal.govern.replay.trials import Trials

__all__ = [
    "CorrectedEpisode",
    "Evidence",
    "Flip",
    "Gate",
    "Impact",
    "Rate",
    "Replay",
    "Scorecard",
    "Trials",
    "evidence_of",
    "executor_for",
    "replay",
    "run_examples",
    "scorecard",
]
