"""Stage 2: list the terms and clauses that a condition could use."""
