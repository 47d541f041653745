"""The OpenAI Agents SDK: `agent = govern(Agent(...))`."""

# ruff: noqa: E402

from anneal.runtime.extras import load_extra

load_extra("agents", "openai-agents")

from anneal.adapters.openai_agents.agent import govern
from anneal.adapters.openai_agents.pauses import approve, deny, request_of

__all__ = ["approve", "deny", "govern", "request_of"]
