"""Recording runs: the log of one run, the masking of secrets, and the spool."""
