"""LangChain and LangGraph: `create_agent(model, tools, middleware=[Governed()])`."""

from anneal.runtime.extras import load_extra

load_extra("langchain", "langchain")

from anneal.adapters.langchain.middleware import Governed  # noqa: E402

__all__ = ["Governed"]
