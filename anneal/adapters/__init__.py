"""One thin file for each way of putting an interceptor into an agent. Importing this loads no framework."""

from anneal.adapters.actions import Escalation
from anneal.adapters.agent import GovernedAgent, Turn
from anneal.adapters.functions import CallRefusedError, Toolbox
from anneal.adapters.governor import Governor

__all__ = ["CallRefusedError", "Escalation", "GovernedAgent", "Governor", "Toolbox", "Turn"]
