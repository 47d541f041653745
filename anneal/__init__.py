"""Correct an LLM agent once, and the mistake does not come back."""
