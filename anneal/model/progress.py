"""How long work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Takes what is being done, how many parts are done, and of how many if that is known."""


def quiet(task: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""
