"""The packages that a line adds to a project."""

import re

from anneal.features.coding.shell.matching import is_idle
from anneal.features.coding.shell.options import invocation
from anneal.features.coding.shell.reader import commands

_ADDING = (
    *("npm install", "pnpm install", "bun install", "pip install", "uv pip install", "pipenv install", "conda install"),
    *("gem install", "go get", "composer require", "dotnet add package", "flutter pub add", "dart pub add"),
    *(f"{tool} add" for tool in ("pnpm", "yarn", "bun", "deno", "uv", "poetry", "pdm", "rye", "pixi", "cargo")),
    "bundle add",
)


def added(text: str) -> list[str]:
    """Their names, without versions. To install what the project already lists, or the project itself, adds none."""
    found = []
    for command in commands(text) or ():
        if not command.words or is_idle(given := invocation(command.words)):
            continue
        words = [given.program, *given.operands]
        if words[:2] == ["yarn", "workspace"]:
            del words[1:3]
        for way in map(str.split, _ADDING):
            if words[: len(way)] == way:
                named = [word for word in words[len(way) :] if word and not word.startswith((".", "/"))]
                found += [word[0] + re.split(r"[@=<>~!\[;^ ]", word[1:])[0] for word in named]
    return found
