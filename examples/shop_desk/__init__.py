"""A shop's help desk, on which to compare enforced patches with the same rules in the prompt."""
