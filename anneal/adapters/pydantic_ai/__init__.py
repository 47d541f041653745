"""Pydantic AI: `Agent(model, tools=tools, capabilities=[Governed()])`."""

# ruff: noqa: E402

from anneal.runtime.extras import load_extra

load_extra("pydantic_ai", "pydantic-ai")

from anneal.adapters.pydantic_ai.capability import Governed

__all__ = ["Governed"]
