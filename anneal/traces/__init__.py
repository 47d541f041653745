"""Readers of recorded trajectories, one per format."""
