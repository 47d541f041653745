"""Stage 3: judge how likely each clause is, before any history is read."""
