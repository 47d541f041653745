"""Correct an LLM agent once, and the mistake does not come back.

The names exported here, the adapters, the command line and the file formats are the public surface.
"""

from anneal.errors import AnnealError
from anneal.model.decision import Decision
from anneal.runtime.interceptor import Interceptor
from anneal.runtime.run import Run

__all__ = ["AnnealError", "Decision", "Interceptor", "Run"]
