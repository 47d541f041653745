"""Turning corrections and failures into proposed patches."""
