"""Correct an LLM agent once, and the mistake does not come back.

The names exported here, the adapters, the command line and the file formats are the public surface.
"""

from importlib import import_module

__all__ = ["AnnealError", "Decision", "Interceptor", "Run"]

TYPE_CHECKING = False  # importing `typing` for it would cost every hook 10 ms
if TYPE_CHECKING:
    from anneal.errors import AnnealError
    from anneal.model.decision import Decision
    from anneal.runtime.interceptor import Interceptor
    from anneal.runtime.run import Run
else:
    # Loaded on first use, since every command and hook imports this package.
    _MODULES = {
        "AnnealError": "errors",
        "Decision": "model.decision",
        "Interceptor": "runtime.interceptor",
        "Run": "runtime.run",
    }

    def __getattr__(name: str) -> type:
        if name not in _MODULES:
            raise AttributeError(f"module 'anneal' has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(f"anneal.{_MODULES[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
