"""The commands that are suggested to a user act on the workspace and process of the one that the user gave."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_GIVEN = ContextVar[tuple[Collection[str], Mapping[str, object]]]("given", default=((), {}))
_COMMAND = re.compile(r"(?<![\w./-])anneal (?=([a-z-]+)\b((?:(?!anneal ).)*))")


@contextmanager
def repeating(flags: Mapping[str, object], commands: Collection[str]) -> Iterator[None]:
    """Meanwhile, `completed` gives these commands each of the flags that has a value."""
    token = _GIVEN.set((commands, {flag: value for flag, value in flags.items() if value}))
    try:
        yield
    finally:
        _GIVEN.reset(token)


def completed(text: str) -> str:
    """A command that has a flag already keeps its own."""
    commands, flags = _GIVEN.get()

    def start(match: re.Match[str]) -> str:
        lacking = [flag for flag in flags if match[1] in commands and f" {flag} " not in match[2]]
        return shlex.join(["anneal", *(word for flag in lacking for word in (flag, str(flags[flag])))]) + " "

    return _COMMAND.sub(start, text) if flags else text
