"""Questions about conditions, answered by z3 and confirmed by the reference evaluator."""
