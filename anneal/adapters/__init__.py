"""One thin file for each way of putting an interceptor into an agent. Importing this loads no framework."""

from anneal.adapters.governor import Escalation, Governor

__all__ = ["Escalation", "Governor"]
