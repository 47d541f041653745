"""Upkeep: which patches could go, or become one, and the proof that no decision changes.

Nothing is imported here: every command reads the settings in `usage`, and `proof` loads the solver.
"""
