"""Upkeep: which patches could go, or become one, and the proof that no decision changes."""

from anneal.govern.upkeep.merging import SOURCE, Merge, merges, subsumed
from anneal.govern.upkeep.proof import Prover
from anneal.govern.upkeep.use import Upkeep, held_out, is_unneeded

__all__ = ["SOURCE", "Merge", "Prover", "Upkeep", "held_out", "is_unneeded", "merges", "subsumed"]
