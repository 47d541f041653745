"""Past code repairs as experience. Its modules are imported one by one, since some need the `repairs` extra."""

from anneal.runtime.extras import load_extra


def expect_extra() -> None:
    """Call this before importing a module that needs the `repairs` extra."""
    for module in ("libcst", "numpy"):
        load_extra(module, "repairs")
