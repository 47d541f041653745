"""Upkeep: which patches could go, or become one, and the proof that no decision changes."""

from anneal.govern.upkeep.merges import SOURCE, Merge, merges, subsumed
from anneal.govern.upkeep.proof import Prover
from anneal.govern.upkeep.usage import UpkeepSettings, held_out, is_unneeded

__all__ = ["SOURCE", "Merge", "Prover", "UpkeepSettings", "held_out", "is_unneeded", "merges", "subsumed"]
