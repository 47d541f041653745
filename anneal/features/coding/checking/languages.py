"""Which language a file is in, and lists of languages and globs such as "typescript, not tests"."""

import re
from functools import lru_cache

from anneal.conditions.functions import TEXT, Function
from anneal.conditions.values import UNKNOWN, Truth, is_text
from anneal.features.coding.functions import glob

SOURCE, TESTS = "source code", "tests"
ENDINGS = {
    "python": "py pyi",
    "typescript": "ts tsx mts cts vue svelte astro",
    "javascript": "js jsx mjs cjs vue svelte astro",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "kotlin": "kt kts",
    "scala": "scala",
    "swift": "swift",
    "dart": "dart",
    "c": "c h",
    "c++": "cpp cc cxx hpp hh h",
    "c#": "cs",
    "php": "php",
    "ruby": "rb rake",
    "elixir": "ex exs",
    "shell": "sh bash zsh",
    "lua": "lua",
    "sql": "sql",
    "css": "css scss sass less",
    "html": "html htm",
    "yaml": "yaml yml",
    "toml": "toml",
    "json": "json",
    "markdown": "md mdx mdc",
}
_NOT_SOURCE = ("", "html", "yaml", "toml", "json", "markdown")
_LANGUAGES = {ending: name for name, endings in reversed(ENDINGS.items()) for ending in endings.split()}
_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "e2e", "__mocks__", "testdata", "androidTest", "Tests"}
_TEST_NAME = r"test_.*\.\w+|tests?\.\w+|.*[._](?:test|spec|cy|e2e-spec)\.\w+|.*[a-z\d](?:Tests?|Spec)\.\w+"


def ending_of(path: str) -> str:
    _, dot, ending = path.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def language_of(path: str) -> str:
    return _LANGUAGES.get(ending_of(path), "")


def is_source(path: str) -> bool:
    return language_of(path) not in _NOT_SOURCE


def has_test_name(path: str) -> bool:
    """Whether test runners would collect the file."""
    return is_source(path) and re.fullmatch(_TEST_NAME, path.rpartition("/")[2]) is not None


def is_test(path: str) -> bool:
    """Whether the file holds tests, or serves them."""
    *folders, name = path.split("/")
    return name == "conftest.py" or not _TEST_FOLDERS.isdisjoint(folders) or has_test_name(path)


def members(text: str) -> list[str]:
    return [member for part in text.split(",") if (member := part.strip())]


@lru_cache(maxsize=1024)
def meant_and_exempt(where: str) -> tuple[list[str], list[str]]:
    parts = [(member, member.removeprefix("!").removeprefix("not ").strip()) for member in members(where)]
    return [name for member, name in parts if name == member], [name for member, name in parts if name != member]


def is_among(path: str, where: str) -> bool:
    meant, exempt = meant_and_exempt(where)
    return any(_is_one(path, name) for name in meant) and not any(_is_one(path, name) for name in exempt)


def is_code_among(path: str, where: str) -> bool:
    """A folder stands for its source code. Other files, such as Markdown, are meant only if their type is named."""
    if not is_among(path, where):
        return False
    meant, _ = meant_and_exempt(where)
    return is_source(path) or any(_is_one(path, name) for name in meant if name in (*ENDINGS, "*") or ending_of(name))


def _is_one(path: str, name: str) -> bool:
    if name in ENDINGS:
        return ending_of(path) in ENDINGS[name].split()
    if name in (SOURCE, "code"):
        return is_source(path)
    return is_test(path) if name == TESTS else glob(path, name) is True


def _among(path: object, where: object) -> Truth:
    return is_among(path, where) if is_text(path) and is_text(where) else UNKNOWN


FUNCTIONS = {
    "among": Function(
        takes=(TEXT, TEXT),
        gives="boolean",
        compute=_among,
        wording="{} is among {}",
        denial="{} is not among {}",
        since=2,
    )
}
