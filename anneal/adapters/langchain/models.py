"""Asking a LangChain model: the tools that it is offered, and keeping its drafts out of the graph's streams."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM


def declared_functions(tool: dict[str, Any]) -> list[str]:
    """The functions that a dict declares, in any provider's spelling. A provider's own tool declares none."""
    if inner := tool.get("function_declarations") or tool.get("functionDeclarations"):
        return [function["name"] for function in inner]
    if tool.get("type") not in (None, "function", "custom", "object"):
        return []
    function = tool.get("function") or tool.get("toolSpec") or tool
    return [name] if (name := function.get("name") or function.get("title")) else []


def hosted(tools: Sequence[Any]) -> list[str]:
    others = [tool for tool in tools if isinstance(tool, dict) and not declared_functions(tool)]
    return [str(tool.get("name") or tool.get("type") or next(iter(tool), "{}")) for tool in others]


@contextmanager
def quiet(model: Any) -> Iterator[Any]:
    """Gives the model to ask. LangGraph then streams the message that the node returns, and no draft's tokens.

    A model that cannot be told not to stream, such as a configurable one, is cut off from the streams altogether.
    """
    whole, config = _unstreamed(model), ensure_config()
    if isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        callbacks = config["callbacks"] = callbacks.copy()
        callbacks.add_tags([TAG_NOSTREAM])
        for handler in list(callbacks.handlers):
            if whole is None and hasattr(handler, "tap_output_iter"):
                callbacks.remove_handler(handler)
    token = var_child_runnable_config.set(config)
    try:
        yield model if whole is None else whole
    finally:
        var_child_runnable_config.reset(token)


def _unstreamed(model: Any) -> Any:
    if isinstance(model, BaseChatModel):
        return model.model_copy(update={"tags": [*(model.tags or []), TAG_NOSTREAM], "disable_streaming": True})
    if isinstance(model, RunnableBindingBase) and (bound := _unstreamed(model.bound)) is not None:
        return model.model_copy(update={"bound": bound})
    if isinstance(model, RunnableWithFallbacks):
        first, *others = each = [_unstreamed(one) for one in model.runnables]
        if all(one is not None for one in each):
            return model.model_copy(update={"runnable": first, "fallbacks": others})
    return None
